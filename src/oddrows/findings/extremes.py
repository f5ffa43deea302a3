"""The search for fences: of each number alone, and within each level of every other view.

A fence in a context must pass two tests. The context must hold the number in, which a test on
ranks settles whatever the distribution. And a value must lie far out in the context's own tail.
"""

import math
from dataclasses import dataclass

import numpy as np

from oddrows.findings.chance import (
    DEFAULT_FALSE_ALARM,
    allowance,
    least_strength,
    poisson_evidence,
    shared,
)
from oddrows.findings.fences import BY_SIGN, WHOLE_TABLE, Fences
from oddrows.findings.groups import (
    FIELDS,
    LEAST_ROWS,
    Groups,
    fit_groups,
    most_extremes,
    sort_by_level,
)
from oddrows.findings.records import batches, run_starts
from oddrows.findings.relations import Relation
from oddrows.findings.tails import SHAPE_PRIOR
from oddrows.findings.views import View
from oddrows.subspaces.running import Runner
from oddrows.tables.schema import Encoded

_MOST_BORROWED = 10.0
"""The most by which a column's own tail counts against a shape in one of its contexts."""
_LEAST_DATE_SCALE = 91.0
"""Days. Time moves on, so the dates of next month's export are not extreme."""
_VISITS_PER_UNIT = 200_000_000
_DEFAULT_CUT = least_strength(DEFAULT_FALSE_ALARM)


@dataclass(frozen=True, eq=False)
class _Shared:
    values: tuple[np.ndarray, ...]
    levels: np.ndarray
    sizes: np.ndarray
    banded: np.ndarray


@dataclass(frozen=True)
class _Unit:
    target: int
    relation: Relation | None
    contexts: tuple[int, ...]
    least_scale: float
    alone_allowance: float
    context_allowance: float


def search_fences(
    encoded: Encoded,
    views: tuple[View, ...],
    levels: np.ndarray,
    relations: tuple[Relation, ...],
    runner: Runner,
) -> Fences:
    columns = encoded.schema.columns
    numbers = [view.column for view in views if view.kind == "values"]
    groups = np.array([(view.counts >= LEAST_ROWS).sum() * (len(view) > 1) for view in views])
    owners = np.array([view.column for view in views])
    banded = np.array([view.kind == "bands" for view in views])
    tests = sum(int(groups[owners != target].sum()) for target in numbers)
    allowances = (allowance(2 * len(numbers)), allowance(2 * tests))
    units = []
    for target in numbers:
        # Where arithmetic ties three numbers together, any two alone look patchy.
        tied = [
            c for r in relations if len(r.columns) == 3 and target in r.columns for c in r.columns
        ]
        usable = (groups > 0) & (owners != target) & ~(banded & np.isin(owners, tied))
        contexts = [WHOLE_TABLE, *np.flatnonzero(usable).tolist()]
        scale = _LEAST_DATE_SCALE if columns[target].kind == "date" else 0.0
        for start, stop in batches(np.full(len(contexts), len(encoded)), _VISITS_PER_UNIT):
            units.append(_Unit(target, None, tuple(contexts[start:stop]), scale, *allowances))
    for target, relation in enumerate(relations, len(columns)):
        share = allowance(2 * len(relations))
        units.append(_Unit(target, relation, (WHOLE_TABLE,), relation.least_scale, share, share))
    sizes = np.array([len(view) for view in views])
    found = runner.map(
        "Numbers", _search_unit, _Shared(encoded.values, levels, sizes, banded), units
    )
    return Fences.joined([Fences.none(), *(Fences(*arrays) for arrays in found)])


