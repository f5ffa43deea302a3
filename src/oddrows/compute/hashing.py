"""The one way to hash rows: each cell is scrambled with its column's salt, and the sum is taken."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddrows.compute.compiling import kernel

_GOLDEN = 0x9E3779B97F4A7C15
_INFINITY = 0x7FF << 52
_INFINITE_SIZE = np.uint64(_INFINITY << 1)


class Scramble(NamedTuple):
    """Two rounds of a shift and a multiplier, a last shift unless it is 0, and the word for NaN."""

    first_shift: int
    first_multiplier: int
    second_shift: int
    second_multiplier: int
    last_shift: int
    missing: int


STORED = Scramble(30, 0xBF58476D1CE4E5B9, 27, 0x94D049BB133111EB, 31, 1)
"""SplitMix64's. Saved models hold hashes made with it, so it must never change."""
SHUFFLING = Scramble(32, _GOLDEN, 32, _GOLDEN, 0, _INFINITY)
"""It draws every sample, so that another would give a table other scores than it has had."""


def row_hashes(columns: Sequence[np.ndarray], by_position: bool = True) -> np.ndarray:
    """64 bits per row, from its values alone, and the same in any version of any library."""
    salts = [(position * by_position + 1) * _GOLDEN % 2**64 for position in range(len(columns))]
    return salted_hashes(columns, salts, STORED)


def salted_hashes(
    columns: Sequence[np.ndarray], salts: Sequence[int | np.ndarray], scramble: Scramble
) -> np.ndarray:
    """A salt is a number for the column, or one for each row."""
    hashes, steps = np.zeros(len(columns[0]), np.uint64), np.array(scramble, np.uint64)
    for column, salt in zip(columns, salts, strict=True):
        is_float = column.dtype.kind == "f" or scramble is STORED
        words = np.require(column, np.float64 if is_float else np.int64, ["C", "W"])
        _mix_in(words.view(np.uint64), is_float, np.array(salt, np.uint64, ndmin=1), steps, hashes)
    return hashes


@kernel
def _mix_in(
    words: np.ndarray, is_float: bool, salts: np.ndarray, steps: np.ndarray, hashes: np.ndarray
) -> None:
    """Add each word's hash. Of floats, all NaN are alike, and so are 0 and -0."""
    first, multiplier, second, next_multiplier = steps[0], steps[1], steps[2], steps[3]
    last, missing, stride, zero = steps[4], steps[5], int(len(salts) > 1), np.uint64(0)
    for row in range(len(words)):
        mixed, size = words[row], words[row] << np.uint64(1)
        if is_float and not zero < size <= _INFINITE_SIZE:
            mixed = missing if size else zero
        mixed += salts[row * stride]
        mixed = (mixed ^ (mixed >> first)) * multiplier
        mixed = (mixed ^ (mixed >> second)) * next_multiplier
        hashes[row] += mixed ^ (mixed >> last) if last else mixed
