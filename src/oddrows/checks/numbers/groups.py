"""Numbers and dates that lie far from those of their own category, or band of another number."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from oddrows.checks.common.wording import equation, quoted
from oddrows.checks.numbers.arithmetic import are_confirmed
from oddrows.checks.numbers.contexts import LEAST_GROUP, Context, find_contexts, levels_in
from oddrows.checks.numbers.doubts import Doubts, example
from oddrows.checks.numbers.excuses import UNUSUAL
from oddrows.checks.numbers.limits import Limits
from oddrows.checks.numbers.ranges import LEAST_ROWS
from oddrows.checks.numbers.slips import SURE
from oddrows.checks.numbers.tally import (
    Tally,
    column_of,
    quartiles,
    tally_of,
    trusted,
    values_of,
    wrong_rows,
)
from oddrows.checks.numbers.wording import (
    band_words,
    histogram,
    slip_sentences,
    usual_sentences,
    within,
)
from oddrows.checks.protocol import LIKELY, Check, Profiled, Reason, Suspects
from oddrows.compute.records import Records, check_range
from oddrows.compute.threads import map_columns

_OWN_ROWS, _MOST_OWN, _OWN_IN_ALL = 60, 16, 200
"""The largest groups show their own tails. The others share one, around their own medians."""
_QUARTILE_RANGES = 3
"""Tukey's outer fence, inside which no member of a small group is doubted."""
_MOST = 0.8
"""The category may be the wrong cell, unless undoing a slip settles it."""
_LOG_PRIOR = -3.0
"""Groups of public tables have true far values about twenty times as often as columns do."""
_MANY = 0.03
"""From this share of a group, unusual values are part of it."""
_POOLED = 0


@dataclass(frozen=True, eq=False)
class Levels(Records):
    """One line for each category or band, and a last one for rows with none."""

    limits: np.ndarray
    """A position in ``Grouped.limits``, or -1."""
    medians: np.ndarray
    """NaN for a group with limits of its own."""
    lows: np.ndarray
    highs: np.ndarray
    """Between these nothing is doubted."""
    rows: np.ndarray
    inside: np.ndarray
    firsts: np.ndarray
    lasts: np.ndarray
    """The fitted rows between the two: how many, and their range."""


