"""Rows that occur twice in a table whose rows otherwise never repeat.

Columns that depend on each other also make rows repeat, by an amount that cannot be known. So a
repeat is never flagged: at most it is worth a look.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddrows.compute.compiling import kernel
from oddrows.compute.records import Records, run_starts
from oddrows.findings.chance import DEFAULT_FALSE_ALARM, least_strength, poisson_evidence
from oddrows.profile.schema import Encoded

REPEAT_STRENGTH = 0.0
"""Just below the cut at any false-alarm rate."""

_MOST_SHARE = 0.01
_INFINITE_SIZE = np.uint64(0x7FF << 53)


@dataclass(frozen=True, eq=False)
class Repeats(Records):
    hashes: np.ndarray
    """Sorted."""
    seen: np.ndarray

    def find(self, encoded: Encoded) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are repeats, and the position of each in this list."""
        if not len(self):
            return np.empty(0, np.int64), np.empty(0, np.int64)
        hashes = row_hashes(encoded.values)
        rows = np.flatnonzero(np.isin(hashes, self.hashes))
        return rows, np.searchsorted(self.hashes, hashes[rows])


def fit_repeats(encoded: Encoded) -> Repeats:
    hashes = np.sort(row_hashes(encoded.values))
    starts = run_starts(hashes)
    counts = np.diff(starts)
    repeated = counts > 1
    repeats = Repeats(hashes[starts[:-1][repeated]], counts[repeated])
    few = 0 < repeats.seen.sum() <= max(_MOST_SHARE * len(encoded), 2)
    expected = _pairs_by_chance(encoded) if few else math.inf
    evidence = poisson_evidence(len(repeats), expected) if expected < len(repeats) else 0.0
    return repeats.take(np.full(len(repeats), evidence >= least_strength(DEFAULT_FALSE_ALARM)))


def _pairs_by_chance(encoded: Encoded) -> float:
    """How many pairs of rows would be equal if the columns were independent."""
    rows = len(encoded)
    counts = (np.unique(values, return_counts=True)[1] for values in encoded.values)
    return math.prod(sorted(float(each @ each) / rows**2 for each in counts)) * rows**2 / 2


def row_hashes(columns: Sequence[np.ndarray], by_position: bool = True) -> np.ndarray:
    """64 bits per row, from its values alone, and the same in any version of any library."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for position, column in enumerate(columns):
        _mix_in(column.astype(np.float64).view(np.uint64), position * by_position, hashes)
    return hashes


@kernel
def _mix_in(bits: np.ndarray, salt: int, hashes: np.ndarray) -> None:
    """Add each number's hash (SplitMix64's finaliser). All NaN are alike, and so are 0 and -0."""
    for row in range(len(bits)):
        size = bits[row] << np.uint64(1)
        mixed = bits[row] if np.uint64(0) < size <= _INFINITE_SIZE else np.uint64(size != 0)
        mixed += np.uint64(salt + 1) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        hashes[row] += mixed ^ (mixed >> np.uint64(31))
