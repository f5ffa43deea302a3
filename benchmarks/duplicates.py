"""Duplicates found without labels, and the time of each check on text at ten times the rows."""

import time

import numpy as np
import polars as pl

import oddrows
from benchmarks._people import people
from benchmarks.common import DATA, print_table
from oddrows.checks.protocol import Profiled
from oddrows.checks.registry import CHECKS
from oddrows.compute.running import Runner
from oddrows.profile.encoding import encode
from oddrows.tables.table import Table

PUBLIC = ("febrl1", "febrl2", "restaurants")
TIMED = ("damage", "formats", "words", "name variants", "cut off", "duplicates", "ids")
SIZES = (100_000, 1_000_000)


def _pairs(*labels):
    sizes = np.unique(np.stack(labels), axis=1, return_counts=True)[1]
    return int(sizes @ (sizes - 1)) // 2


def pairwise_quality(clusters, truth):
    """Precision, recall and F1 over pairs of rows."""
    hits, called, true = _pairs(clusters, truth), _pairs(clusters), _pairs(truth)
    return hits / max(called, 1), hits / max(true, 1), 2 * hits / max(called + true, 1)


def clusters_found(result):
    """A number for each row, which the rows of one flagged duplicate share."""
    clusters = np.arange(len(result.flagged))
    for rows in result.findings.filter(kind="duplicate")["rows"].to_list():
        clusters[rows] = min(rows)
    return clusters


def public(name):
    frame = pl.read_csv(DATA / "duplicates" / f"{name}.csv.gz", infer_schema=False)
    return frame.drop("cluster"), frame["cluster"].cast(pl.Int64).to_numpy()


def quality_lines():
    tables = {name: public(name) for name in PUBLIC}
    tables["generated, 5% copies"] = people(20_000, 0.05, seed=1)
    tables["the same, and 20% relatives"] = people(20_000, 0.05, 0.2, seed=2)
    for name, (frame, truth) in tables.items():
        shares = pairwise_quality(clusters_found(oddrows.scan(frame)), truth)
        yield name, f"{len(frame):,}", f"{_pairs(truth):,}", *(f"{each:.3f}" for each in shares)


def check_seconds(rows):
    """Each check's time to fit and detect, after those before it, as in a scan."""
    table = Table(people(rows, 0.05, 0.05)[0])
    profiled, times = Profiled(table, encode(table), Runner(), True, cut=8.0, near_miss=3.0), {}
    for check in (each for each in CHECKS if each.name in TIMED):
        start = time.perf_counter()
        check.fit(profiled).detect(profiled)
        times[check.name] = time.perf_counter() - start
    return times


def main():
    print_table(
        "Duplicates", ["table", "rows", "pairs", "precision", "recall", "F1"], quality_lines()
    )
    small, large = (check_seconds(rows) for rows in SIZES)
    print_table(
        "Checks on text, in a customer list of 8 columns",
        ["check", *(f"{rows:,} rows" for rows in SIZES), "ratio"],
        (
            (
                name,
                f"{small[name]:.2f} s",
                f"{large[name]:.2f} s",
                f"{large[name] / small[name]:.1f}",
            )
            for name in small
        ),
    )
