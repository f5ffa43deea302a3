"""The search for fences: of each number alone, and within each level of every other view.

A fence in a context must pass two tests. The context must hold the number in, which a test on
ranks settles whatever the distribution. And a value must lie far out in the context's own tail.
"""

import math
from dataclasses import dataclass

import numpy as np

from oddrows.findings.chance import DEFAULT_FALSE_ALARM, allowance, least_strength
from oddrows.findings.fences import WHOLE_TABLE, Fences
from oddrows.findings.records import batches, run_starts
from oddrows.findings.relations import Relation
from oddrows.findings.tails import (
    BEND,
    MOST_POINTS,
    REACH,
    SHAPES,
    STEP,
    WEIGHT,
    fit_tail,
    gap_evidence,
)
from oddrows.findings.views import View
from oddrows.subspaces.compiling import kernel
from oddrows.subspaces.running import Runner
from oddrows.tables.schema import Encoded

LEAST_ROWS = 8
_MOST_EXTREME_VALUES = 32
_MOST_VALUES = 300
_LEAST_RANK_EVIDENCE = 6.0
_MOST_PRIOR = 5.0
_LEAST_DATE_SCALE = 91.0
"""Days. Time moves on, so the dates of next month's export are not extreme."""
_VISITS_PER_UNIT = 50_000_000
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
    tests = sum(int(groups[owners != target].sum()) for target in numbers)
    allowances = (allowance(2 * len(numbers)), allowance(2 * tests))
    units = []
    for target in numbers:
        contexts = [WHOLE_TABLE, *np.flatnonzero((groups > 0) & (owners != target)).tolist()]
        scale = _LEAST_DATE_SCALE if columns[target].kind == "date" else 0.0
        for start, stop in batches(np.full(len(contexts), len(encoded)), 4 * _VISITS_PER_UNIT):
            units.append(_Unit(target, None, tuple(contexts[start:stop]), scale, *allowances))
    for target, relation in enumerate(relations, len(columns)):
        share = allowance(2 * len(relations))
        units.append(_Unit(target, relation, (WHOLE_TABLE,), relation.least_scale, share, share))
    sizes = np.array([len(view) for view in views])
    shared = _Shared(encoded.values, levels, sizes, np.array([v.kind == "bands" for v in views]))
    found = runner.map("Numbers", _search_unit, shared, units)
    return Fences.joined([Fences.none(), *(Fences(*arrays) for arrays in found)])


def _search_unit(shared: _Shared, unit: _Unit) -> tuple[np.ndarray, ...]:
    values = unit.relation.residuals(shared.values) if unit.relation else shared.values[unit.target]
    present = np.flatnonzero(np.isfinite(values))
    if len(present) < LEAST_ROWS:
        return Fences.none().arrays()
    search = _Search(values[present], present, unit)
    # The whole column is fitted in every unit, because its shape is the prior of each context's.
    parts = [search.alone()][: unit.contexts[0] == WHOLE_TABLE]
    for context in unit.contexts[len(parts) :]:
        size, banded = int(shared.sizes[context]), bool(shared.banded[context])
        parts.append(search.given(context, shared.levels[context], size, banded))
    wholes, reals = map(np.concatenate, zip(*parts, strict=True))
    if unit.relation:
        reals[:, -1] = unit.relation.strength
    fields = [np.full(len(wholes), unit.target), *wholes.T, *reals.T[:4], reals[:, 4:]]
    return tuple(np.ascontiguousarray(field) for field in fields)


