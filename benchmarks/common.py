"""What every benchmark shares: the data, the clock and the printed table."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

DATA = Path(os.environ.get("ODDROWS_DATA", Path(__file__).parents[2] / "shared" / "data"))


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The best wall time of ``repeats`` calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


# A process inherits its parent's peak memory, so a small one in between starts and measures it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_python(*arguments: object) -> tuple[float, float, str]:
    """Wall seconds, peak memory in GB and standard output of a fresh Python process."""
    command = [sys.executable, "-c", _LAUNCHER, *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(finished.stderr)
    *output, measured = finished.stdout.splitlines()
    wall, kilobytes = map(float, measured.split())
    return wall, kilobytes * 1024 / 1e9, "\n".join(output)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def categorical(name: str, rows: int | None = None):
    """A public categorical table as text, without its label."""
    import pandas as pd

    path = DATA / "categorical" / f"{name}.csv.gz"
    frame = pd.read_csv(path, dtype=str, keep_default_na=False, nrows=rows)
    return frame.drop(columns="is_outlier")