def _search_unit(table: _Shared, unit: _Unit) -> tuple[np.ndarray, ...]:
    values = unit.relation.residuals(table.values) if unit.relation else table.values[unit.target]
    number = _Sorted(values, with_rows=unit.contexts != (WHOLE_TABLE,))
    if len(number.ranks) < LEAST_ROWS:
        return Fences.none().arrays()

    def groups(ranks: np.ndarray, starts: np.ndarray, context: int) -> Groups:
        alone = context == WHOLE_TABLE
        allowed = unit.alone_allowance if alone else unit.context_allowance
        settings = (alone, not alone and bool(table.banded[context]), unit.least_scale, allowed)
        return Groups(
            ranks, starts, number.distinct, number.below, *settings, allowed + _DEFAULT_CUT
        )

    whole = groups(number.ranks, np.array([0, len(number.ranks)]), WHOLE_TABLE)
    lines, handicaps = fit_groups(whole, np.tile(SHAPE_PRIOR, (2, 1)))
    found = {}
    if WHOLE_TABLE in unit.contexts:
        found = {WHOLE_TABLE: lines, BY_SIGN: _sign_fence(number, unit)}
    priors = np.minimum(handicaps, SHAPE_PRIOR + _MOST_BORROWED)
    for context in unit.contexts[bool(found) :]:
        grouped = number.grouped(table.levels[context], int(table.sizes[context]))
        found[context] = fit_groups(groups(*grouped, context), priors)[0]
    lines = np.concatenate(list(found.values()))
    if unit.relation:
        lines[:, -1] = np.minimum(lines[:, -1], unit.relation.strength)
    contexts = np.repeat(list(found), [len(each) for each in found.values()])
    wholes, reals = lines[:, :4].T.astype(np.int64), lines[:, 4:8].T
    fields = (np.full(len(lines), unit.target), contexts, *wholes, *reals, lines[:, 8:])
    return tuple(map(np.ascontiguousarray, fields))


class _Sorted:
    """One number without its missing values, sorted once for all its contexts."""

    def __init__(self, values: np.ndarray, with_rows: bool) -> None:
        present = np.isfinite(values)
        # Sorting is several times faster without NaN, and faster again without the order.
        values = np.where(present, values, np.inf)
        count = np.count_nonzero(present)
        self._rows = np.argsort(values)[:count].astype(np.int32) if with_rows else None
        ordered = np.sort(values)[:count] if self._rows is None else values[self._rows]
        self.below = run_starts(ordered)
        self.distinct = ordered[self.below[:-1]]
        self.ranks = np.repeat(np.arange(len(self.distinct), dtype=np.int32), np.diff(self.below))
        self._gathered, self._grouped = np.empty_like(self.ranks), np.empty_like(self.ranks)

    def grouped(self, levels: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The ranks level by level, until the next call, and where each level starts."""
        starts = np.zeros(size + 3, np.int64)
        sort_by_level(levels, self._rows, self.ranks, self._gathered, starts, self._grouped)
        return self._grouped, starts[: size + 1]

    def at(self, position: int) -> float:
        return float(self.distinct[self.ranks[position]])


def _sign_fence(number: _Sorted, unit: _Unit) -> np.ndarray:
    """A fence at zero, if the number keeps close enough to it for many rows to be negative.

    That many is what a normal curve through the median and the lower quartile would give.
    """
    rows, tolerance, none = len(number.ranks), unit.least_scale / 2, np.empty((0, FIELDS))
    negative = int(number.below[np.searchsorted(number.distinct, -tolerance)])
    median, quartile = number.at(rows // 2), number.at(rows // 4)
    if negative > most_extremes(rows) or (unit.least_scale and not unit.relation):
        return none
    if median <= tolerance:
        expected = rows - number.below[np.searchsorted(number.distinct, tolerance, side="right")]
    else:
        deviation = max((median - quartile) / 0.6745, 1e-9 * median)
        expected = rows * math.erfc(median / deviation / math.sqrt(2)) / 2
    seen = max(negative, 1)
    if expected < 4 * seen:
        return none
    strength = float(shared(poisson_evidence(seen, expected), seen)) - unit.alone_allowance
    ends = [number.at(position) for position in (negative, -1, seen - 1, 0)]
    curve = [tolerance, 1.0, 1.0, 1.0, 1.0, -strength, strength]
    return np.array([[0, -1, rows, negative, *ends, *curve]])