@dataclass(frozen=True, eq=False)
class Grouped:
    """One number in the groups of one other column."""

    target: str
    given: str
    edges: np.ndarray
    levels: Levels
    limits: tuple[Limits | None, ...]
    ratios: bool = False
    """Whether small groups' values are divided by their medians, or have them taken off."""
    step: float = 0.0

    def __post_init__(self) -> None:
        check_range(self.levels.limits, len(self.limits), -1)

    @classmethod
    def fit(cls, rows: Profiled, context: Context, tests: float, most_own: int) -> Self:
        target, given, edges, narrow = context
        values, level_of = trusted(rows, target), _levels(rows, given, edges)
        size = len(edges) or len(column_of(rows, given).labels) + 1
        level_of = np.where(np.isnan(values) | (level_of < 0), size - 1, level_of)
        counts = np.bincount(level_of, minlength=size)
        counts[-1] = 0
        own = narrow[np.argsort(-counts[narrow], kind="stable")[:most_own]]
        own = own[counts[own] >= _OWN_ROWS]
        which, medians = np.full(size, -1), np.full(size, np.nan)
        lows, highs = np.full(size, -np.inf), np.full(size, np.inf)
        limits: list[Limits | None] = [None]
        for level in own.tolist():
            members = np.flatnonzero(level_of == level)
            theirs = values[members]
            limits.append(
                fitted := Limits.fit(rows, target, Tally.of(theirs), tests, members, theirs)
            )
            which[level], lows[level], highs[level] = (
                len(limits) - 1,
                fitted.range.low,
                fitted.range.high,
            )
        small = (
            (counts >= LEAST_GROUP) & (which < 0) & ((counts < _OWN_ROWS) | (len(own) == most_own))
        )
        ratios = False
        if counts[small].sum() >= 2 * LEAST_ROWS:
            members = np.flatnonzero(small[level_of])
            first, medians[small], third = quartiles(values[members], level_of[members])
            ratios = bool(first.min() > 0) and column_of(rows, target).kind == "number"
            relative = _relative(values[members], medians[level_of[members]], ratios)
            tally = Tally.of(relative)
            limits[_POOLED] = pooled = Limits.fit(
                rows, target, tally, tests, members, relative, ratios
            )
            back = np.multiply if ratios else np.add
            away = np.divide if ratios else np.subtract
            reach = (
                (third / first) ** _QUARTILE_RANGES
                if ratios
                else (third - first) * _QUARTILE_RANGES
            )
            lows[small] = np.minimum(back(medians[small], pooled.range.low), away(first, reach))
            highs[small] = np.maximum(back(medians[small], pooled.range.high), back(third, reach))
            which[small] = _POOLED
        if len(edges):
            lows, highs = _with_neighbours(lows, np.minimum), _with_neighbours(highs, np.maximum)
        # A reader who checks the counts sees the wrong cells too.
        as_written = values_of(rows, target), levels_in(values_of(rows, given), edges) % size
        levels = Levels(which, medians, lows, highs, *_counted(*as_written, lows, highs))
        return cls(target, given, edges, levels, tuple(limits), ratios, tally_of(rows, target).step)

    def doubts(self, rows: Profiled, tests: float) -> Doubts:
        levels, moving = self.levels, rows.encoded.schema.roles.moving
        is_clear = rows.fitted and (levels.inside == levels.rows).all()
        if is_clear or (not rows.fitted and (self.target in moving or self.given in moving)):
            return Doubts.none()
        values, level_of = trusted(rows, self.target), _levels(rows, self.given, self.edges)
        outside = np.flatnonzero(
            (values < levels.lows[level_of]) | (values > levels.highs[level_of])
        )
        outside = outside[~are_confirmed(rows, self.target, outside)]
        which, parts = levels.limits[level_of[outside]], [Doubts.none()]
        for at in np.unique(which[which >= 0]).tolist():
            members, limits = outside[which == at], self.limits[at]
            medians = levels.medians[level_of[members]] if at == _POOLED else None
            judged = (
                values[members]
                if medians is None
                else _relative(values[members], medians, self.ratios)
            )
            if limits:
                parts.append(
                    limits.doubts(
                        rows, self.target, tests, members, judged, self.step, medians, _LOG_PRIOR
                    )
                )
        doubts = Doubts.joined(parts)
        # Of two numbers that disagree, a band cannot tell which is wrong.
        # Nor is a customer's odd amount an error, and a new Springfield may be another town.
        roles = rows.encoded.schema.roles
        is_open = len(self.edges) or self.given in (*roles.entities, *roles.growing)
        most = np.where(doubts.chances >= SURE, 1, UNUSUAL if is_open else _MOST)
        causes = 2 * level_of[doubts.rows].astype(np.int64) + doubts.causes
        # Where all others agree exactly, a key decides the number, which is another check's job.
        most = np.where((levels.firsts == levels.lasts)[level_of[doubts.rows]], UNUSUAL, most)
        sizes = levels.rows[level_of[doubts.rows]]
        is_part = sizes - levels.inside[level_of[doubts.rows]] > np.maximum(_MANY * sizes, 1)
        probability = np.minimum(doubts.probability, most)
        evidence = np.where(
            is_part & (doubts.probability < LIKELY), rows.near_miss, doubts.evidence
        )
        return replace(
            doubts,
            evidence=np.minimum(evidence, doubts.evidence),
            probability=probability,
            causes=causes,
        )

    def vouches(self, rows: Profiled, odd: np.ndarray, accuser: "Grouped") -> np.ndarray:
        """Whether each row's number fits its group here, and the accuser's usual one does not.

        Then the categories disagree, as do Austin and Minnesota, and the number is not at fault.
        """
        own, other = (levels_in(values_of(rows, g.given)[odd], g.edges) for g in (self, accuser))
        ends = self.levels.firsts[own], self.levels.lasts[own]
        usual = accuser.levels.firsts[other] / 2 + accuser.levels.lasts[other] / 2
        fits = within(values_of(rows, self.target)[odd], *ends) & (self.levels.limits[own] >= 0)
        return fits & ~within(usual, *ends)

    def words(self, rows: Profiled, level: int) -> str:
        column = column_of(rows, self.given)
        if len(self.edges) and level >= 0:
            return band_words(column, self.edges, level)
        label = column.labels[level] if level >= 0 else ""
        return equation(self.given, label) if label else f"{quoted(self.given)} missing"


