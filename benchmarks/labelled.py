"""With labels: attacks that training never showed, and tables other than KDD99."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from benchmarks._kdd99 import (
    METHODS,
    TEST_FILE,
    judged,
    on_all_cores,
    on_logarithms,
    read_kdd99,
    scores_of,
)
from benchmarks.common import DATA, print_table
from oddrows import GPLVMSVC

NAMED_ATTACKS = ("mailbomb", "apache2", "mscan", "guess_passwd", "warezmaster")
SEEDS = range(5)
ONE_CLASS_ROWS = 2_000


def main() -> None:
    unseen_attacks()
    other_tables()


def unseen_attacks() -> None:
    """Train on the training file; judge the official test file, whose attacks are mostly new."""
    _, labels = read_kdd99(TEST_FILE)
    is_normal = labels == "normal"
    groups = [labels == name for name in NAMED_ATTACKS]
    groups.append(~np.isin(labels, [*NAMED_ATTACKS, "back", "normal"]))

    def row(name: str, flags: np.ndarray) -> list[str]:
        rates = [flags[group].mean() for group in groups]
        cells = [f"{rate:.2f}" for rate in rates]
        return [name, *cells, f"{np.mean(rates):.3f}", f"{flags[is_normal].mean():.2%}"]

    ours, peers = on_all_cores(_our_verdicts, SEEDS), dict(_peers_scores())
    header = ["", *NAMED_ATTACKS, "others but back", "mean TPR", "FPR"]
    scores = {f"novelty_score, seed {seed}": ours[seed]["novelty"].to_numpy() for seed in SEEDS}
    print_table(
        "Unseen attacks, at 1% FPR",
        header,
        (
            row(name, score > np.quantile(score[is_normal], 0.99))
            for name, score in (scores | peers).items()
        ),
    )
    flags = {f"oddrows score, seed {seed}": ours[seed]["flagged"].to_numpy() for seed in SEEDS}
    flags |= {"its SVM alone, seed 0": ours[0]["score"].to_numpy() > 0}
    flags |= {"random forest": peers["random forest"] > 0}
    print_table("Unseen attacks, as flagged by default", header, map(row, flags, flags.values()))


def other_tables() -> None:
    paths = sorted((DATA / "mixed").glob("*.csv.gz"))
    figures = np.array(on_all_cores(_on_held_out_half, paths))
    names = [path.name.removesuffix(".csv.gz") for path in paths]
    print_table(
        "Other tables, trained on one half: average precision and F1 on the other",
        ["table", *METHODS],
        (
            [name, *(f"{precision:.3f}, {f1:.3f}" for precision, f1 in of_table)]
            for name, of_table in zip([*names, "mean"], [*figures, figures.mean(0)], strict=True)
        ),
    )


def _our_verdicts(seed: int) -> pd.DataFrame:
    frame, labels = read_kdd99()
    model = GPLVMSVC(random_state=seed, n_jobs=1).fit(frame, labels != "normal")
    return model.judge(read_kdd99(TEST_FILE)[0])


def _peers_scores() -> Iterator[tuple[str, np.ndarray]]:
    (frame, labels), (test, _) = read_kdd99(), read_kdd99(TEST_FILE)
    normal = frame[labels == "normal"].sample(ONE_CLASS_ROWS, random_state=0)
    one_class = on_logarithms(StandardScaler(), OneClassSVM()).fit(normal)
    yield "one-class SVM", -one_class.decision_function(test)
    forest = METHODS["random forest"]().fit(frame, labels != "normal")
    yield "random forest", scores_of(forest, test)


def _on_held_out_half(path) -> list[tuple[float, float]]:
    frame = pd.read_csv(path)
    is_outlier = frame.pop("is_outlier").to_numpy() == 1
    train, test, train_labels, test_labels = train_test_split(
        frame, is_outlier, test_size=0.5, stratify=is_outlier, random_state=0
    )
    models = (make().fit(train, train_labels) for make in METHODS.values())
    results = (judged(scores_of(model, test), test_labels) for model in models)
    return [(result.average_precision, result.f1) for result in results]
