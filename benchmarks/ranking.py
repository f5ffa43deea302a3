"""How well ``score`` ranks the labelled outliers, beside the peers' published figures."""

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.common import DATA, print_table
from oddrows.compute.hashing import row_hashes
from oddrows.compute.running import Runner
from oddrows.profile.encoding import encode
from oddrows.scoring.ranking import fit_ranking
from oddrows.tables.frames import as_table

MEASURES = ["roc_auc", "average_precision"]
OTHER_DRAWS = 8


def measure(path, kind):
    """Of shape (draws, measures). The first draw is the scan's; the others salt its hash."""
    if kind == "categorical":
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
    else:
        frame = pd.read_csv(path)
    if len(frame) > 100_000:  # The sample on which the peers were measured.
        frame = frame.sample(50_000, random_state=0)
    labels = frame.pop("is_outlier").astype(int)
    encoded, found = encode(as_table(frame)), []
    for draw in range(1 + OTHER_DRAWS):
        if draw:
            columns = np.random.default_rng(draw).permutation(len(encoded.values))
            salt = [np.zeros(len(labels))] * draw
            rows = np.argsort(row_hashes([*salt, *encoded.values]))
            vars(encoded)["content_order"] = rows, columns
        scores = fit_ranking(encoded, Runner())[1]
        found.append([roc_auc_score(labels, scores), average_precision_score(labels, scores)])
    return np.array(found)


def rows(kind, peers):
    ours = []
    for path in sorted((DATA / kind).glob("*.csv.gz")):
        name = path.name.removesuffix(".csv.gz")
        ours.append(measure(path, kind))
        yield line(name, ours[-1], peers[peers.dataset == name])
    yield line("mean", np.mean(ours, axis=0), peers)


def line(name, ours, peers):
    cells = [name]
    for (own, *others), measure in zip(ours.T, MEASURES, strict=True):
        means = peers.groupby("peer")[measure].mean()
        best = f"{means.max():.3f} ({means.idxmax().removeprefix('pyod_')})"
        cells += [f"{own:.3f}", f"{min(others):.3f} to {max(others):.3f}", best]
    return cells


def main():
    peers = pd.read_csv(DATA / "expected" / "peer_quality.csv")
    beside = ["other draws", "best peer"]
    header = ["table", "ROC AUC", *beside, "average precision", *beside]
    for kind in ("categorical", "mixed"):
        print_table(f"Ranking, {kind} tables", header, rows(kind, peers[peers.kind == kind]))
