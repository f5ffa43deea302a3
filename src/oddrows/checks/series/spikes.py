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
_MOST_FITTED = 30_000
"""Of a longer series, only so many values with the highest falls can be in the tail."""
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
        usual = changes[readings.codes]
        falls = _falls(readings, usual)
        highest = np.argpartition(-falls, min(_MOST_FITTED, len(falls) - 1))[:_MOST_FITTED]
        heights = _heights(readings, usual, falls, highest).heights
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
        usual = looked_up(self.changes[:-1], readings.codes, self.changes[-1])
        falls = _falls(readings, usual)
        at = np.flatnonzero(falls * np.sqrt(2) >= max(_LEAST_HEIGHT, self.tail.threshold))
        expected, heights = _heights(readings, usual, falls, at)
        evidence = self.tail.evidence(heights) - correction
        kept = (heights >= _LEAST_HEIGHT) & (evidence > 0)
        at, expected, evidence = at[kept], expected[kept], evidence[kept]
        odds = (heights[kept] / _EVEN_ODDS) ** _STEEPNESS
        ceilings = np.take(self.ceilings, readings.values[at] > expected)
        suggestions = None
        if len(at):
            write = notation_of(typed(rows)[self.name][0], rows.table.column(self.name))
            suggestions = np.array([write(value) for value in expected], object)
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


def _falls(readings: Readings, usual: np.ndarray) -> np.ndarray:
    """How far the series gets from each value on both sides, which bounds a spike's height.

    The tooth of a saw falls away on one side only.
    """
    values, room = readings.values, readings.room
    before, after = np.zeros((2, len(values)))
    for reach in range(1, _REACH + 1):
        change = np.abs(values[reach:] - values[:-reach])
        np.maximum(before[reach:], change * (room[reach:] >= reach), out=before[reach:])
        np.maximum(after[:-reach], change * (room[:-reach] >= reach), out=after[:-reach])
    return np.minimum(before, after) / usual


def _heights(readings: Readings, usual: np.ndarray, falls: np.ndarray, at: np.ndarray) -> Heights:
    values, room = readings.values, readings.room[at, None]
    # Near the ends of a stretch the window narrows, to one neighbour on either side.
    offsets = np.arange(-_REACH, _REACH + 1)
    beyond = np.where(offsets < 0, -np.inf, np.inf)
    window = np.where(
        np.abs(offsets) <= room, values.take(at[:, None] + offsets, mode="clip"), beyond
    )
    expected = np.sort(window, axis=1)[:, _REACH]
    around = (at[:, None] + np.arange(1 - _CALM_REACH, _CALM_REACH + 1)).clip(0, len(values) - 1)
    changes = np.sort(np.abs(readings.changes[around]) / usual[around], axis=1)
    known = np.count_nonzero(~np.isnan(changes), axis=1)
    upper_quartile = np.nan_to_num(changes[np.arange(len(at)), 3 * known // 4])
    heights = np.minimum(np.abs(values[at] - expected) / usual[at], falls[at])
    return Heights(expected, heights * np.sqrt(2) / np.hypot(upper_quartile, 1))
