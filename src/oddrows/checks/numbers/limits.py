"""A range, and what is known of the values past it: slips, a second mode, or a kind of row."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from oddrows.checks.numbers.doubts import Doubts, logistic
from oddrows.checks.numbers.excuses import UNUSUAL, Excuse, by_category, by_number, excused
from oddrows.checks.numbers.placeholders import Placeholder
from oddrows.checks.numbers.ranges import LEAST_ROWS, Range
from oddrows.checks.numbers.slips import (
    FACTORS,
    NO_SLIPS,
    SURE,
    Expected,
    Undone,
    slip_shares,
    undo,
    undo_centuries,
)
from oddrows.checks.numbers.tails import MOST_SHARE, Tail
from oddrows.checks.numbers.tally import Tally, column_of, measures, tally_of, values_of
from oddrows.checks.protocol import Profiled
from oddrows.compute.threads import map_columns

_MODE_SHARE, _MODE_WIDTH = 0.05, 2.5
"""A far group of this share of the rows, whose distances differ by less, is a second mode."""
_CLUSTER_WIDTH = 10
"""Slips are scattered. A group whose distances differ by less may be a kind of row."""
_MOST_KINDS, _LEFT_OVER = 3, 0.2
_LEAST_IN_A_UNIT = 15
_TIER_ROWS = 3
"""Values that repeat this often are tiers such as surcharges."""
_DAYS_PER_EVIDENCE = 30
"""Tables often reach a little outside their period: a date is extreme from about a year out."""
_MOST, _MOST_IF_UNDONE = 0.92, 0.99
"""However far out a value is, it may be the one true giant."""
_MOST_IF_REFUND = 0.8


@dataclass(frozen=True, eq=False)
class Limits:
    """Of a column, of the rows of one group, or of values relative to their groups' medians."""

    range: Range
    step: float = 0.0
    shares: tuple[float, ...] = ()
    """Of the slips among the far values."""
    modes: tuple[Range, ...] = ()
    clusters: tuple[tuple[float, float], ...] = ()
    """The ends of far groups that no slip explains, and that may be true."""
    excuses: tuple[Excuse, ...] = ()

    def __post_init__(self) -> None:
        if len(self.shares) not in (0, len(FACTORS) + 1):
            raise ValueError("slips need a share for each factor")

    @classmethod
    def fit(
        cls,
        rows: Profiled,
        name: str,
        tally: Tally,
        tests: float,
        members: np.ndarray | None = None,
        values: np.ndarray | None = None,
        sized: bool = True,
    ) -> Self:
        """``tally`` counts the ``values`` of the rows ``members``; by default the column's own."""
        column = column_of(rows, name)
        sized &= column.kind == "number"
        bars = rows.near_miss + math.log(tests), rows.cut + math.log(tests)
        values = values_of(rows, name) if values is None else values
        most = [MOST_SHARE, MOST_SHARE]
        for _ in range(_MOST_KINDS):
            floored, before = sized and members is None, most.copy()
            usual = Range.fit(
                tally, *bars, sized=sized, floored=floored, most_shares=(most[0], most[1])
            )
            if usual.inside == usual.rows:
                return cls(usual)
            outside = usual.outside(values, bars[1])
            far = outside.positions[outside.evidence >= bars[0]]
            far = far[tally.has(values[far])]
            excuses: tuple[Excuse, ...] = ()
            for at, side in enumerate((values[far] < usual.low, values[far] > usual.high)):
                group = far[side] if members is None else members[far[side]]
                own = by_category(rows, group, members) + by_number(rows, group, name)
                excuses += own
                # A kind of row is part of the column, and has a tail of its own.
                if len(group) >= LEAST_ROWS and excused(rows, own, group)[0].mean() < _LEFT_OVER:
                    most[at] = min(most[at], len(group) / tally.rows) / 2
            if most == before:
                break
        limits = cls(usual, excuses=excuses)
        if sized:
            limits = replace(limits, step=tally.step)
            scattered = Tally.of(values[far])
            units = members is None and len(scattered.values) >= _LEAST_IN_A_UNIT
            units = units and limits._is_one_slip(scattered, is_date=False)
            shares = slip_shares(scattered.values, limits.expected(), units)
            limits = replace(limits, shares=shares)
        for tail in usual.tails:
            if tail.far_rows >= max(LEAST_ROWS, tally.rows / 100):
                limits = limits._with_group(tally, tail, bars, column.kind == "date")
        return limits

    def _with_group(
        self, tally: Tally, tail: Tail, bars: tuple[float, float], is_date: bool
    ) -> Self:
        past = math.nextafter(tail.edge, tail.side * math.inf)
        ends = (
            (past, math.inf) if tail.side > 0 else (math.ulp(0) if tail.logs else -math.inf, past)
        )
        group = tally.between(*ends)
        deciles = group.quantiles(0.1, 0.9)
        is_sized = self.range.logs and deciles[0] > 0
        width = np.ptp(np.log(deciles) if is_sized else tail.log_ratios(deciles))
        if width >= math.log(_CLUSTER_WIDTH) or self._is_one_slip(group, is_date):
            return self
        limits = replace(self, shares=NO_SLIPS if self.shares else ())
        if width < math.log(_MODE_WIDTH) and group.rows >= _MODE_SHARE * tally.rows:
            return replace(limits, modes=(*self.modes, Range.fit(group, *bars, sized=False)))
        return replace(limits, clusters=(*self.clusters, tuple(group.values[[0, -1]].tolist())))

    def _is_one_slip(self, group: Tally, is_date: bool) -> bool:
        """Whether one factor gives a group the others' spread, and their median within 3 errors."""
        usual, median = self.range, group.quantiles(0.5)
        if is_date:
            return bool(undo_centuries(median, usual.low, usual.high).is_likely[0])
        if not usual.logs:
            return False
        first, last = np.sort(np.abs(group.quantiles(0.1, 0.9)))
        if not first or not 0.4 <= math.log(last / first) / (2.563 * usual.spread + 1e-12) <= 2.5:
            return False
        error = 1.25 * usual.spread * math.sqrt(1 / group.rows + 1 / usual.inside)
        misses = np.abs(median / FACTORS / usual.median - 1)
        return bool(misses.min() <= 3 * error + self.step / usual.median)

    def expected(self, times: np.ndarray | float = 1.0, step: float | None = None) -> Expected:
        usual = self.range
        spread = usual.spread if usual.logs else usual.spread * times
        return Expected(usual.median * times, spread, usual.logs, step or self.step)

    def doubts(
        self,
        rows: Profiled,
        name: str,
        tests: float,
        members: np.ndarray,
        values: np.ndarray,
        step: float,
        medians: np.ndarray | None = None,
        log_prior: float = 0.0,
    ) -> Doubts:
        """Judge some rows by these ``values``, which may be relative to their groups' medians."""
        usual, allowance = self.range, math.log(tests)
        at, evidence, log_odds = usual.outside(values, rows.cut + allowance)
        evidence, is_date = evidence - allowance, column_of(rows, name).kind == "date"
        if is_date:
            days = np.maximum(values[at] - usual.high, usual.low - values[at])
            evidence = np.minimum(evidence, days / _DAYS_PER_EVIDENCE)
        for mode in self.modes:
            is_member = np.ones(len(at), dtype=bool)
            outside = mode.outside(values[at], rows.cut + allowance)
            is_member[outside.positions[outside.evidence >= rows.cut + allowance]] = False
            evidence[is_member] = np.minimum(evidence[is_member], rows.near_miss)
        remains, ceiling = excused(rows, self.excuses, members[at])
        kept = remains & (evidence >= rows.near_miss)
        if not kept.any():
            return Doubts.none()
        at, evidence, log_odds, ceiling = at[kept], evidence[kept], log_odds[kept], ceiling[kept]
        for low, high in self.clusters:
            ceiling[(values[at] >= low) & (values[at] <= high)] = UNUSUAL
        own = values_of(rows, name)[members[at]]
        undone = self._undo(rows, name, own, step, None if medians is None else medians[at])
        if is_date:  # That old films are the ones with a wrong century excuses nothing.
            ceiling[undone.chances >= SURE] = 1
        ceiling = np.minimum(ceiling, np.where(undone.chances >= SURE, _MOST_IF_UNDONE, _MOST))
        if usual.floor_evidence:
            ceiling[own < 0] = np.minimum(ceiling[own < 0], _MOST_IF_REFUND)
        are_tiers = any(
            t.far_rows >= max(_TIER_ROWS * t.far_values, LEAST_ROWS) for t in usual.tails
        )
        if are_tiers:
            ceiling = np.minimum(ceiling, np.where(undone.is_likely, 1, UNUSUAL))
        log_odds = log_odds + np.maximum(undone.log_factor, 0) + log_prior
        probability = np.minimum(logistic(log_odds), ceiling)
        if are_tiers:
            evidence[probability < UNUSUAL / 3] = rows.near_miss
        right = np.where(undone.is_likely & (probability > UNUSUAL), undone.values, np.inf)
        chances = np.where(np.isinf(right), 0, undone.chances)
        sides = (values[at] > usual.high).astype(np.int64)
        return Doubts(members[at], evidence, probability, right, chances, sides)

    def _undo(
        self, rows: Profiled, name: str, own: np.ndarray, step: float, medians: np.ndarray | None
    ) -> Undone:
        column = column_of(rows, name)
        if column.kind == "date":
            shift = 0 if medians is None else medians
            return undo_centuries(own, self.range.low + shift, self.range.high + shift)
        # A duration is written in hours and minutes, which have no point to shift.
        has_slips = not column.style.endswith(("hours", "minutes"))
        has_slips &= medians is None or self.range.logs
        expected = self.expected(1.0 if medians is None else medians, step)
        undone = undo(own, expected, self.shares if has_slips else NO_SLIPS)
        keeps_sign = (undone.values < 0) & (self.range.low >= 0)
        return replace(undone, is_likely=undone.is_likely & ~keeps_sign)


def limits_of(rows: Profiled, name: str) -> Limits | None:
    """Of a whole fitted column, without its placeholders; None if it has too few values."""

    def fit_all() -> dict[str, Limits]:
        tallies = {each: _measured(rows, each) for each in measures(rows, "number", "date")}
        names = [each for each, tally in tallies.items() if tally.rows >= LEAST_ROWS]

        def fit(name: str) -> Limits:
            return Limits.fit(rows, name, tallies[name], 2 * len(names))

        return dict(zip(names, map_columns("Extreme values", fit, names, len(rows)), strict=True))

    return rows.once("limits", fit_all).get(name)


def _measured(rows: Profiled, name: str) -> Tally:
    gaps = [
        each.rows[0] for each in rows.likely_errors(name) if isinstance(each.detail, Placeholder)
    ]
    return tally_of(rows, name).without(values_of(rows, name)[gaps])
