"""How ``oddrows train`` grows with the rows, and how fast a trained model scores new ones."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks._kdd99 import METHODS, TEST_FILE, paper_sample, read_kdd99
from benchmarks.common import print_table, run_python, seconds
from oddrows import GPLVMSVC


def main() -> None:
    training()
    scoring()


def training() -> None:
    frame, labels = read_kdd99()
    whole, rows = frame.assign(label=labels), []
    with tempfile.TemporaryDirectory() as folder:
        for part in (whole.sample(frac=0.1, random_state=0), whole):
            path = Path(folder, "kdd99.csv")
            part.to_csv(path, index=False)
            options = "--label", "label", "--normal", "normal", "--save", Path(folder, "model")
            time, memory, _ = run_python("-m", "oddrows", "train", path, *options)
            rows.append((len(part), time, memory))
    print_table(
        "oddrows train on KDD99, the whole command",
        ["rows", "seconds", "times the first", "peak GB"],
        (
            [f"{n:,}", f"{time:.1f}", f"{time / rows[0][1]:.1f}", f"{gb:.2f}"]
            for n, time, gb in rows
        ),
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
