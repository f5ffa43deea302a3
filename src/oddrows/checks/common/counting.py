"""Pictures that count rows by the levels of the search, so that they agree with its sentences."""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from oddrows.checks.common.conditions import any_other
from oddrows.checks.common.levels import ANY_OTHER, UNREADABLE, Grouping, levels_of
from oddrows.checks.common.wording import MISSING
from oddrows.checks.pictures import Counts, CrossTable
from oddrows.checks.protocol import Profiled
from oddrows.profile.display import format_value

# As many as fit beside a finding's rows on a page.
_ROWS, _COLUMNS, _BARS = 5, 4, 4
_OTHER = "(other)"


class _Groups(NamedTuple):
    """Some rows, put into a few named groups."""

    of_row: np.ndarray
    labels: list[str]


@dataclass(frozen=True, eq=False)
class Counter:
    """Draws round one ``row``. Columns are given as positions in ``groupings``."""

    rows: Profiled
    groupings: tuple[Grouping, ...]
    row: int

    def cross_table(self, odd: int, others: list[int]) -> CrossTable:
        levels, row = levels_of(self.rows, self.groupings), self.row
        agreeing = [levels[at] == levels[at, row] for at in others]
        across = self._commonest(odd, np.logical_and.reduce(agreeing), _COLUMNS)
        if len(others) == 1:
            down = self._commonest(others[0], levels[odd] == levels[odd, row], _ROWS)
        else:
            first, second = (self._label(at, levels[at, row]) for at in others)
            labels = [", ".join(pair) for pair in product((first, _OTHER), (second, _OTHER))]
            down = _Groups(3 - 2 * agreeing[0].view(np.int8) - agreeing[1], labels)
        shape = len(down.labels), len(across.labels)
        counts = np.bincount(down.of_row * shape[1] + across.of_row, minlength=math.prod(shape))
        return CrossTable(
            f"{'Rows' if self.rows.fitted else 'New rows'} with each combination",
            ", ".join(map(self._name, others)),
            self._name(odd),
            tuple(down.labels),
            tuple(across.labels),
            counts.reshape(shape),
        )

    def bars(self, odd: int) -> Counts:
        """A column's commonest values in the fitted table, and the row's own."""
        grouping, levels = self.groupings[odd], levels_of(self.rows, self.groupings)[odd]
        counts = np.append(grouping.counts, 0)
        group = self.rows.counted(int(counts.sum()))
        own = int(levels[self.row])
        own_count, counts[own] = int(counts[own]), 0
        chosen, rest = _strongest(counts, _BARS)
        labels = (*(self._label(odd, at) for at in chosen), *rest, self._label(odd, own))
        sizes = counts[chosen].tolist() + [int(counts.sum() - counts[chosen].sum())] * len(rest)
        return Counts(f"{self._name(odd)} in {group}", labels, (*sizes, own_count), (len(sizes),))

    def _commonest(self, at: int, telling: np.ndarray, most: int) -> _Groups:
        """The row's own level, then the commonest in the ``telling`` rows, then in all rows."""
        levels = levels_of(self.rows, self.groupings)[at]
        overall = np.bincount(levels)
        weights = np.bincount(levels[telling], minlength=len(overall)) + overall / (len(levels) + 1)
        weights[levels[self.row]] = np.inf
        chosen, rest = _strongest(weights, most)
        groups = np.full(len(overall), len(chosen), np.int8)
        groups[chosen] = np.arange(len(chosen))
        return _Groups(groups[levels], [self._label(at, level) for level in chosen] + rest)

    def _name(self, at: int) -> str:
        return self.rows.encoded.schema.columns[self.groupings[at].column].name

    def _label(self, at: int, level: int) -> str:
        """What the rows at a level hold. Values that the fitted table lacked share one level."""
        grouping = self.groupings[at]
        column = self.rows.encoded.schema.columns[grouping.column]
        if level == len(grouping):
            there = np.flatnonzero(levels_of(self.rows, self.groupings)[at] == level)
            if there.tolist() != [self.row]:
                return "(new values)"
            return self.rows.table.text(column.name, there)[0] or MISSING
        key = float(grouping.keys[level])
        if column.kind == "category":
            return column.labels[int(key)] or MISSING
        if key == ANY_OTHER:
            return f"({any_other(column, grouping)})"
        return "(unreadable)" if key == UNREADABLE else format_value(column, key) or MISSING


def _strongest(weights: np.ndarray, most: int) -> tuple[np.ndarray, list[str]]:
    """At most ``most`` groups: the levels of most weight, and a label for the rest if any."""
    present = np.flatnonzero(weights)
    order = present[np.argsort(-weights[present], kind="stable")]
    if len(order) <= most:
        return order, []
    return order[: most - 1], [f"({len(order) - most + 1:,} others)"]
