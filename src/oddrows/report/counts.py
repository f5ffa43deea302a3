"""Pictures of categories: a heat map for a combination, and bars for a rare value."""

import math
from dataclasses import dataclass, field
from itertools import product
from operator import attrgetter
from typing import ClassVar, NamedTuple

import numpy as np

from oddrows.compute.running import Runner
from oddrows.findings.finding import Finding
from oddrows.findings.outcome import Outcome
from oddrows.findings.phrases import MISSING, any_other, with_context
from oddrows.findings.views import ANY_OTHER, UNREADABLE, level_matrix
from oddrows.profile.display import format_value
from oddrows.report.excerpts import counted_rows
from oddrows.report.wording import Piece, compared
from oddrows.tables.wording import counted

_ROWS = 5
_COLUMNS = 4
_BARS = 4
_SHADES = 5
_OTHER = "(other)"
_UNREADABLE = "(unreadable)"


class Count(NamedTuple):
    rows: int
    shade: int
    is_odd: bool


@dataclass(frozen=True)
class HeatMap:
    """The finding's own cell is the first of the first row."""

    form: ClassVar[str] = "heat map"
    caption: str
    down: str
    across: str
    row_labels: tuple[str, ...]
    column_labels: tuple[str, ...]
    counts: tuple[tuple[Count, ...], ...]


class Bar(NamedTuple):
    label: tuple[Piece, ...]
    rows: int
    is_odd: bool = False


@dataclass(frozen=True)
class Bars:
    form: ClassVar[str] = "bars"
    caption: str
    bars: tuple[Bar, ...]


class _Groups(NamedTuple):
    """Some rows, put into a few named groups."""

    of_row: np.ndarray
    labels: list[str]


