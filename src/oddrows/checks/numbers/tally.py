"""Number and date columns as the checks on numbers read them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from oddrows.checks.common.text_columns import typed
from oddrows.checks.protocol import Profiled
from oddrows.compute.records import run_starts
from oddrows.compute.threads import map_columns
from oddrows.profile import names
from oddrows.profile.schema import Column

_MOST_DECIMALS = 7
_STEP_SHARES = np.linspace(0.005, 0.995, 100)
_CODE, _QUANTITY = names.CODE | {"cd"}, names.COUNT | {"of", "per"}


@dataclass(frozen=True, eq=False)
class Tally:
    """Different values in ascending order, and the rows that have each."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        ordered = np.sort(values)
        ordered = ordered[: np.searchsorted(ordered, np.nan)]
        starts = run_starts(ordered)
        # Adding zero turns -0 into 0, whichever of them came first.
        return cls(ordered[starts[:-1]] + 0.0, np.diff(starts).astype(np.int32))

    @cached_property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def depths(self) -> np.ndarray:
        """How many rows have each value or a lower one."""
        return self.counts.cumsum()

    def below(self, value: float) -> int:
        return int(self.counts[: self.values.searchsorted(value)].sum())

    def has(self, values: np.ndarray) -> np.ndarray:
        return self.values.take(np.searchsorted(self.values, values), mode="clip") == values

    def between(self, low: float, high: float) -> Self:
        part = slice(self.values.searchsorted(low), self.values.searchsorted(high, "right"))
        if part.stop - part.start == len(self.values):
            return self
        return type(self)(self.values[part], self.counts[part])

    def without(self, values: np.ndarray) -> Self:
        if not len(values):
            return self
        kept = ~np.isin(self.values, values)
        return type(self)(self.values[kept], self.counts[kept])

    def quantiles(self, *shares: float) -> np.ndarray:
        return self.values[self.depths.searchsorted(np.multiply(shares, self.rows))]

    @property
    def step(self) -> float:
        """The power of ten to which most values are rounded; 0 if they have all their digits."""
        return min(self._coarsest_step, 1.0)

    @property
    def is_round(self) -> bool:
        """Whether most values end in 0, as sums that people choose do."""
        return self._coarsest_step > 1

    @cached_property
    def _coarsest_step(self) -> float:
        if not self.rows:
            return 0.0
        some = self.values[self.depths.searchsorted(_STEP_SHARES * self.rows)]
        steps = 10.0 ** -np.arange(-1, _MOST_DECIMALS + 1)
        some = some[some != 0] if some.any() else some
        enough = are_multiples(some, steps[:, None]).sum(axis=1) >= 0.6 * len(some)
        return float(steps[enough.argmax()]) if enough.any() else 0.0


def are_multiples(values: np.ndarray, step: np.ndarray | float) -> np.ndarray:
    steps = values / step
    return np.abs(steps - np.round(steps)) <= 1e-13 * np.abs(steps)


def quartiles(values: np.ndarray, levels: np.ndarray) -> list[np.ndarray]:
    """The three quartiles of each level that occurs, in the levels' order."""
    order = np.lexsort((values, levels))
    starts = run_starts(levels[order])
    last = np.diff(starts) - 1
    return [values[order[starts[:-1] + at]] for at in (last // 4, last // 2, last - last // 4)]


def measures(rows: Profiled, *kinds: str) -> list[str]:
    """The names of the columns of these kinds, sorted so that their order changes nothing."""
    return sorted(column.name for column in rows.encoded.schema.columns if column.kind in kinds)


def is_code(name: str, step: float) -> bool:
    """Whether whole numbers are labels by their column's name, so that size proves no error."""
    # A name that starts with "number" or "no" is that of a count.
    words = set(names.words_of(name)[1:]) or set(names.words_of(name))
    return step == 1 and not words.isdisjoint(_CODE) and not names.mentions(name, _QUANTITY)


def column_of(rows: Profiled, name: str) -> Column:
    return typed(rows)[name][0]


def values_of(rows: Profiled, name: str) -> np.ndarray:
    return typed(rows)[name][1]


def tally_of(rows: Profiled, name: str) -> Tally:
    def all_tallies() -> dict[str, Tally]:
        numbers = measures(rows, "number", "date")
        columns = [values_of(rows, each) for each in numbers]
        return dict(zip(numbers, map_columns("Numbers", Tally.of, columns, len(rows)), strict=True))

    return rows.once("tallies", all_tallies)[name]


def wrong_rows(rows: Profiled, name: str) -> np.ndarray:
    """Those whose cell an earlier check holds to be wrong."""
    parts = [each.rows for each in rows.likely_errors(name)]
    return np.unique(np.concatenate(parts)) if parts else np.empty(0, np.int64)


def trusted(rows: Profiled, name: str) -> np.ndarray:
    """A column's values, missing where an earlier check holds them to be wrong."""
    values = values_of(rows, name)
    if len(wrong := wrong_rows(rows, name)):
        values = values.copy()
        values[wrong] = np.nan
    return values