class _Search:
    """One number, sorted once for all its contexts."""

    def __init__(self, values: np.ndarray, rows: np.ndarray, unit: _Unit) -> None:
        order = np.argsort(values) if unit.contexts != (WHOLE_TABLE,) else None
        ordered = np.sort(values) if order is None else values[order]
        self.rows = rows.astype(np.int32) if order is None else rows[order].astype(np.int32)
        self.unit, self.below = unit, run_starts(ordered)
        self.distinct = ordered[self.below[:-1]]
        self.ranks = np.repeat(np.arange(len(self.distinct), dtype=np.int32), np.diff(self.below))
        self.grouped, self.levels = np.empty_like(self.ranks), np.empty_like(self.ranks)
        self.priors = np.zeros((2, len(SHAPES)))
        self.scratch = np.empty((5, MOST_POINTS)), np.empty((2, _MOST_VALUES))

    def alone(self) -> tuple[np.ndarray, np.ndarray]:
        starts = np.array([0, len(self.ranks)])
        return self._fences(WHOLE_TABLE, self.ranks, starts, False, self.unit.alone_allowance)

    def given(
        self, context: int, levels: np.ndarray, size: int, banded: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        starts = np.zeros(size + 3, np.int64)
        _group(levels, self.rows, self.ranks, self.levels, starts, self.grouped)
        return self._fences(
            context, self.grouped, starts[: size + 1], banded, self.unit.context_allowance
        )

    def _fences(
        self, context: int, ranks: np.ndarray, starts: np.ndarray, banded: bool, allowed: float
    ) -> tuple[np.ndarray, np.ndarray]:
        wholes, reals = np.empty((2 * len(starts), 5), np.int64), np.empty((2 * len(starts), 11))
        arrays = (ranks, starts, self.distinct, self.below, self.priors, *self.scratch)
        count = _fit_groups(context, banded, self.unit.least_scale, allowed, *arrays, wholes, reals)
        return wholes[:count].copy(), reals[:count].copy()


@kernel
def _group(
    levels: np.ndarray,
    rows: np.ndarray,
    ranks: np.ndarray,
    gathered: np.ndarray,
    starts: np.ndarray,
    grouped: np.ndarray,
) -> None:
    """A counting sort of ``ranks`` by level, which keeps each level's ranks in order."""
    for index in range(len(rows)):
        gathered[index] = levels[np.uint32(rows[index])]
    for index in range(len(rows)):
        starts[np.uint32(gathered[index] + 2)] += 1
    for level in range(1, len(starts)):
        starts[level] += starts[level - 1]
    for index in range(len(rows)):
        level = np.uint32(gathered[index] + 1)
        grouped[np.uint64(starts[level])] = ranks[index]
        starts[level] += 1


@kernel
def _most_extremes(rows: int) -> int:
    """More rows than this past a gap are a second mode, not outliers."""
    return min(int(math.sqrt(rows) / 2) + 1, rows // 8)


@kernel
def _fit_groups(
    context: int,
    banded: bool,
    least_scale: float,
    allowed: float,
    ranks: np.ndarray,
    starts: np.ndarray,
    distinct: np.ndarray,
    below: np.ndarray,
    priors: np.ndarray,
    scratch: np.ndarray,
    tail: np.ndarray,
    wholes: np.ndarray,
    reals: np.ndarray,
) -> int:
    """Write the fields of ``Fences`` for both sides of each group; returns how many."""
    count, alone, fit = 0, context == WHOLE_TABLE, scratch[4]
    for place in range(2 * (len(starts) - 1)):
        level, side = place // 2, 2 * (place % 2) - 1
        rows = starts[level + 1] - starts[level]
        if rows < LEAST_ROWS:
            continue
        outermost = starts[level + 1] - 1 if side > 0 else starts[level]
        most = _most_extremes(rows)
        core = ranks[outermost - side * most]
        flat = not alone and core == ranks[outermost - side * (rows - 1 - most)]
        if not alone and _rank_evidence(below, core, side, flat, rows, 0) < _LEAST_RANK_EVIDENCE:
            continue

        # Tail values are signed, so that outwards is always up.
        size = taken = 0
        while taken < rows and size < _MOST_VALUES:
            rank, first = ranks[outermost - side * taken], taken
            while taken < rows and ranks[outermost - side * taken] == rank:
                taken += 1
            tail[0, size], tail[1, size] = side * distinct[rank], taken - first
            size += 1
        values, counts = tail[0, :size], tail[1, :size]
        median = side * distinct[ranks[outermost - side * (rows // 2)]]
        above = rows // 2
        while above and side * distinct[ranks[outermost - side * (above - 1)]] == median:
            above -= 1
        # A value that the next band has as a matter of course is not odd at this band's edge.
        nearby = -math.inf
        for other in range(max(level - 1, 0), min(level + 2, len(starts) - 1) * banded):
            others = starts[other + 1] - starts[other]
            if other != level and others:
                end = starts[other + 1] - 1 if side > 0 else starts[other]
                nearby = max(nearby, side * distinct[ranks[end - side * _most_extremes(others)]])

        # From the innermost possible anchor outwards, stop at the first clear gap.
        anchor = beyond = 0
        while anchor < min(size - 1, _MOST_EXTREME_VALUES) and beyond + counts[anchor] <= most:
            beyond += int(counts[anchor])
            anchor += 1
        best, bar = 0.0, allowed + _DEFAULT_CUT
        reals[count, 5] = math.inf
        while anchor >= 0 and best < bar and not (anchor == 0 and best > 0):
            start, handicap = max(values[anchor], nearby), 2 * math.log(beyond + 1)
            # No tail is taken to be lighter than a normal one that reaches the anchor.
            scale = max((values[anchor] - median) / (2 * math.log(rows)), least_scale)
            gap = values[anchor - 1] - start if anchor else 0.0
            if anchor == 0 or gap > 2 * scale or flat:
                prior, goal = priors[place % 2], bar + handicap
                fit_tail(
                    values, counts, anchor, median, above, beyond, scale, goal, prior, scratch, fit
                )
                if flat and values[anchor] == median:
                    fit[REACH] = max(1e-9 * abs(median), least_scale * goal, 1e-300)
                    fit[BEND], fit[WEIGHT] = 1 / fit[REACH], rows
                    start += fit[REACH] * (least_scale == 0)
                gap = max(gap - fit[STEP], 0.0)
                evidence = gap_evidence(gap, fit[REACH], fit[BEND], fit[WEIGHT], goal) - handicap
                if anchor == 0 or evidence > max(best, 1.0):
                    best, cap = evidence, math.inf
                    if not alone:
                        rank = ranks[outermost - side * beyond]
                        cap = _rank_evidence(below, rank, side, flat and rank == core, rows, beyond)
                    facts = (context, level, side, rows, beyond)
                    for fact in range(5):
                        wholes[count, fact] = facts[fact]
                    numbers = (
                        side * values[anchor],
                        distinct[ranks[outermost - side * (rows - 1)]],
                        side * values[max(anchor - 1, 0)],
                        side * values[0],
                        start + fit[STEP],
                        fit[REACH],
                        fit[BEND],
                        fit[WEIGHT],
                        goal,
                        handicap + allowed,
                        cap - allowed,
                    )
                    for number in range(11):
                        reals[count, number] = numbers[number]
                    for shape in range(len(SHAPES) * alone):
                        scratch[4, 8 + shape] = min(scratch[2, shape], _MOST_PRIOR)
            anchor -= 1
            beyond -= int(counts[anchor])
        for shape in range(len(SHAPES) * alone):
            priors[place % 2, shape] = scratch[4, 8 + shape]
        count += reals[count, 5] < math.inf and reals[count, 10] + allowed > _LEAST_RANK_EVIDENCE
    return count


@kernel
def _rank_evidence(
    below: np.ndarray, rank: int, side: int, flat: bool, rows: int, beyond: int
) -> float:
    """Evidence per outlier against all but ``beyond`` of a group's rows staying within a rank."""
    inside = below[rank + 1] if side > 0 else below[-1] - below[rank]
    if flat:
        inside = below[rank + 1] - below[rank]
    outliers = max(beyond, 1)
    ways = outliers * (1 + math.log(rows / outliers))
    evidence = (rows - beyond - flat) * math.log(below[-1] / inside) - ways
    return evidence / (outliers * math.sqrt(outliers))
