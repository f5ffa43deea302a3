"""The one hash of rows. Saved models store it, so its bits must never change."""

from collections.abc import Sequence

import numpy as np

from oddrows.compute.compiling import kernel

_INFINITE_SIZE = np.uint64(0x7FF << 53)


def row_hashes(columns: Sequence[np.ndarray], by_position: bool = True) -> np.ndarray:
    """64 bits per row, from its values alone, and the same in any version of any library."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for position, column in enumerate(columns):
        _mix_in(
            np.require(column, np.float64, ["C", "W"]).view(np.uint64),
            position * by_position,
            hashes,
        )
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
