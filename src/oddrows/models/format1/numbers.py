"""Format 1's fences and relations, as ranges that flag from the same values on."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddrows.checks.numbers.arithmetic import Arithmetic
from oddrows.checks.numbers.constants import Constants
from oddrows.checks.numbers.equations import Equation
from oddrows.checks.numbers.extremes import Extremes
from oddrows.checks.numbers.formulas import Formula
from oddrows.checks.numbers.grouped import Grouped, Levels
from oddrows.checks.numbers.groups import Groups
from oddrows.checks.numbers.limits import Limits
from oddrows.checks.numbers.placeholders import Placeholder, Placeholders
from oddrows.checks.numbers.ranges import Range
from oddrows.checks.numbers.related import Related
from oddrows.checks.numbers.slips import NO_SLIPS
from oddrows.checks.numbers.spikes import Spike, may_be_placeholders
from oddrows.checks.numbers.tails import Tail, power_law
from oddrows.checks.registry import CHECKS
from oddrows.checks.unreadable import Readable, Unreadable
from oddrows.compute.records import Records
from oddrows.models.trees import flatten, with_arrays

_BY_SIGN = -2
_PLACEHOLDER_SHARE = 0.25
_KNOWN_WELL = 1e9
"""Rows behind a tail, which make its evidence a straight line in the log of the distance."""


@dataclass(frozen=True, eq=False)
class _Fences(Records):
    target: np.ndarray
    """A column's position; past the last column, a relation's."""
    context: np.ndarray
    """A view, or below 0 the whole table."""
    level: np.ndarray
    side: np.ndarray
    rows: np.ndarray
    beyond: np.ndarray
    anchor: np.ndarray
    opposite: np.ndarray
    nearest: np.ndarray
    farthest: np.ndarray
    curve: np.ndarray

    def as_range(self, false_alarm: float, tests: int) -> Range:
        """Of the up to three fences of one group."""
        strength = -math.log(false_alarm)
        cut = strength + math.log(sum(check.families for check in CHECKS) * tests)
        ends = {-int(self.side[0]): float(self.opposite[0])}
        tails, floor, floor_evidence, beyond = [], 0.0, 0.0, {-1: 0, 1: 0}
        for at, side in enumerate(self.side.tolist()):
            start, reach, bend, weight, bar, less, most = self.curve[at].tolist()
            beyond[side] = max(beyond[side], int(self.beyond[at]))
            ends[side] = float(self.anchor[at])
            if self.context[at] == _BY_SIGN:
                floor, floor_evidence = -start, max(most - strength + cut, 0)
            elif most >= strength:
                share = math.expm1(min((strength + less) / weight, 600)) / math.expm1(bar / weight)
                gap = math.expm1(min(share * math.log1p(bend * reach), 300)) / bend
                tails.append(
                    _tail(side, ends[side], start, max(gap, 1e-12 * abs(start), 1e-100), cut)
                )
        rows, (low, high) = int(self.rows[0]), sorted(ends.values())
        middle = (low / 2 + high / 2, (high - low) / 6, False)
        inside = rows - sum(beyond.values())
        return Range(rows, inside, low, high, *middle, tuple(tails), floor, floor_evidence)


def number_checks(patterns: dict[str, Any], names: list[str], false_alarm: float) -> dict[str, Any]:
    fences, views = _Fences(**patterns["fences"]), patterns["views"]
    numbers = {names[view["column"]]: view for view in views if view["kind"] == "values"}
    alone = fences.take(fences.context < 0)
    targets = np.unique(alone.target[alone.target < len(names)]).tolist()
    ranges = {
        names[at]: alone.take(alone.target == at).as_range(false_alarm, 2 * len(targets))
        for at in targets
    }
    kinds = {column["name"]: column["kind"] for column in patterns["schema"]["columns"]}
    placeholders = [
        each
        for name, view in numbers.items()
        for each in _placeholders(name, kinds[name], view, ranges.get(name))
    ]
    checks = [
        Unreadable({name: _readable(view) for name, view in numbers.items()}),
        Placeholders(tuple(numbers), tuple(placeholders)),
        _arithmetic(patterns["relations"], alone, names, false_alarm),
        Related(()),
        Constants({}),
        Extremes({name: Limits(each, shares=NO_SLIPS) for name, each in ranges.items()}, {}),
        _groups(fences.take(fences.context >= 0), patterns, names, false_alarm),
    ]
    arrays: list[np.ndarray] = []
    return {each.name: with_arrays(flatten(each, arrays), arrays.__getitem__) for each in checks}


def _tail(side: int, edge: float, start: float, gap: float, cut: float) -> Tail:
    """One whose evidence reaches the cut at the end of the gap, twice as far out as its start."""
    index = math.log(2) / cut
    return power_law(side, False, edge, start - gap, gap, _KNOWN_WELL, index)


def _readable(view: dict[str, Any]) -> Readable:
    keys, counts = view["keys"], view["counts"]
    return Readable(int(counts[keys > -np.inf].sum()), int(counts[keys == -np.inf].sum()))


def _placeholders(
    name: str, kind: str, view: dict[str, Any], usual: Range | None
) -> list[Placeholder]:
    """They have levels of their own, and the fences were fitted without them."""
    keys, counts = view["keys"], view["counts"]
    rows = int(counts[keys > -np.inf].sum())
    found = may_be_placeholders(keys, kind) & (counts < _PLACEHOLDER_SHARE * rows) & (counts > 3)
    if not usual:
        return []
    found &= ((keys < usual.low) | (keys > usual.high)) & (usual.rows < rows)
    spikes = zip(keys[found].tolist(), counts[found].tolist(), strict=True)
    return [
        Placeholder(name, Spike(value, count, 100.0, 0.9), usual.rows, usual.low, usual.high)
        for value, count in spikes
    ]


def _arithmetic(
    relations: list[dict[str, Any]], alone: _Fences, names: list[str], false_alarm: float
) -> Arithmetic:
    fenced, equations = np.unique(alone.target[alone.target >= len(names)]).tolist(), []
    for target in fenced:
        old = relations[target - len(names)]
        usual = alone.take(alone.target == target).as_range(false_alarm, 2 * len(fenced))
        columns = tuple(names[at] for at in old["columns"])
        formula = Formula(columns, tuple(old["weights"]), old["logs"], 0.0, (0.0,) * len(columns))
        equations.append(Equation(formula, usual.rows, usual.inside, usual))
    return Arithmetic(tuple(equations))


def _groups(
    fences: _Fences, patterns: dict[str, Any], names: list[str], false_alarm: float
) -> Groups:
    grouped = []
    for target, context in np.unique([fences.target, fences.context], axis=1).T.tolist():
        own = fences.take((fences.target == target) & (fences.context == context))
        view = patterns["views"][context]
        labels = patterns["schema"]["columns"][view["column"]]["labels"]
        edges, old_levels = _lines(view, len(labels))
        fenced = np.unique(own.level).tolist()
        ranges = [own.take(own.level == level).as_range(false_alarm, 1) for level in fenced]
        places = {level: at for at, level in enumerate(fenced, 1)}
        which = np.array([places.get(level, -1) for level in old_levels])
        facts = [(-np.inf, np.inf, 0, 0), *((r.low, r.high, r.rows, r.inside) for r in ranges)]
        lows, highs, rows, inside = np.array(facts)[np.maximum(which, 0)].T
        counts = rows.astype(np.int64), inside.astype(np.int64)
        levels = Levels(which, np.full(len(which), np.nan), lows, highs, *counts, lows, highs)
        limits = (None, *(Limits(each, shares=NO_SLIPS) for each in ranges))
        grouped.append(Grouped(names[target], names[view["column"]], edges, levels, limits))
    return Groups(tuple(grouped), 1, many=1.0)


def _lines(view: dict[str, Any], labels: int) -> tuple[np.ndarray, list[int]]:
    """The edges of a view's bands, and for each line of ``Levels`` the view's level, or -1."""
    keys = view["keys"].tolist()
    level_of = {key: level for level, key in enumerate(keys)}
    if view["kind"] == "category":
        return np.empty(0), [*(level_of.get(code, -1) for code in range(labels)), -1]
    if view["kind"] == "bands":
        return np.append(view["keys"], view["ends"][-1]), [*range(len(keys)), -1]
    # Each single value is a band, and so is what lies between them.
    exact = view["keys"][np.isfinite(view["keys"])]
    edges = np.sort([-np.inf, *exact, *np.nextafter(exact, np.inf), np.inf])
    lines = [level_of.get(start, level_of.get(np.inf, -1)) for start in edges[1:-1].tolist()]
    missing = [level for level, key in enumerate(keys) if math.isnan(key)]
    return edges, [level_of.get(np.inf, -1), *lines, *(missing or [-1])]
