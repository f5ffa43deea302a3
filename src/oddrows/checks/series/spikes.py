"""A value far from its neighbours in time, after which the series goes on as before.

The residual is Hampel's, from a running median, so a step or a trend leaves none. It is scaled by
the changes around it, so a crash among wild days is less odd than a jump among calm ones.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from oddrows.checks.common.events import Events, looked_up, of_entity
from oddrows.checks.common.exceedances import Exceedances
from oddrows.checks.common.text_columns import typed
from oddrows.checks.common.wording import quoted
from oddrows.checks.protocol import Profiled, Reason, Suspects
from oddrows.checks.series.readings import Readings
from oddrows.profile.display import format_apart, notation_of

_REACH = 3
"""Neighbours on either side, and so the widest spike."""
_CALM_REACH = 12
_LEAST_HEIGHT = 6.0
"""In usual changes. Below it, no reader would see a spike."""
_EVEN_ODDS, _STEEPNESS, _MOST = 15.0, 4, 0.85
"""The height at which a spike is as likely wrong as true; the odds grow as a power of it."""
_IF_TRUE_BY_NATURE = 0.3
_SMOOTH = 0.35
"""The usual change against the spread of the values, up to which a series cannot really jump."""


class Heights(NamedTuple):
    expected: np.ndarray
    heights: np.ndarray
    """In usual changes; 0 without neighbours on both sides."""


@dataclass(frozen=True, eq=False)
class Spikes:
    name: str
    changes: np.ndarray
    """Per entity, and last for a new one: the median of the changes that are not zero."""
    ceilings: tuple[float, float]
    """The highest probability of a dip, and of a peak."""
    steps: int
    ordinary: int
    largest: float
    """Of all steps from one value to the next, ``ordinary`` are at most ``largest``."""
    tail: Exceedances

    @classmethod
    def fit(cls, readings: Readings, roughness: float, cut: float) -> Self:
        sizes = np.abs(readings.changes)
        moved = pl.DataFrame({"code": readings.codes, "size": sizes}).filter(sizes > 0)
        medians = moved.group_by("code").agg(pl.col("size").median())
        changes = np.full(readings.codes[-1] + 2, moved["size"].median())
        changes[medians["code"].to_numpy()] = medians["size"].to_numpy()
        heights = _heights(readings, changes).heights
        tail = Exceedances.fit(heights, 0.5, cut)
        ceiling = _MOST if roughness <= _SMOOTH else _IF_TRUE_BY_NATURE
        # Counts, sales and rainfall have true peaks, and only their dips to nothing are suspect.
        low, high = np.quantile(readings.values, [0.05, 0.95])
        is_count = low >= 0 and (high > 10 * low or not (readings.values % 1).any())
        ceilings = ceiling, _IF_TRUE_BY_NATURE if is_count else ceiling
        sizes = sizes[~np.isnan(sizes)]
        largest = float(np.quantile(sizes, min(0.99, 1 - 2 * _REACH / len(sizes)), method="lower"))
        counts = len(sizes), int((sizes <= largest * (1 + 1e-9)).sum())
        return cls(readings.name, changes, ceilings, *counts, largest, tail)

    def detect(self, rows: Profiled, readings: Readings, correction: float) -> Suspects:
        expected, heights = _heights(readings, self.changes)
        at = np.flatnonzero(heights >= _LEAST_HEIGHT)
        evidence = self.tail.evidence(heights[at]) - correction
        at, evidence = at[evidence > 0], evidence[evidence > 0]
        odds = (heights[at] / _EVEN_ODDS) ** _STEEPNESS
        ceilings = np.take(self.ceilings, readings.values[at] > expected[at])
        suggestions = None
        if len(at):
            write = notation_of(typed(rows)[self.name][0], rows.table.column(self.name))
            suggestions = np.array([write(value) for value in expected[at]], object)
        return Suspects(
            "spike",
            (self.name,),
            self.name,
            readings.rows[at],
            evidence,
            np.minimum(odds / (1 + odds), ceilings),
            np.cumsum(np.diff(at, prepend=-2) > 1),
            suggestions,
            estimated=True,
            detail=self,
        )

    def explain(self, rows: Profiled, events: Events, suspects: Suspects) -> Reason:
        column, values = typed(rows)[self.name]
        places, row = events.places(suspects.rows), suspects.rows[0]
        near = events.around(places)
        before, after = (
            values[events.rows[part]]
            for part in (slice(near.start, places[0]), slice(places[-1] + 1, near.stop))
        )
        around = [*before[~np.isnan(before)][-1:], *after[~np.isnan(after)][:1]]
        *texts, largest = format_apart(column, [*around, self.largest], 4)
        sentences = (
            f"Just before and after it{of_entity(rows, events.entity, row, ', where ')}, "
            f"{quoted(self.name)} is {' and '.join(texts)}.",
            f"Of the {self.steps:,} {'' if rows.fitted else 'fitted '}steps from one value to the "
            f"next, {self.ordinary:,} are at most {largest}.",
        )
        title = f"A spike in {quoted(self.name)}"
        picture = partial(events.timeline, rows, suspects.rows, self.name, 48)
        return Reason(sentences, len(suspects.rows) * rows.fitted, title=title, picture=picture)


def _heights(readings: Readings, changes: np.ndarray) -> Heights:
    values, sizes = readings.values, np.abs(readings.changes)
    usual = looked_up(changes[:-1], readings.codes, changes[-1])
    expected = pl.Series(values).rolling_median(2 * _REACH + 1, center=True).to_numpy().copy()
    # Near the ends of a stretch the window narrows, to one neighbour on either side.
    room = readings.room
    for reach in range(_REACH):
        at = np.flatnonzero(room == reach)
        expected[at] = np.median(values[at[:, None] + np.arange(-reach, reach + 1)], axis=1)
    relative = pl.Series(sizes / usual, nan_to_null=True)
    local = relative.rolling_quantile(0.75, window_size=2 * _CALM_REACH, min_samples=1, center=True)
    scales = usual * np.hypot(local.fill_null(1).to_numpy(), 1) / np.sqrt(2)
    residuals = values - expected
    heights = np.abs(residuals) / scales
    # A spike falls away on both sides, as the tooth of a saw does not.
    at = np.flatnonzero(heights > 1)
    for side in (-1, 1):
        near = at[:, None] + side * np.minimum(np.arange(1, _REACH + 1), room[at, None])
        falls = (values[at, None] - values[near]) * np.sign(residuals[at, None])
        heights[at] = np.minimum(heights[at], falls.max(axis=1).clip(0) / scales[at])
    return Heights(expected, heights)
