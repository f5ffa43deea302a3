"""How far a row is from its nearest reference rows, over all columns at once.

"Fitted" constants were chosen on the ranking benchmark.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddrows.subspaces.grid import Scale, fit_scale
from oddrows.subspaces.nearness import mean_nearest

_FEW = 8
"""The k that exposes an isolated row. Fitted."""
_SHARES = (0.05, 0.2)
"""The k, as shares of the rows, that order ordinary rows. Fitted."""
_MISMATCHES_PER_SPREAD = 4.0
"""Most rows differ in some category, so a number has to count for more to be heard. Fitted."""
_LINEAR_SPREADS = 3.0
"""Past this a number counts by its logarithm, so that one long tail does not drown the rest.
It is about where Tukey's outer fences lie."""
_STEPS_PER_MISMATCH = 512
_FARTHEST = 200
"""In mismatches, which is about 2^24 spreads. With these steps, 10,000 columns fit in 31 bits."""
_FEWEST_FOR_A_SCALE = 100
"""They give a spread to about a tenth. With fewer in the sample, the whole column is used."""
_LEAST_SHARE_OFF_MODE = 0.01
"""Caps a column's gain at ten. Fitted."""


@dataclass(frozen=True)
class Transform:
    """Turns a number into mismatches from its column's median."""

    scale: Scale
    gain: float

    def mismatches(self, numbers: np.ndarray) -> np.ndarray:
        places = self.scale.spreads(numbers)
        places *= self.gain / _LINEAR_SPREADS
        np.arcsinh(places, out=places)
        places *= _LINEAR_SPREADS * _MISMATCHES_PER_SPREAD
        return places.clip(-_FARTHEST, _FARTHEST, out=places)


def fit_transform(numbers: np.ndarray, sampled: np.ndarray) -> Transform:
    """Where most rows hold one value, such as zero, being off it counts for more."""
    sample = numbers[sampled]
    counts = np.unique(sample[~np.isnan(sample)], return_counts=True)[1]
    others = counts.sum() - counts.max(initial=0)
    scale = fit_scale(sample if others >= _FEWEST_FOR_A_SCALE else numbers)
    return Transform(
        scale, float(max(others / max(counts.sum(), 1), _LEAST_SHARE_OFF_MODE) ** -0.5)
    )


@dataclass(frozen=True, eq=False)
class Reference:
    """Some rows of the fitted table, a column to an array as in ``Encoded``."""

    columns: tuple[np.ndarray, ...]
    transforms: tuple[Transform | None, ...]

    def __post_init__(self) -> None:
        if any(column.shape != (len(self) or 1,) for column in self.columns):
            raise ValueError("the reference rows are not a table")
        for column, transform in zip(self.columns, self.transforms, strict=True):
            if column.dtype != (np.int32 if transform is None else np.float64):
                raise ValueError("a reference column has the wrong type")

    def __len__(self) -> int:
        return self.columns[0].size if self.columns else 0

    def distances(self, rows: Sequence[np.ndarray], among: Sequence[int] = ()) -> np.ndarray:
        """Each row's mean distance to its few nearest, and to its many nearest: shape (2, rows).

        The distance is over all columns, or ``among`` some.
        """
        numeric, nominal, unmatched = [], [], np.zeros(len(rows[0]))
        for position in among or range(len(rows)):
            pair = self.columns[position], rows[position]
            if (transform := self.transforms[position]) is None:
                nominal.append(pair)
                continue
            numeric.append((_steps(self._places[position]), _steps(transform.mismatches(pair[1]))))
            missing = np.isnan(pair[0]), np.isnan(pair[1])
            if missing[0].any():
                nominal.append(missing)
            else:
                unmatched += missing[1]
        sides = zip(*numeric, *nominal, strict=True)
        reference, queries = (np.array(side, np.int32) for side in sides)
        ks = [min(_FEW, len(self))] * 3
        ks[1:] = [max(ks[0], round(share * len(self))) for share in _SHARES]
        means = mean_nearest(reference, queries, len(numeric), _STEPS_PER_MISMATCH, ks)
        return np.array([means[0], means[1:].mean(axis=0)]) + unmatched

    def share_of_distance(self, positions: Sequence[int]) -> float:
        """Of the mean distance between two reference rows, the part that some columns make."""
        means = []
        for position, column in enumerate(self.columns):
            if position not in self._places:
                shares = np.unique(column, return_counts=True)[1] / len(column)
                means.append(1 - (shares**2).sum())
            else:
                places = np.sort(self._places[position])
                signs = 2 * np.arange(len(places)) + 1 - len(places)
                means.append(2 * (places * signs).sum() / len(places) ** 2)
        return math.fsum(means[position] for position in positions) / (math.fsum(means) or 1.0)

    @cached_property
    def _places(self) -> dict[int, np.ndarray]:
        """The numeric columns by position, in mismatches."""
        pairs = enumerate(zip(self.transforms, self.columns, strict=True))
        return {at: transform.mismatches(column) for at, (transform, column) in pairs if transform}


def _steps(mismatches: np.ndarray) -> np.ndarray:
    return np.rint(mismatches * _STEPS_PER_MISMATCH).astype(np.int32)
