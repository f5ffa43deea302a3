"""Numbers on an integer grid, so that ties are exact and the column's unit does not matter."""

from dataclasses import dataclass

import numpy as np

MISMATCH = 65_536
"""Grid steps in one spread of a number, and in one mismatch of a category."""

FARTHEST = 2**40
"""Values farther from the median than this many steps (16.8 million spreads) are moved in."""

_FLOAT_NOISE = 1e-14
_COARSE_GAP = 64


@dataclass(frozen=True)
class Scale:
    """Where a column's median is, and how much of the column one spread is."""

    median: float
    spread: float

    def __post_init__(self) -> None:
        if not (np.isfinite(self.median) and 0 < self.spread < np.inf):
            raise ValueError("a scale needs a finite median and a positive spread")

    def spreads(self, numbers: np.ndarray) -> np.ndarray:
        """Signed distances from the median, in spreads; a missing number lies at the median."""
        with np.errstate(over="ignore"):
            distances = (numbers - self.median) / self.spread
        limit = FARTHEST / MISMATCH
        return np.where(np.isnan(distances), 0.0, distances).clip(-limit, limit)

    def steps(self, numbers: np.ndarray) -> np.ndarray:
        """The same in whole grid steps."""
        return np.rint(self.spreads(numbers) * MISMATCH).astype(np.int64)


def fit_scale(numbers: np.ndarray) -> Scale:
    """The spread is twice the median distance from the median, among the values that are off it.

    That is the interquartile range of a symmetric column, and it stays positive when most values
    are equal.
    """
    present = np.sort(numbers[~np.isnan(numbers)])
    if not len(present):
        return Scale(0.0, 1.0)
    median = float(present[(len(present) - 1) // 2] / 2 + present[len(present) // 2] / 2)
    with np.errstate(over="ignore"):
        distances = np.abs(present - median)
        distances = distances[distances > _FLOAT_NOISE * abs(median)]
        if not len(distances):
            return Scale(median, abs(median) or 1.0)
        spread = min(2 * float(np.median(distances)), np.finfo(float).max / 2)
        gaps = np.diff(present) / spread * MISMATCH
    # Evenly spaced values, such as ages, stay evenly spaced if their gap is a whole, even number
    # of steps (the median may lie halfway between two of them).
    gaps = gaps[gaps > 0.5]
    if len(gaps) and _COARSE_GAP <= (gap := float(gaps.min())) < FARTHEST:
        spread *= gap / (2 * round(gap / 2))
    return Scale(median, spread)
