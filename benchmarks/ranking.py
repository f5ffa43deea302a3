"""How well ``score`` ranks the labelled outliers, beside the peers' published figures."""

import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

import oddrows
from benchmarks.common import DATA, print_table

TARGETS = {"categorical": "0.805 / 0.300", "mixed": "0.790 / 0.300"}
MEASURES = ["roc_auc", "average_precision"]


def measure(path, kind):
    if kind == "categorical":
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    else:
        frame = pd.read_csv(path)
    if len(frame) > 100_000:  # The sample on which the peers were measured.
        frame = frame.sample(50_000, random_state=0)
    labels = frame.pop("is_outlier").astype(int)
    scores = oddrows.scan(frame).scores
    return roc_auc_score(labels, scores), average_precision_score(labels, scores)


def rows(kind, peers):
    ours = {}
    for path in sorted((DATA / kind).glob("*.csv.gz")):
        name = path.name.removesuffix(".csv.gz")
        ours[name] = measure(path, kind)
        yield line(name, ours[name], peers[peers.dataset == name])
    yield line(f"mean (target {TARGETS[kind]})", pd.DataFrame(ours).mean(axis=1), peers)


def line(name, ours, peers):
    means = peers.groupby("peer")[MEASURES].mean()
    best = [f"{means[m].max():.3f} ({means[m].idxmax().removeprefix('pyod_')})" for m in MEASURES]
    return name, f"{ours[0]:.3f}", best[0], f"{ours[1]:.3f}", best[1]


def main():
    peers = pd.read_csv(DATA / "expected" / "peer_quality.csv")
    header = ["table", "ROC AUC", "best peer", "average precision", "best peer"]
    for kind in TARGETS:
        print_table(f"Ranking, {kind} tables", header, rows(kind, peers[peers.kind == kind]))
