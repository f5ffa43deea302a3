"""The ways in which a column divides the rows into groups, called levels.

A category has a level per value. A number has one for each value if it takes only a few, else
for its commonest value, a placeholder, missing and the rest. Bands of a number serve only as a
context for other numbers, which are always measured as they are.
"""

from dataclasses import dataclass, replace
from typing import Literal, cast

import numpy as np

from oddrows.compute.compiling import kernel
from oddrows.compute.records import check_array, run_starts
from oddrows.compute.running import Runner
from oddrows.findings.placeholders import MOST_SHARE, are_placeholders
from oddrows.profile.schema import Column, Encoded

ANY_OTHER = np.inf
UNREADABLE = -np.inf

_FEW_VALUES = 20
_ROWS_PER_BAND = 50
_MOST_BANDS = 32
_BANDS_IN_ALL_PAIRS = 300_000


@dataclass(frozen=True, eq=False)
class View:
    """One column's levels: the commonest first, but bands in order.

    A row at none of them, such as one with an unseen category, gets the level ``len(view)``.
    """

    column: int
    kind: Literal["category", "values", "bands"]
    keys: np.ndarray
    """Per level: a category's code; a number, NaN, ANY_OTHER or UNREADABLE; a band's start."""
    counts: np.ndarray
    ends: np.ndarray
    """The highest value in each band; the keys again for the other kinds."""

    def __post_init__(self) -> None:
        check_array(self.counts, np.int64, (max(self.counts.size, 1),))
        for array in (self.keys, self.ends):
            check_array(array, np.float64, self.counts.shape)

    def __len__(self) -> int:
        return len(self.counts)

    def level_of(self, key: float) -> int:
        matches = np.isnan(self.keys) if np.isnan(key) else self.keys == key
        return int(matches.argmax()) if matches.any() else len(self)

    def is_other(self, values: np.ndarray) -> np.ndarray:
        """Whether each value is at the level ANY_OTHER."""
        if self.kind != "values" or ANY_OTHER not in self.keys:
            return np.zeros(np.shape(values), dtype=bool)
        return ~np.isnan(values) & ~np.isin(values, self.keys)

    def placeholders(self, column: Column) -> np.ndarray:
        """The levels of values such as -999."""
        if self.kind != "values":
            return np.empty(0, np.int64)
        own = np.argsort(self.keys)
        own = own[np.isfinite(self.keys[own])]
        if ANY_OTHER not in self.keys:
            return own[are_placeholders(column, self.keys[own], self.counts[own])]
        # Among many values, only a placeholder has a level without being common.
        return own[self.counts[own] < MOST_SHARE * self.counts[self.keys > UNREADABLE].sum()]


def without_placeholders(encoded: Encoded, views: tuple[View, ...]) -> Encoded:
    """With those values missing, so that they neither stretch a range nor hide an extreme."""
    values = list(encoded.values)
    for view in views:
        if len(found := view.placeholders(encoded.schema.columns[view.column])):
            own = values[view.column]
            values[view.column] = np.where(np.isin(own, view.keys[found]), np.nan, own)
    return replace(encoded, values=tuple(values))


def fit_views(encoded: Encoded, runner: Runner) -> tuple[View, ...]:
    """The views of all columns by name, so that nothing depends on the columns' order."""
    columns = encoded.schema.columns
    order = sorted(range(len(columns)), key=lambda position: columns[position].name)
    found = _locally(runner).map("Counting values", _column_views, encoded, order)
    views = [cast(View, view) for column_views in found for view in column_views]
    return tuple(sorted(views, key=lambda view: view.kind == "bands"))


def level_matrix(views: tuple[View, ...], encoded: Encoded, runner: Runner) -> np.ndarray:
    """Each row's level in each view, as int32 of shape (views, rows)."""
    matrix = np.zeros((len(views), len(encoded)), dtype=np.int32)
    shared = (views, encoded, matrix)
    list(_locally(runner).map("Grouping rows", _fill_levels, shared, range(len(views))))
    return matrix


def _locally(runner: Runner) -> Runner:
    """These passes take less time than sending their results anywhere would."""
    return Runner(runner.n_jobs)


