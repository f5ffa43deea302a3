"""The fences of one number within groups of rows.

A fence in a context must pass two tests. The context must hold the number in, which a test on
ranks settles whatever the distribution. And a value must lie far out in the context's own tail.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from oddrows.checks.common.chance import DEFAULT_FALSE_ALARM, least_strength, shared
from oddrows.checks.numbers.fences import WHOLE_TABLE, Fences
from oddrows.checks.numbers.ordering import Groups, Ordered
from oddrows.checks.numbers.tails import (
    NO_BEND,
    SHAPE_PRIOR,
    Sides,
    Tails,
    fit_shapes,
    gap_evidence,
    read_tails,
)
from oddrows.compute.records import run_starts

LEAST_ROWS = 8

_LEAST_RANK_EVIDENCE = 6.0
_LEAST_GAP_EVIDENCE = 1.0
_NEARBY_BANDS = (-2, -1, 1, 2)
_OWN_TAIL_ROWS = 200
_MOST_GAP_CORRECTION = 5.0
_EDGE_ROWS = 30
_MOST_PAST_LIMIT = 5
_SIDES_AT_ONCE = 256


def most_extremes(rows: np.ndarray | int) -> np.ndarray:
    """More rows than this past a gap are a second mode, not outliers."""
    return np.minimum((np.sqrt(rows) / 2).astype(np.int64) + 1, rows // 8)


@dataclass(frozen=True, eq=False)
class Fencer:
    """Fits one number's fences in some groups."""

    target: int
    number: Ordered
    groups: Groups
    least_scale: float
    correction: float
    priors: np.ndarray
    """A penalty per tail shape, for the low side and for the high one."""

    def fences(self) -> tuple[Fences, np.ndarray]:
        """The fences, and the penalties that fitting gave the shapes of each side's tail."""
        parts, penalties = [Fences.none()], self.priors.copy()
        with np.errstate(all="ignore"):
            sides = self._sides()
            sides = sides.take(self._may_be_held_in(sides))
            for start in range(0, len(sides), _SIDES_AT_ONCE):
                some = sides.take(slice(start, start + _SIDES_AT_ONCE))
                fences, fitted = self._fit(some)
                penalties[(some.side + 1) // 2] = fitted
                usable = np.isfinite(fences.curve[:, :-1]).all(axis=1)
                held = fences.curve[:, -1] + self.correction >= _LEAST_RANK_EVIDENCE
                parts.append(fences.take(usable & held))
        return Fences.joined(parts), penalties

    @property
    def _is_alone(self) -> bool:
        return bool(self.groups.context[0] == WHOLE_TABLE)

    def _sides(self) -> Sides:
        groups = self.groups
        group = np.repeat(np.flatnonzero(groups.rows >= LEAST_ROWS), 2)
        side, rows = np.tile([-1, 1], len(group) // 2), groups.rows[group]
        nearby = np.full(len(group), -np.inf)
        # What two rows of a band close by have is not odd just across the band's edge.
        for shift in _NEARBY_BANDS if groups.banded.any() else ():
            other = np.clip(group + shift, 0, len(groups.rows) - 1)
            counts = groups.banded[group] & (groups.context[other] == groups.context[group])
            counts &= (other != group) & (groups.rows[other] > 1)
            second = self._values(other[counts], side[counts], 1)
            nearby[counts] = np.maximum(nearby[counts], second)
        outermost, median = groups.position(group, side, 0), self._values(group, side, rows // 2)
        return Sides(group, side, outermost, rows, most_extremes(rows), median, nearby)

    def _values(self, group: np.ndarray, side: np.ndarray, depth: np.ndarray | int) -> np.ndarray:
        return side * self.number.distinct[self.groups.rank(group, side, depth)]

    def _may_be_held_in(self, sides: Sides) -> np.ndarray:
        """A quick bound on ``_held_in`` at any anchor, which spares most groups a fit."""
        possible = np.zeros(len(sides), dtype=bool)
        for fewest, stop in pairwise((0, 2, 8, 32, 1 << 32)):
            evidence = self._held_in(sides, np.minimum(sides.most, stop - 1), fewest)
            possible |= (evidence >= _LEAST_RANK_EVIDENCE) & (sides.most >= fewest)
        return possible

    def _held_in(self, sides: Sides, depth: np.ndarray, beyond: np.ndarray | int) -> np.ndarray:
        """Evidence per outlier against all but ``beyond`` rows staying within that at ``depth``."""
        if self._is_alone:
            return np.full(len(sides), np.inf)
        below, rank = self.number.below, self.groups.rank(sides.group, sides.side, depth)
        inside = np.where(sides.side > 0, below[rank + 1], below[-1] - below[rank])
        # Where nearly all have one value, one row picks it and a few may lie on its other side.
        flat = rank == self.groups.rank(sides.group, -sides.side, sides.most)
        inside = np.where(flat, below[rank + 1] - below[rank], inside)
        free, outliers = sides.rows - beyond - flat * (1 + sides.most), np.maximum(beyond, 1)
        ways = outliers * (1 + np.log(sides.rows / outliers))
        return shared(free * np.log(below[-1] / inside) - ways, outliers)

    def _fit(self, sides: Sides) -> tuple[Fences, np.ndarray]:
        tails = read_tails(sides, self.groups.ranks, self.number.distinct, self.least_scale)
        # In a context, the test on ranks already counts against a crowd of outliers.
        crowd = (1 + self._is_alone) * np.log1p(tails.beyond)
        # It also pays for the number of tests there, so a gap need not grow with that.
        correction = (
            self.correction if self._is_alone else min(self.correction, _MOST_GAP_CORRECTION)
        )
        bar = correction + least_strength(DEFAULT_FALSE_ALARM)
        start, reach, bend, weight, penalties = self._curves(
            sides.take(tails.owner), tails, bar + crowd
        )
        gap = np.maximum(tails.nearest - start, 0)
        evidence = gap_evidence(gap, reach, bend, weight, bar + crowd) - crowd
        chosen = _best_anchors(tails, evidence, bar)
        curve = np.column_stack([start, reach, bend, weight, bar + crowd, crowd + correction])
        tails, group, side = tails.take(chosen), sides.group, sides.side
        cap = self._held_in(sides, tails.beyond, tails.beyond) - self.correction
        fences = Fences(
            target=np.full(len(sides), self.target),
            context=self.groups.context[group],
            level=self.groups.level[group],
            side=side,
            rows=sides.rows,
            beyond=tails.beyond,
            anchor=side * tails.anchor,
            opposite=-side * self._values(group, -side, 0),
            nearest=side * tails.nearest,
            farthest=side * self._values(group, side, 0),
            curve=np.column_stack([curve[chosen], cap]),
        )
        return fences, penalties[chosen]

    def _curves(self, sides: Sides, tails: Tails, bars: np.ndarray) -> tuple[np.ndarray, ...]:
        """Per tail: where gaps start; the reach, bend and weight; the shapes' penalties."""
        priors = self.priors[(sides.side + 1) // 2]
        # A large group shows its own tail, so it need not be as heavy as the whole column's.
        unborrowed = np.maximum(priors - priors[:, :1], SHAPE_PRIOR)
        priors = np.where(sides.rows[:, None] >= _OWN_TAIL_ROWS, unborrowed, priors)
        reach, bend, penalties = fit_shapes(tails, bars, priors)
        reach, step = np.maximum(reach, tails.scale * bars), tails.step.copy()
        weight = tails.weights.sum(axis=1)

        # Rows packed against the anchor show a limit, such as a working age, and not a tail.
        depth = np.minimum(tails.beyond + _EDGE_ROWS, sides.rows // 2)
        edge = tails.anchor - self._values(sides.group, sides.side, depth) + step
        half = tails.anchor - sides.median
        past_limit = np.maximum(np.maximum(5 * edge, half / 3), self.least_scale * bars)
        is_limit = (edge <= half / 7) & (tails.beyond <= _MOST_PAST_LIMIT)
        reach = np.where(is_limit, np.minimum(reach, past_limit), reach)

        # With no rows past the median there is no shape to fit: take an exponential tail.
        bare = tails.anchor <= sides.median
        scale = np.maximum(tails.length, tails.scale)
        reach[bare] = (scale * weight * np.expm1(bars / weight))[bare]
        bend[bare], step[bare], penalties[bare] = NO_BEND / scale[bare], 0.0, priors[bare]

        # Where the ordinary rows all have one value, any other stands out.
        spread = tails.anchor + self._values(sides.group, -sides.side, sides.most)
        flat = (spread <= self.least_scale) & (self.least_scale > 0 or not self._is_alone)
        step[flat], weight[flat] = 1e-9 * np.abs(sides.median[flat]), sides.rows[flat]
        reach[flat] = np.maximum(step, np.maximum(self.least_scale * bars, 1e-300))[flat]
        bend[flat] = 1 / reach[flat]
        return np.maximum(tails.anchor, sides.nearby) + step, reach, bend, weight, penalties


def _best_anchors(tails: Tails, evidence: np.ndarray, bar: float) -> np.ndarray:
    """Per side, the innermost anchor with a clear gap; else the best gap; else the last value."""
    merit = np.where(evidence > _LEAST_GAP_EVIDENCE, np.minimum(evidence, bar), -1.0)
    merit[tails.beyond == 0] = 0.0
    order = np.lexsort((merit, tails.owner))
    return order[run_starts(tails.owner)[1:] - 1]
