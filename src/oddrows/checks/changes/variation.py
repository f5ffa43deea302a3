"""How far a share or a mean may go in a healthy batch, by how far it went in the fitted table."""

from dataclasses import dataclass
from typing import Self

import numpy as np

REACH = 1.0
"""How far past its fitted range a figure may go, in widths of that range: as far as a steady
trend takes it in as much time again."""


@dataclass(frozen=True, eq=False)
class Range:
    """Some figures of the fitted table, and their extremes over stretches of a batch's size."""

    overall: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(
        cls, sums: np.ndarray, rows: np.ndarray, part: float, variance: float | None = None
    ) -> Self:
        """Of ``sums`` over ``rows``, both by block of time, for a batch of ``part`` of the table.

        The figures are shares, unless a row's ``variance`` is given.
        """
        sums = sums.reshape(len(rows), -1)
        overall = sums.sum(axis=0) / max(rows.sum(), 1)
        # Longer stretches than a quarter would be too few to show any variation.
        length = int(np.clip(round(part * len(rows)), 1, max(len(rows) // 4, 1)))
        sizes = _windows(rows, length)
        deviations = _windows(sums, length)[sizes > 0] / sizes[sizes > 0, None] - overall
        if len(deviations) < 2:
            return cls(overall, overall, overall)
        # Chance is allowed for when the batch is tested, so it is taken out here.
        by_chance = overall * (1 - overall) if variance is None else variance
        by_chance = by_chance * np.mean(1 / sizes[sizes > 0])
        spread = np.maximum(np.square(deviations).mean(axis=0), 1e-12)
        deviations *= np.sqrt(np.maximum(1 - by_chance / spread, 0))
        low, high = np.minimum(deviations.min(axis=0), 0), np.maximum(deviations.max(axis=0), 0)
        return cls(overall, overall + low, overall + high)

    def beyond(self, figures: np.ndarray, least: float | np.ndarray) -> np.ndarray:
        """How far each is past what is healthy; 0 if it changed by less than ``least``."""
        margin = REACH * (self.high - self.low)
        past = np.maximum(figures - self.high - margin, self.low - margin - figures)
        return np.where(np.abs(figures - self.overall) >= least, np.maximum(past, 0), 0)

    @property
    def most(self) -> np.ndarray:
        """The largest healthy share. It stays short of 1 unless the fitted table got there."""
        return np.minimum(self.high + REACH * (self.high - self.low), (1 + self.high) / 2)


def _windows(sums: np.ndarray, length: int) -> np.ndarray:
    totals = np.cumsum(np.insert(sums, 0, 0, axis=0), axis=0)
    return totals[length:] - totals[:-length]