def _column_views(encoded: Encoded, position: int) -> tuple:
    values, column = encoded.values[position], encoded.schema.columns[position]
    if column.kind == "category":
        counts = np.bincount(values, minlength=len(column.labels))
        return (_by_count(position, "category", np.arange(len(counts)) * 1.0, counts),)
    ordered = np.sort(values)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    starts = run_starts(ordered)
    keys, counts = ordered[starts[:-1]], np.diff(starts)
    bands = []
    if len(keys) > min(_FEW_VALUES, len(ordered) / 3):
        numbers = sum(other.kind != "category" for other in encoded.schema.columns)
        bands = _bands(position, ordered, _BANDS_IN_ALL_PAIRS // numbers**2) if numbers > 1 else []
        spike = (counts >= MOST_SHARE * len(ordered)) | are_placeholders(column, keys, counts)
        keys = np.append(keys[spike], ANY_OTHER)
        counts = np.append(counts[spike], counts[~spike].sum())
    unreadable = len(encoded.unreadable.get(position, ()))
    keys = np.append(keys, [np.nan, UNREADABLE])
    counts = np.append(counts, [len(values) - len(ordered) - unreadable, unreadable])
    return (_by_count(position, "values", keys, counts), *bands)


def _by_count(
    position: int, kind: Literal["category", "values"], keys: np.ndarray, counts: np.ndarray
) -> View:
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return View(position, kind, keys[order], counts[order].astype(np.int64), keys[order])


def _bands(position: int, ordered: np.ndarray, affordable: int) -> list[View]:
    """Bands of about equal count. A value that fills a band by itself shares it with no other."""
    count = min(len(ordered) // _ROWS_PER_BAND + 1, _MOST_BANDS, max(affordable, 3))
    quantiles = ordered[np.arange(count) * len(ordered) // count]
    starts, stops = (np.searchsorted(ordered, quantiles, side) for side in ("left", "right"))
    filling = stops - starts >= len(ordered) / count
    cuts = np.array(sorted({*starts.tolist(), *stops[filling].tolist(), len(ordered)}))
    if len(cuts) < 3:
        return []
    return [View(position, "bands", ordered[cuts[:-1]], np.diff(cuts), ordered[cuts[1:] - 1])]


def _fill_levels(shared: tuple[tuple[View, ...], Encoded, np.ndarray], index: int) -> tuple:
    views, encoded, matrix = shared
    view, levels = views[index], matrix[index]
    values = encoded.values[view.column]
    if view.kind == "category":
        by_code = np.full(len(encoded.schema.columns[view.column].labels) + 1, len(view), np.int32)
        by_code[view.keys.astype(np.intp)] = np.arange(len(view))
        by_code.take(values, out=levels, mode="wrap")
        return ()
    values = np.require(values, requirements=["C", "W"])
    if view.kind == "bands":
        ends = np.append(view.keys[1:], view.ends[-1])
        _mark_ranges(values, view.keys, ends, len(view), levels)
        return ()
    exact = np.where(np.isfinite(view.keys), view.keys, np.nan)
    # Most numbers have only ANY_OTHER, and zeros that are never written take no memory.
    if view.keys[0] != ANY_OTHER or np.isfinite(exact).any():
        _mark_ranges(values, exact, exact, view.level_of(ANY_OTHER), levels)
    levels[np.isnan(values)] = view.level_of(np.nan)
    if view.column in encoded.unreadable:
        levels[encoded.unreadable[view.column]] = view.level_of(UNREADABLE)
    return ()


@kernel
def _mark_ranges(
    values: np.ndarray, lows: np.ndarray, highs: np.ndarray, elsewhere: int, levels: np.ndarray
) -> None:
    """Give each value the last range that holds it. Without branches, this beats a search."""
    for start in range(0, len(values), 2048):
        block, marks = values[start : start + 2048], levels[start : start + 2048]
        for row in range(len(block)):
            marks[row] = elsewhere
        for level in range(len(lows)):
            low, high = lows[level], highs[level]
            for row in range(len(block)):
                marks[row] = level if (block[row] >= low) & (block[row] <= high) else marks[row]
