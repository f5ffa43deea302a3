"""How far a row is from its nearest reference rows, over all columns at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddrows.subspaces.grid import Scale, fit_scale
from oddrows.subspaces.nearness import mean_nearest

_FEW = 8
_SHARES = (0.05, 0.2)
_MISMATCHES_PER_SPREAD = 4.0
"""Most rows differ in some category, so a number has to count for more to be heard."""
_LINEAR_SPREADS = 3.0
"""Past this a number counts by its logarithm, so that one long tail does not drown the rest."""
_STEPS_PER_MISMATCH = 512
_FARTHEST = 200
_FEWEST_FOR_A_SCALE = 100


@dataclass(frozen=True)
class Gauge:
    """Turns a number into mismatches from its column's median."""

    scale: Scale
    gain: float

    def mismatches(self, numbers: np.ndarray) -> np.ndarray:
        softened = np.arcsinh(self.scale.spreads(numbers) * (self.gain / _LINEAR_SPREADS))
        return (softened * (_LINEAR_SPREADS * _MISMATCHES_PER_SPREAD)).clip(-_FARTHEST, _FARTHEST)


def fit_gauge(numbers: np.ndarray, sampled: np.ndarray) -> Gauge:
    """Where most rows hold one value, such as zero, being off it counts for more."""
    sample = numbers[sampled]
    counts = np.unique(sample[~np.isnan(sample)], return_counts=True)[1]
    others = counts.sum() - counts.max(initial=0)
    scale = fit_scale(sample if others >= _FEWEST_FOR_A_SCALE else numbers)
    return Gauge(scale, float(max(others / max(counts.sum(), 1), 0.01) ** -0.5))


@dataclass(frozen=True, eq=False)
class Reference:
    """Some rows of the fitted table, a column to an array as in ``Encoded``."""

    columns: tuple[np.ndarray, ...]
    gauges: tuple[Gauge | None, ...]

    def __post_init__(self) -> None:
        shapes = {column.shape for column in self.columns}
        if len(shapes) != 1 or self.columns[0].ndim != 1 or not len(self):
            raise ValueError("the reference rows are not a table")
        for column, gauge in zip(self.columns, self.gauges, strict=True):
            if column.dtype != (np.int32 if gauge is None else np.float64):
                raise ValueError("a reference column has the wrong type")

    def __len__(self) -> int:
        return len(self.columns[0])

    def distances(self, rows: Sequence[np.ndarray], among: Sequence[int] = ()) -> np.ndarray:
        """Each row's mean distance to its few nearest, and to its many nearest: shape (2, rows).

        The distance is over all columns, or ``among`` some.
        """
        numeric, nominal, unmatched = [], [], np.zeros(len(rows[0]))
        for position in among or range(len(rows)):
            both = np.concatenate([self.columns[position], rows[position]])
            if (gauge := self.gauges[position]) is None:
                nominal.append(both)
                continue
            numeric.append(np.rint(gauge.mismatches(both) * _STEPS_PER_MISMATCH).astype(np.int32))
            if (missing := np.isnan(both))[: len(self)].any():
                nominal.append(missing)
            else:
                unmatched += missing[len(self) :]
        points = np.array(numeric + nominal, np.int32)
        reference, queries = points[:, : len(self)], points[:, len(self) :]
        ks = [min(_FEW, len(self))] * 3
        ks[1:] = [max(ks[0], round(share * len(self))) for share in _SHARES]
        means = mean_nearest(reference, queries, len(numeric), _STEPS_PER_MISMATCH, ks)
        return np.array([means[0], means[1:].mean(axis=0)]) + unmatched

    def share_of_distance(self, positions: Sequence[int]) -> float:
        """Of the mean distance between two reference rows, the part that some columns make."""
        means = []
        for column, gauge in zip(self.columns, self.gauges, strict=True):
            if gauge is None:
                shares = np.unique(column, return_counts=True)[1] / len(column)
                means.append(1 - (shares**2).sum())
            else:
                places = np.sort(gauge.mismatches(column))
                signs = 2 * np.arange(len(places)) + 1 - len(places)
                means.append(2 * (places * signs).sum() / len(places) ** 2)
        return math.fsum(means[position] for position in positions) / (math.fsum(means) or 1.0)
