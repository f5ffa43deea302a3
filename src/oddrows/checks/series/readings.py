"""One number along the series of a table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from oddrows.checks.common.events import Events, trusted
from oddrows.checks.protocol import Profiled

_BREAK = 10
"""Usual gaps after which the next value is no neighbour."""


@dataclass(frozen=True, eq=False)
class Readings:
    """The known values in order of entity and time, in stretches without a break."""

    name: str
    rows: np.ndarray
    codes: np.ndarray
    values: np.ndarray
    is_first: np.ndarray
    """Whether each starts a stretch."""

    @classmethod
    def of(cls, rows: Profiled, events: Events, name: str, step: float, most: int = 0) -> Self:
        """With ``most``, of only so many events. Those that share their time have no order."""
        part = slice(most or None)
        values, is_tied = trusted(rows, name)[events.rows[part]], events.gaps[part] == 0
        kept = np.flatnonzero(~(np.isnan(values) | is_tied | np.roll(is_tied, -1)))
        codes, gaps = events.codes[kept], np.diff(events.times[kept], prepend=-np.inf)
        is_first = (gaps > _BREAK * step) | (np.diff(codes, prepend=-1) != 0)
        return cls(name, events.rows[kept], codes, values[kept], is_first)

    @cached_property
    def changes(self) -> np.ndarray:
        """From the value before; NaN at the start of a stretch."""
        return np.where(self.is_first, np.nan, np.diff(self.values, prepend=0))

    @cached_property
    def room(self) -> np.ndarray:
        """How many neighbours each value has in its stretch, on the side with fewer."""
        starts = np.append(np.flatnonzero(self.is_first), len(self.values))
        places, sizes = np.arange(len(self.values)), np.diff(starts)
        return np.minimum(places - starts[:-1].repeat(sizes), starts[1:].repeat(sizes) - 1 - places)

    def roughness(self) -> float:
        """The changes against the spread within an entity: about 1 for noise, near 0 if smooth."""
        ranks = np.searchsorted(np.sort(self.values), self.values).astype(float)
        means = np.bincount(self.codes, ranks) / np.maximum(np.bincount(self.codes), 1)
        spread = np.abs(ranks - means[self.codes]).mean()
        changes = np.abs(np.diff(ranks))[~self.is_first[1:]]
        return float(changes.mean() / spread / np.sqrt(2)) if spread and len(changes) else np.inf
