"""Numbers on an integer grid, so that ties are exact and the column's unit does not matter."""

from dataclasses import dataclass

import numpy as np

COARSEST, FINEST = 2**16, 2**28
"""The range of a column's resolution: its grid steps in one spread."""

FARTHEST = 2**24
"""Values more spreads than this from the median are moved in, so that floats hold every step."""

_FLOAT_NOISE = 1e-14
_COARSE_GAP = 64


@dataclass(frozen=True)
class Scale:
    """Where a column's median is, how much of the column one spread is, and how fine its grid."""

    median: float
    spread: float
    resolution: int = COARSEST

    def __post_init__(self) -> None:
        if not (np.isfinite(self.median) and 0 < self.spread < np.inf):
            raise ValueError("a scale needs a finite median and a positive spread")

    def spreads(self, numbers: np.ndarray) -> np.ndarray:
        """Signed distances from the median, in spreads; a missing number lies at the median."""
        with np.errstate(over="ignore"):
            distances = (numbers - self.median) / self.spread
        return np.where(np.isnan(distances), 0.0, distances).clip(-FARTHEST, FARTHEST)

    def steps(self, numbers: np.ndarray) -> np.ndarray:
        """The same in whole grid steps."""
        return np.rint(self.spreads(numbers) * self.resolution).astype(np.int64)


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
        gaps = np.diff(present)
        gaps = np.minimum(gaps[gaps > _FLOAT_NOISE * np.abs(present[1:])] / spread, FARTHEST)
    gaps = gaps[gaps * FINEST > 1e-3]
    if not len(gaps):
        return Scale(median, spread)
    # Rounding must not make crowds of duplicates, which the factors would take for dense spots.
    resolution, close = COARSEST, np.quantile(gaps, 0.25)
    while close * resolution < 1.5 and resolution < FINEST:
        resolution *= 2
    # Evenly spaced values, such as ages, stay evenly spaced if their gap is a whole, even number
    # of steps (the median may lie halfway between two of them).
    if (gap := float(gaps.min()) * resolution) >= _COARSE_GAP:
        spread *= gap / (2 * round(gap / 2))
    return Scale(median, spread, resolution)
