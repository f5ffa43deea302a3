"""Dask beside local threads, and resuming after SIGKILL."""

import random
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

import oddrows
from benchmarks.common import categorical, print_table, run_python, seconds
from oddrows.compute.running import Runner

EMPTY_UNITS = 1000


def empty_unit(result, _unit):
    return (result,)


def scaling():
    from distributed import Client, LocalCluster

    frame = categorical("mushroom").iloc[:, :20]
    search = partial(oddrows.strongest_subspaces, frame)
    expected = search()
    yield "2 local threads", f"{seconds(search):.1f}", "", "", ""
    times = []
    for workers in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
            same = search(executor=client).equals(expected)
            times.append(seconds(partial(search, executor=client), 2))
            # A unit that does nothing but return as much as a real one.
            units = Runner(executor=client).map(
                "", empty_unit, np.zeros(4 * len(frame)), range(EMPTY_UNITS)
            )
            overhead = seconds(partial(list, units)) / EMPTY_UNITS
        speed = f"{times[0] / times[-1]:.2f}"
        yield (
            f"Dask, {workers} x 1 thread",
            f"{times[-1]:.1f}",
            speed,
            f"{overhead * 1000:.1f}",
            same,
        )


def resuming():
    with tempfile.TemporaryDirectory() as name:
        table, whole, resumed = (Path(name, f"{stem}.csv") for stem in ("in", "whole", "resumed"))
        categorical("mushroom").iloc[:, :20].to_csv(table, index=False)
        command = ["-m", "oddrows", "subspaces", table, "--all", "--per-row", "--out"]
        duration = run_python(*command, whole)[0]
        command += [resumed, "--resume", Path(name, "work")]
        moments, kills = random.Random(0), 0
        for _ in range(10):
            wait = moments.uniform(0.1, 0.3) * duration
            with suppress(subprocess.TimeoutExpired):  # On a timeout, run() sends SIGKILL.
                kills += 1
                subprocess.run([sys.executable, *command], timeout=wait, capture_output=True)
                kills -= 1
        stored = len(list(Path(name, "work").glob("*.npz")))
        last = run_python(*command)[0]
        yield (
            kills,
            stored,
            f"{duration:.1f}",
            f"{last:.1f}",
            whole.read_bytes() == resumed.read_bytes(),
        )


def main():
    header = ["on", "seconds", "times one worker", "ms per empty unit", "same result"]
    print_table("Mushroom's 20-column lattice", header, scaling())
    header = ["kills", "units stored by then", "whole run, s", "last run, s", "same output"]
    print_table("Resuming", header, resuming())
