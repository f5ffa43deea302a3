"""Refusing at once what cannot finish or cannot fit."""

import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import psutil

from oddrows.compute.progress import watching
from oddrows.compute.running import Runner
from oddrows.errors import InputError
from oddrows.subspaces.requests import find_factors
from oddrows.subspaces.units import Job

MOST_FACTORS = 10**13
MOST_FACTORS_ON_A_CLUSTER = 10**16
MOST_LINES = 200_000_000

_LEAST_ROWS = 1000
"""However short the table, a subspace costs about as much as one of this many rows."""
_SAMPLED_SUBSPACES = 48
_BYTES_BESIDE_NAMES = 26
_BYTES_PER_GIVEN_SUBSPACE = 2000


def check_work(job: Job, on_cluster: bool) -> None:
    subspaces, rows = job.lattice.count(), len(job.space.points)
    most = (MOST_FACTORS_ON_A_CLUSTER if on_cluster else MOST_FACTORS) // max(rows, _LEAST_ROWS)
    if subspaces > most:
        raise InputError(
            f"that is {_about(subspaces)} subspaces of {job.space.n_columns} columns, too many to "
            f"finish: the limit for {rows:,} rows is {_about(most)}. Ask for fewer, with "
            "--sizes 1-3 or --n-dropped 1-2 (sizes= or n_dropped= in Python), or ignore columns"
        )


def most_subspaces_in_memory(rows: int, columns: int) -> int:
    return int(0.8 * _free_memory() / (8 * rows + 2 * columns + _BYTES_PER_GIVEN_SUBSPACE))


def too_many_factors(subspaces: int, rows: int, exactly: bool) -> InputError:
    return InputError(
        f"the factors of {rows:,} rows in {'' if exactly else 'over '}{subspaces:,} subspaces need "
        f"{subspaces * (8 * rows + _BYTES_PER_GIVEN_SUBSPACE) / 1e9:,.1f} GB of memory, and the "
        f"limit is 80% of the {_free_memory() / 1e9:,.1f} GB that is free. Ask for fewer "
        "subspaces, or use local_outliers or strongest_subspaces, which keep only what matters"
    )


def check_listing_fits(
    job: Job, names: list[str], out: Path | None, most_lines: int, runner: Runner
) -> None:
    """Estimate the listing from a sample of its subspaces, unless even the worst case fits."""
    subspaces, rows = job.lattice.count(), len(job.space.points)
    free = shutil.disk_usage(out.absolute().parent).free if out else np.inf
    widths = np.array([len(name.encode()) + 1 for name in names])
    worst = subspaces * rows
    if worst <= most_lines and worst * (int(widths.sum()) + _BYTES_BESIDE_NAMES) <= free:
        return
    sample = job.lattice.sample(int(np.clip(subspaces // 100, 1, _SAMPLED_SUBSPACES)))
    with watching(None):
        outliers = (find_factors(job, sample, runner) >= job.threshold).sum(axis=1)
    lines = subspaces * outliers.mean()
    size = subspaces * (outliers * (sample @ widths + _BYTES_BESIDE_NAMES)).mean()
    if lines > most_lines or size > free:
        limit = f"the limit is {most_lines:,} lines"
        raise InputError(
            f"the listing would be about {_about(int(lines))} lines and {size / 1e9:,.1f} GB as "
            f"text; {limit if lines > most_lines else f'the disk has {free / 1e9:,.1f} GB free'}. "
            "Ask for --per-row, a higher --threshold, or fewer subspaces (--sizes, --n-dropped)"
        )


def _free_memory() -> int:
    free, process = psutil.virtual_memory().available, psutil.Process()
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        return min(free, cap - process.memory_info().vms)
    return free


def _about(count: int) -> str:
    if count >= 10**15:
        return f"{Decimal(count):.1e}"
    for unit, name in [(10**12, "trillion"), (10**9, "billion"), (10**6, "million")]:
        if count >= unit:
            return f"{float(f'{count / unit:.2g}'):g} {name}"
    return f"{count:,}"
