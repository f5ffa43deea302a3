"""A fit beside a random forest, the whole ``oddrows train``, and the scoring of new rows."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import _tables
from benchmarks._kdd99 import (
    METHODS,
    TEST_FILE,
    for_the_forest,
    paper_sample,
    read_kdd99,
    read_stolen,
)
from benchmarks.common import DATA, print_table, run_python, seconds
from oddrows import GPLVMSVC


def main() -> None:
    fitting()
    training()
    scoring()


def fitting() -> None:
    """Both start from a data frame, on one thread. Ours includes novelty and the search over q."""
    frame, labels = read_kdd99()
    some = np.random.default_rng(0).choice(len(frame), 10_000, replace=False)
    tables = {"KDD99, a sample": (frame.iloc[some], labels[some] != "normal")}
    tables |= {"KDD99": (frame, labels != "normal"), "stolen": read_stolen()[0]}
    for name in ("mammography", "adult", "shuttle"):
        table = pd.read_csv(DATA / "mixed" / f"{name}.csv.gz")
        tables[name] = table.drop(columns="is_outlier"), table["is_outlier"].to_numpy() == 1

    def row(name: str, table: pd.DataFrame, is_outlier: np.ndarray) -> list[str]:
        ours = seconds(partial(METHODS["oddrows, default"]().fit, table, is_outlier), repeats=2)
        for_peer = for_the_forest(table) if name == "stolen" else table
        peer = seconds(partial(METHODS["random forest"]().fit, for_peer, is_outlier), repeats=2)
        shape = f"{len(table):,} x {table.shape[1]}"
        return [name, shape, f"{ours:.2f}", f"{peer:.2f}", f"{peer / ours:.1f}"]

    print_table(
        "Fitting, in seconds",
        ["table", "size", "GPLVMSVC", "random forest", "times faster"],
        (row(name, *table) for name, table in tables.items()),
    )


def training() -> None:
    frame, labels = read_kdd99()
    whole, noise = frame.assign(label=labels), np.random.default_rng(0).random(1000) < 0.05
    tables = [("KDD99", whole.sample(rows, random_state=0)) for rows in (1000, 10_000, len(whole))]
    generated = _tables.mixed(1000).to_pandas().assign(label=np.where(noise, "odd", "normal"))
    tables.append(("20 columns, random labels", generated))

    def row(name: str, table: pd.DataFrame) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(path := Path(folder, "table.csv"), index=False)
            options = "--label", "label", "--normal", "normal", "--save", Path(folder, "model")
            # The very first run also compiles.
            runs = (run_python("-m", "oddrows", "train", path, *options) for _ in range(2))
            time, memory, _ = min(runs)
        return [name, f"{len(table):,}", f"{time:.1f}", f"{memory:.2f}"]

    print_table(
        "oddrows train, the whole command",
        ["table", "rows", "seconds", "peak GB"],
        (row(*table) for table in tables),
    )


def scoring() -> None:
    """Ours starts from the data frame and uses all cores. The SVM, which can use only one, is
    handed its features ready-made."""
    (frame, labels), (test, _) = read_kdd99(), read_kdd99(TEST_FILE)

    def row(rows: np.ndarray) -> list[str]:
        examples = frame.iloc[rows], labels[rows] != "normal"
        ours, peer = GPLVMSVC().fit(*examples), METHODS["scaled SVM"]().fit(*examples)
        plain = seconds(partial(peer[-1].predict, peer[:-1].transform(test)), repeats=2)
        methods = ours.predict, ours.novelty_score, ours.judge
        times = [seconds(partial(method, test), repeats=2) for method in methods]
        cells = [f"{len(test) / time:,.0f} ({plain / time:.1f}x)" for time in times]
        return [f"{len(rows):,}", f"{len(test) / plain:,.0f}", *cells]

    print_table(
        f"Scoring {len(test):,} new rows: rows per second",
        ["trained on", "SVC.predict", "predict", "novelty_score", "judge, with reasons"],
        map(row, [paper_sample(0), np.arange(len(frame))]),
    )