@dataclass(frozen=True, eq=False)
class Groups(Check):
    """A cause is a side of a group."""

    name = "groups"
    looks_for = "numbers against a category"

    grouped: tuple[Grouped, ...]
    tests: int

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        contexts = find_contexts(rows, rows.once("related numbers", list))
        # Under independence no context passes the screening, which so pays for most of the tests.
        tests = math.isqrt(2 * sum(min(len(each.narrow), _MOST_OWN) + 1 for each in contexts))
        fit = partial(
            Grouped.fit,
            rows,
            tests=tests,
            most_own=min(_OWN_IN_ALL // (len(contexts) or 1), _MOST_OWN),
        )
        return cls(tuple(map_columns("Numbers in groups", fit, contexts, len(rows))), tests)

    def detect(self, rows: Profiled) -> list[Suspects]:
        found = []
        for each in self.grouped:
            doubts = each.doubts(rows, self.tests)
            for other in self.grouped if len(doubts) else ():
                if other.target == each.target and other is not each:
                    doubts = doubts.take(~other.vouches(rows, doubts.rows, each))
            for some in doubts.as_suspects(rows, each.target, (each.target, each.given), each):
                is_open = some.estimated and len(each.edges)
                found.append(replace(some, blamed=None) if is_open else some)
        return found

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        grouped: Grouped = suspects.detail.model
        name, levels, level = grouped.target, grouped.levels, int(suspects.causes[0]) // 2
        values, context = values_of(rows, name), grouped.words(rows, level)
        counts = int(levels.inside[level]), int(levels.rows[level])
        ends = float(levels.firsts[level]), float(levels.lasts[level])
        at = example(suspects, values)
        row, text = (
            suspects.rows[at],
            None if suspects.suggestions is None else suspects.suggestions[at],
        )
        sentences = usual_sentences(rows, suspects, name, counts, ends, context)
        right = suspects.detail.right(row)
        sentences += slip_sentences(column_of(rows, name), values[row], right, text)

        def members() -> np.ndarray:
            return levels_in(values_of(rows, grouped.given), grouped.edges) == level

        return Reason(
            tuple(sentences),
            counts[1] - counts[0],
            typical=lambda: members() & within(values, *ends),
            picture=lambda: histogram(rows, name, *ends, row, members(), context),
        )

    @property
    def checked(self) -> tuple[str, ...]:
        return tuple(sorted({each.target for each in self.grouped}))


def _levels(rows: Profiled, given: str, edges: np.ndarray) -> np.ndarray:
    """A row whose category is itself wrong belongs to no group."""
    levels = levels_in(values_of(rows, given), edges)
    if len(wrong := wrong_rows(rows, given)):
        levels = levels.copy()
        levels[wrong] = -1
    return levels


def _relative(values: np.ndarray, medians: np.ndarray, ratios: bool) -> np.ndarray:
    return values / medians if ratios else values - medians


def _with_neighbours(bounds: np.ndarray, wider: np.ufunc) -> np.ndarray:
    """What the next band has is not odd just across the edge."""
    bands = np.pad(bounds[:-1], 1, mode="edge")
    return np.append(wider(wider(bands[:-2], bands[2:]), bands[1:-1]), bounds[-1])


def _counted(
    values: np.ndarray, level_of: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> tuple[np.ndarray, ...]:
    rows = np.bincount(level_of[~np.isnan(values)], minlength=len(lows))
    inside = (values >= lows[level_of]) & (values <= highs[level_of])
    values, level_of = values[inside], level_of[inside]
    firsts, lasts = np.full(len(lows), np.inf), np.full(len(lows), -np.inf)
    np.minimum.at(firsts, level_of, values)
    np.maximum.at(lasts, level_of, values)
    return rows, np.bincount(level_of, minlength=len(lows)), firsts, lasts
