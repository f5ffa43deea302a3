"""The time and memory of a scan of many related columns, each table in a process of its own."""

import sys
from functools import partial

import numpy as np
import polars as pl

import oddrows
from benchmarks.common import DATA, print_table, run_python, seconds
from benchmarks.scan_speed import isolation_forest, scan

ROWS = 5_000


def dependent(values: int) -> pl.DataFrame:
    """Each of 300 columns follows one hidden key of 40 values, but for one cell in 500."""
    random = np.random.default_rng(0)
    codes = random.permuted(np.tile(np.arange(40) % values, (300, 1)), axis=1)
    codes = codes[:, random.integers(40, size=ROWS)]
    slips = random.random(codes.shape) < 0.002
    codes[slips] = random.integers(values, size=slips.sum())
    return pl.DataFrame(
        {f"c{at}": np.char.add("v", own.astype(str)) for at, own in enumerate(codes)}
    )


def answers() -> pl.DataFrame:
    random = np.random.default_rng(0)
    leaning = random.normal(size=(1000, 5)) @ random.normal(size=(5, ROWS))
    yes = leaning + random.normal(size=leaning.shape) > 0
    return pl.DataFrame({f"c{at}": np.where(own, "yes", "no") for at, own in enumerate(yes)})


TABLES = {
    "names_matrix, 100 x 101": lambda: oddrows.read_table(DATA / "real" / "names_matrix.csv.gz"),
    "5,000 x 300 that decide each other": lambda: dependent(40),
    "5,000 x 300 that share a hidden key": lambda: dependent(12),
    "5,000 x 1,000 related yes/no": answers,
}


def measure(name: str) -> None:
    oddrows.scan(dependent(12)[:500, :5])  # Compiles and imports.
    table = TABLES[name]()
    print(seconds(lambda: oddrows.scan(table)))


def beside_a_forest() -> None:
    random = np.random.default_rng(0)
    shared = random.normal(size=(3000, 5)) @ random.normal(size=(5, 300))
    frame = pl.DataFrame(shared + 0.3 * random.normal(size=shared.shape)).to_pandas()
    ours, theirs = (seconds(partial(work, frame), 3) for work in (scan, isolation_forest))
    line = (f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}")
    print_table("3,000 x 300 related numbers", ("seconds", "IForest", "times faster"), [line])


def main() -> None:
    runs = ((name, run_python("-m", "benchmarks.wide", name)) for name in TABLES)
    lines = ((name, f"{float(output):.2f}", f"{peak:.2f}") for name, (_, peak, output) in runs)
    print_table("Wide tables", ("table", "seconds", "peak GB"), lines)
    beside_a_forest()


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()
