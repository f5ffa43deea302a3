"""Pictures of categories: a heat map for a combination, and bars for a rare value."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from oddrows.findings.finding import Finding
from oddrows.findings.outcome import Outcome
from oddrows.findings.phrases import MISSING, any_other, counted, with_context
from oddrows.findings.views import ANY_OTHER, UNREADABLE, level_matrix
from oddrows.report.excerpts import counted_rows
from oddrows.report.wording import Piece, compared
from oddrows.subspaces.running import Runner
from oddrows.tables.display import format_value

_ROWS = 5
_COLUMNS = 4
_BARS = 5
_SHADES = 5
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
            labels = [f"{first}, {second}", f"{first}, other", f"other, {second}", "other, other"]
            down = _Groups(3 - 2 * agreeing[0].view(np.int8) - agreeing[1], labels)
        shape = len(down.labels), len(across.labels)
        counts = np.bincount(down.of_row * shape[1] + across.of_row, minlength=math.prod(shape))
        shades = np.ceil(_SHADES * np.sqrt(counts / counts.max())).astype(int)
        cells = [Count(int(counts[at]), int(shades[at]), at == 0) for at in range(len(counts))]
        names = [self.outcome.encoded.schema.columns[at].name for at in (finding.odd, *others)]
        return HeatMap(
            f"How the {counted_rows(self.outcome, len(odd))} divide",
            ", ".join(names[1:]),
            names[0],
            tuple(down.labels),
            tuple(across.labels),
            tuple(tuple(cells[at : at + shape[1]]) for at in range(0, len(cells), shape[1])),
        )

    def bars(self, finding: Finding, usual: str) -> Bars:
        """The odd column's values in the finding's context, or else in the fitted table."""
        outcome, row, levels = self.outcome, int(finding.rows[0]), self.levels(finding.odd)
        view, own = outcome.patterns.own_views[finding.odd], int(levels[row])
        column = outcome.encoded.schema.columns[finding.odd]
        if finding.context:
            values = outcome.encoded.values
            similar = np.all([each.holds(values[each.column]) for each in finding.context], axis=0)
            counts = np.bincount(levels[similar], minlength=len(view) + 1)
            group = f"{counted_rows(outcome, int(similar.sum()))}{with_context(finding.context)}"
        else:
            counts = np.append(view.counts, 0)
            group = counted(outcome.patterns.rows, "row" if outcome.fitted else "fitted row")
        odd_text = self._label(finding.odd, own, row)
        odd = Bar(compared(odd_text, usual), int(counts[own]), is_odd=True)
        if column.kind != "category" and not finding.context:
            found = [
                Bar((Piece(f"(a {column.kind})"),), int(view.counts[_readable(view.keys)].sum()))
            ]
            chosen = np.flatnonzero(~_readable(view.keys))
        else:
            found, chosen = [], _strongest(counts, _BARS + 1)
            meant = np.flatnonzero(finding.usual.holds(view.keys))[:1] if finding.usual else []
            chosen = np.array([*dict.fromkeys([*meant, *chosen])], dtype=np.intp)
        chosen = chosen[(chosen != own) & (counts[chosen] > 0)][: _BARS - 1]
        found += [Bar(compared(self._label(finding.odd, at), ""), int(counts[at])) for at in chosen]
        found.sort(key=lambda bar: -bar.rows)
        if rest := int(counts.sum()) - odd.rows - sum(bar.rows for bar in found):
            found.append(Bar((Piece("(other values)"),), rest))
        return Bars(f"{column.name} in the {group}", (*found, odd))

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
        present = int(np.count_nonzero(overall))
        chosen = _strongest(weights, present if present <= most else most - 1)
        groups = np.full(len(overall), len(chosen), np.int8)
        groups[chosen] = np.arange(len(chosen))
        labels = [self._label(column, at, row if at == levels[row] else None) for at in chosen]
        rest = [f"({present - len(chosen):,} others)"] * (present > len(chosen))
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


def _readable(keys: np.ndarray) -> np.ndarray:
    return keys > UNREADABLE


def _strongest(weights: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-weights, kind="stable")[:count]