@dataclass(frozen=True, eq=False)
class Counter:
    """Counts rows by the same levels as the search did, so pictures agree with sentences."""

    outcome: Outcome
    _levels: dict[int, np.ndarray] = field(default_factory=dict)

    def heat_map(self, finding: Finding) -> HeatMap:
        row, odd = int(finding.rows[0]), self.levels(finding.odd)
        others = [column for column in finding.columns if column != finding.odd]
        agreeing = [self.levels(column) == self.levels(column)[row] for column in others]
        in_context = np.logical_and.reduce(agreeing)
        across = self._commonest(finding.odd, row, in_context, _COLUMNS)
        if len(others) == 1:
            down = self._commonest(others[0], row, odd == odd[row], _ROWS)
        else:
            first, second = (self._label(at, self.levels(at)[row], row) for at in others)
            labels = [", ".join(pair) for pair in product((first, _OTHER), (second, _OTHER))]
            down = _Groups(3 - 2 * agreeing[0].view(np.int8) - agreeing[1], labels)
        shape = len(down.labels), len(across.labels)
        counts = np.bincount(down.of_row * shape[1] + across.of_row, minlength=math.prod(shape))
        shades = np.ceil(_SHADES * np.sqrt(counts / counts.max())).astype(int)
        cells = [Count(int(counts[at]), int(shades[at]), at == 0) for at in range(len(counts))]
        names = [self.outcome.encoded.schema.columns[at].name for at in (finding.odd, *others)]
        return HeatMap(
            f"{'Rows' if self.outcome.fitted else 'New rows'} with each combination",
            ", ".join(names[1:]),
            names[0],
            tuple(down.labels),
            tuple(across.labels),
            tuple(tuple(cells[at : at + shape[1]]) for at in range(0, len(cells), shape[1])),
        )

    def bars(self, finding: Finding, usual: str) -> Bars:
        """The odd column's values in the finding's context, or else in the fitted table."""
        column, row = finding.odd, int(finding.rows[0])
        (counts, group), own = self._context_counts(finding), int(self.levels(column)[row])
        odd = Bar(compared(self._label(column, own, row), usual), int(counts[own]), is_odd=True)
        counts[own] = 0
        keys = self.outcome.patterns.own_views[column].keys
        name, kind = attrgetter("name", "kind")(self.outcome.encoded.schema.columns[column])
        found = []
        has_one_usual = finding.usual and finding.usual.low == finding.usual.high
        if kind != "category" and not (finding.context or has_one_usual):
            readable = np.flatnonzero(keys > UNREADABLE)
            label = f"(other {kind}s)" if own in readable else f"(a {kind})"
            found.append(Bar((Piece(label),), int(counts[readable].sum())))
            counts[readable] = 0
        weights = counts * 1.0
        if finding.usual:
            weights[:-1] += counts.max() * (finding.usual.holds(keys) & (counts[:-1] > 0))
        chosen, rest = _strongest(weights, _BARS)
        found += [Bar(compared(self._label(column, at), ""), int(counts[at])) for at in chosen]
        found.sort(key=lambda bar: -bar.rows)
        found += [Bar((Piece(label),), int(counts.sum() - counts[chosen].sum())) for label in rest]
        return Bars(f"{name} in {group}", (*found, odd))

    def _context_counts(self, finding: Finding) -> tuple[np.ndarray, str]:
        """The rows at each of the odd column's levels and at none, and which rows those are."""
        outcome, values = self.outcome, self.outcome.encoded.values
        view = outcome.patterns.own_views[finding.odd]
        if not finding.context:
            noun = "row" if outcome.fitted else "fitted row"
            return np.append(view.counts, 0), counted(outcome.patterns.rows, noun)
        similar = np.all([each.holds(values[each.column]) for each in finding.context], axis=0)
        group = f"{counted_rows(outcome, int(similar.sum()))}{with_context(finding.context)}"
        return np.bincount(self.levels(finding.odd)[similar], minlength=len(view) + 1), group

    def levels(self, column: int) -> np.ndarray:
        if column not in self._levels:
            view = self.outcome.patterns.own_views[column]
            levels = level_matrix((view,), self.outcome.encoded, Runner(1))[0]
            self._levels[column] = levels.astype(np.min_scalar_type(len(view)))
        return self._levels[column]

    def _commonest(self, column: int, row: int, telling: np.ndarray, most: int) -> _Groups:
        """The row's own level, then the commonest in the ``telling`` rows, then in all rows."""
        levels = self.levels(column)
        overall = np.bincount(levels)
        weights = np.bincount(levels[telling], minlength=len(overall)) + overall / (len(levels) + 1)
        weights[levels[row]] = np.inf
        chosen, rest = _strongest(weights, most)
        groups = np.full(len(overall), len(chosen), np.int8)
        groups[chosen] = np.arange(len(chosen))
        labels = [self._label(column, at, row if at == levels[row] else None) for at in chosen]
        return _Groups(groups[levels], labels + rest)

    def _label(self, position: int, level: int, row: int | None = None) -> str:
        """What the rows at a level hold. Values that the fitted table lacked share one level."""
        view = self.outcome.patterns.own_views[position]
        column = self.outcome.encoded.schema.columns[position]
        if level == len(view):
            alone = row is not None and np.count_nonzero(self.levels(position) == level) == 1
            text = self.outcome.describer.cell_text(position, row or 0) if alone else "(new values)"
            return text or MISSING
        key = float(view.keys[level])
        if column.kind == "category":
            return column.labels[int(key)] or MISSING
        if key == ANY_OTHER:
            return f"({any_other(column, view)})"
        return _UNREADABLE if key == UNREADABLE else format_value(column, key) or MISSING


def _strongest(weights: np.ndarray, most: int) -> tuple[np.ndarray, list[str]]:
    """At most ``most`` groups: the levels of most weight, and a label for the rest if any."""
    present = np.flatnonzero(weights)
    order = present[np.argsort(-weights[present], kind="stable")]
    if len(order) <= most:
        return order, []
    return order[: most - 1], [f"({len(order) - most + 1:,} others)"]
