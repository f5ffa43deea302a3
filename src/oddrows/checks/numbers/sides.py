"""Fitting a tail to one side of some values, inside any far group."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oddrows.checks.numbers.tails import CLEAR, LEAST_INDEX, POWERS, Tail, outward, power_law

MOST_SHARE = 0.4
"""Of the rows, past one edge: a third, with room for chance."""

# These were chosen by simulation: the most power that keeps Student's t to the promised rate.
_LOG_PRIOR = np.array([-1.0, -0.5, 0, 0, 0, 0])
_LEAST_TAIL, _MOST_TAIL = 7, 250
_TAIL_ROWS = (30, 60, 100, 1700), (_LEAST_TAIL, 12, 16, _MOST_TAIL)
"""For some numbers of rows, how many of them make up a tail."""
_PRIOR_ROWS, _PRIOR_INDEX = 6, 0.4
"""Rows' worth of belief that a tail is no heavier than this, without which few say nothing."""
_SHAPE_ROWS = 70
"""Real tails change shape further out, so no more rows than this have a say in the power."""

_BULK_ROWS = 150
_FREEDOMS, _T_SCALES = np.array([3, 4, 6, 12]), np.array([0.96, 1.02, 1.09, 1.17])
"""For the four heaviest powers: a Student's t as heavy, and its scale in mean deviations."""
_T_WIDTHS = _FREEDOMS * _T_SCALES**2
_T_PEAKS = np.array([math.lgamma((n + 1) / 2) - math.lgamma(n / 2) for n in _FREEDOMS.tolist()])
_T_PEAKS -= np.log(math.pi * _T_WIDTHS) / 2

_LEAST_GAP = 1.25
"""As a ratio of distances: a gap that is worth a test."""
_LONG_TAIL, _BIN, _LEAST_DEFICIT = 12, 1.5, 0.7
"""A tail this long is searched for a valley, in bins of this ratio, of half the usual height."""
_FAR, _FAR_GROUP, _FAR_PAST_VALLEY = 1.5, 2, 4
"""A value, or a group's middle, lies this many times as far out as the edge, or is a shoulder."""
_MARKS = np.unique(np.floor(1.2 ** np.arange(140)).astype(np.int64) - 1)
"""Depths at which a side is looked at first."""


@dataclass(frozen=True, eq=False)
class Side:
    """Different values from the outermost inwards, and the rows that have each."""

    values: np.ndarray
    counts: np.ndarray
    side: int
    logs: bool = False
    most_share: float = MOST_SHARE

    def tail(self, near_miss: float, cut: float) -> Tail:
        """The tail inside the far groups that pass the cut, or else inside the likeliest one.

        Each is tested without those further out, and after the first a milder bar will do.
        """
        start, evidence, found = 0, near_miss, None
        for edge in self._gaps():
            passed = start if evidence >= cut else 0
            rest = replace(self, values=self.values[passed:], counts=self.counts[passed:])
            tail, own = rest._inside(edge - passed)
            if tail and own >= (2 * CLEAR if passed else evidence):
                start, evidence, found = edge, max(evidence, own), tail
        edge, own = self._valley()
        if own >= cut and edge > start * (evidence >= cut) * 1.1:
            tail = self._fit(edge)
            least = _FAR if self.logs else _FAR_PAST_VALLEY
            if tail.log_ratios(self.values[edge // 2 :][:1])[0] >= math.log(least):
                start, evidence, found = edge, max(evidence, own), tail
        if not found:
            return self._fit(0)
        # Values that the tail could have made go back.
        clear = int((found.evidence(self.values[:start]) >= CLEAR).sum())
        if 0 < clear < start:
            start, found = clear, self._fit(clear)
        found = replace(found, far_rows=int(self._depths[start - 1]), far_values=start)
        found = replace(found, farthest=float(self.values[0]), far_evidence=evidence)
        return replace(found, is_certain=bool(evidence >= cut))

    @cached_property
    def _depths(self) -> np.ndarray:
        """How many rows lie as far out as each value, or further."""
        return self.counts.cumsum()

    def _at(self, positions: np.ndarray | slice) -> np.ndarray:
        values = self.values[positions]
        return self.side * (np.log(values) if self.logs else values)

    def _medians(self, starts: np.ndarray) -> np.ndarray:
        """The position of the median of the rows from each start inwards."""
        outside = self._depths[starts] - self.counts[starts]
        return self._depths.searchsorted((outside + self._depths[-1]) // 2)

    def _gaps(self) -> list[int]:
        """Positions just inside a gap, the outermost first."""
        last = int(self._depths.searchsorted(self.most_share * self._depths[-1], "right"))
        if not last:
            return []
        marks = np.append(_MARKS[: _MARKS.searchsorted(last)], last)
        places = self._at(marks)
        centres = self._at(self._medians(marks[1:]))
        edges = []
        with np.errstate(all="ignore"):
            wide = np.flatnonzero(places[:-1] - centres >= _LEAST_GAP * (places[1:] - centres))
            for at in wide.tolist():
                between = self._at(slice(marks[at], marks[at + 1] + 1)) - centres[at]
                ratios = between[:-1] / between[1:]
                edge = int(marks[at] + 1 + ratios.argmax())
                # The fitted tail can only make a group less far, so most fits can be spared.
                middle, inner = self._at(np.array([edge // 2, edge])) - centres[at]
                if ratios.max() >= _LEAST_GAP and middle >= self._least_ratio(edge) * inner:
                    edges.append(edge)
        return edges

    def _least_ratio(self, count: int) -> float:
        return _FAR if count == 1 or self.logs else _FAR_GROUP

    def _valley(self) -> tuple[int, float]:
        """Where errors that reach into the tail come to outnumber it, and the evidence for that.

        For every usual distribution the density of the log distance is log-concave.
        """
        if len(self.values) < _SHAPE_ROWS:
            return 0, 0.0
        inner = self._depths.searchsorted(np.multiply([0.5, 0.47, 0.35], self._depths[-1]))
        places = self._at(np.append(inner, _LEAST_TAIL))
        centre, first, near, far = (np.exp(places - places[0]) if self.logs else places).tolist()
        if not far - centre > _LONG_TAIL * (near - centre) > 0:
            return 0, 0.0
        steps = min(
            int(
                math.log((far - centre) / max(first - centre, (near - centre) / 1e3))
                / math.log(_BIN)
            ),
            100,
        )
        bounds = centre + (far - centre) / _BIN ** np.arange(steps + 1)
        bounds = self.values[inner[0]] / bounds if self.logs else self.side * bounds
        ascending = self.values[:: -self.side]
        marks = np.searchsorted(ascending, bounds)
        marks = (len(ascending) - marks if self.side > 0 else marks).clip(1, len(ascending))
        rows, values = np.diff(self._depths[marks - 1]) + 0.5, np.diff(marks) + 0.5
        if (peak := int(rows.argmax())) < 2:
            return 0, 0.0
        # Repeated values are no more evidence than one, and each count is given its error.
        errors, across = 2 / np.sqrt(values[:peak]), peak - np.arange(peak)
        falls = np.log(rows[peak] / rows[:peak])
        chord = np.minimum.accumulate((falls + errors) / across) * across
        deficits = falls - np.append(chord[0], chord[:-1] / across[:-1] * across[1:]) - errors / 2
        is_deep = (deficits >= _LEAST_DEFICIT) & (deficits >= np.append(0, deficits[:-1]))
        # Slips are scattered, unlike the round sums of large donors.
        depths = self._depths[marks[:peak] - 1]
        is_deep &= (depths <= self.most_share * self._depths[-1]) & (depths <= 2 * marks[:peak])
        if not is_deep.any():
            return 0, 0.0
        at = int(np.flatnonzero(is_deep)[-1])
        evidence = values[at] * (math.expm1(min(deficits[at], 20)) - deficits[at]) / 2
        return int(marks[at]), float(evidence)

    def _inside(self, start: int) -> tuple[Tail | None, float]:
        """The tail inside a gap, and the evidence of order statistics that it is one."""
        if not self._is_a_gap(start):
            return None, 0.0
        middle = self.values[start // 2 :][:1]
        if self.logs and self.values[start] < (_FAR_GROUP if start > 1 else _FAR) * middle[0]:
            return None, 0.0
        # A far value as common as the others is one more tier, whatever their counts.
        repeats = self.counts[:start].mean()
        is_tier = repeats >= max(3, self.counts[start : start + _LEAST_TAIL].mean() / 10)
        tail = self._fit(start, is_tier)
        if tail.log_ratios(middle)[0] < math.log(self._least_ratio(start)):
            return None, 0.0
        censored = self._fit(start, is_tier, start)
        evidence = censored.evidence(self.values[start - 1 : start], start)[0]
        return tail, float(evidence) - math.log(start * (start + 1) / 2)

    def _is_a_gap(self, start: int) -> bool:
        """It must be wider than the steps beside it, as that after 1 among scores to 10 is not."""
        steps = np.abs(np.diff(self.values[max(start - 4, 0) : start + 2]))
        at, is_short = min(start, 4) - 1, len(self.values) - start < _LEAST_TAIL
        if self.logs:
            return not is_short
        beside = steps[at + 1 :].tolist() + [np.median(steps[:3])] * (is_short and at == 3)
        return bool(steps[at] >= 1.5 * max(beside, default=0))

    def _fit(self, start: int, once_each: bool = False, censored: int = 0) -> Tail:
        """The tail that ends at this position, with ``censored`` values known to lie past it."""
        top = slice(start, start + _MOST_TAIL + 2)
        values, edge = self.values[top], float(self.values[start])
        if len(values) == 1:
            return self._flat(edge, 1 if once_each else int(self.counts[start]))
        rounded = _are_rounded(values)
        weights = np.where(rounded & (not once_each), self.counts[top], 1)
        rows = weights.sum() / len(weights) * (len(self.values) - start)
        wanted = np.interp(rows, *_TAIL_ROWS)
        stop = min(max(int(weights.cumsum().searchsorted(wanted)) + 1, 4), len(values) - 1)
        inner = max(self._medians(np.array([start]))[0], start + 2 * stop)
        centre = float(self._at(np.array([min(inner, len(self.values) - 1)]))[0])
        # Where the tail starts hard by the median, as among a few clusters, that is no scale.
        breadth = centre - self._at(self._depths.searchsorted([0.9 * self._depths[-1]]))[0]
        centre = min(centre, float(self._at(top)[stop] - breadth / 3))
        distances, weights = self._at(top)[: stop + 1] - centre, weights[:stop]
        # The tail starts between two values, and a rounded edge stands for an interval.
        distances[-1] = (distances[-1] + distances[-2]) / 2
        reach = distances[0] + rounded[0] * (distances[0] - distances[1])
        if not reach > 0:  # Their logs are too close to tell apart.
            return self._flat(edge, 0)
        logs = np.log(np.maximum(distances / reach, 1e-300))
        powered = np.expm1(POWERS[:, None] * logs) / POWERS[:, None]
        count = float(weights.sum())
        totals = (powered[:, :-1] * weights).sum(axis=1) - (count + censored) * powered[:, -1]
        totals = np.maximum(totals, 1e-12)
        fit = POWERS * (logs[:-1] * weights).sum() - count * np.log(totals)
        fit = (fit - fit.max()) * min(_SHAPE_ROWS / count, 1)
        fit = np.minimum(fit, self._bulk_fit(start, rows))
        posterior = np.exp(fit - fit.max() + _LOG_PRIOR)
        prior = min(count / 2, _PRIOR_ROWS)
        totals *= 1 + prior * min(_PRIOR_INDEX / totals[0], 1 / count)
        count += prior
        share = min(_MOST_TAIL / count, 1)
        shapes = tuple((posterior / posterior.sum()).tolist()), tuple((totals * share).tolist())
        return Tail(self.side, self.logs, edge, centre, float(reach), count * share, *shapes)

    def _bulk_fit(self, start: int, rows: float) -> np.ndarray:
        """Per power, the log likelihood of as heavy a Student's t, against a normal curve; <= 0.

        A bell-shaped bulk speaks against a heavy tail. The other side may double that.
        """
        half = int(min(rows / 2, _BULK_ROWS))
        if half < _LEAST_TAIL:
            return np.zeros(len(POWERS))
        outside = self._depths[start] - self.counts[start]
        depths = outside + (np.arange(2 * half) + 0.5) * ((self._depths[-1] - outside) / (2 * half))
        places = self._at(self._depths.searchsorted(depths)).reshape(2, half)
        sizes = np.abs(places - (places[0, -1] / 2 + places[1, 0] / 2))
        if not (units := sizes.sum(axis=1, keepdims=True) / half).all():
            return np.zeros(len(POWERS))
        squares = (sizes / units) ** 2
        normal = -half / 2 * (np.log(2 * math.pi * squares.sum(axis=1) / half) + 1)
        tails = np.log1p(squares[:, None] / _T_WIDTHS[:, None]).sum(axis=2)
        own, other = np.minimum(half * _T_PEAKS - (_FREEDOMS + 1) / 2 * tails - normal[:, None], 0)
        return np.append(own + np.maximum(own, other), [0, 0])

    def _flat(self, value: float, rows: int) -> Tail:
        """A constant gives no scale but its own size, and zeros say nothing of other values."""
        # Nor does a zero that standardising has turned into -0.0614006.
        count = min(rows, _MOST_TAIL) if rows and value and value == round(value, 3) else 1e-9
        size = 1.0 if self.logs else abs(value) or 1.0
        centre = float(outward(np.array(value), self.side, self.logs)) - size
        return power_law(self.side, self.logs, value, centre, size, count, LEAST_INDEX)


def _are_rounded(values: np.ndarray) -> np.ndarray:
    """Whether each lies evenly between its neighbours, so that its repeats come from rounding.

    Other repeats, such as the price of one product, are one observation.
    """
    steps = np.abs(values[1:] - values[:-1])
    if len(steps) == 1:
        return np.repeat(steps == 1, 2)
    even = np.abs(steps[1:] - steps[:-1]) <= 0.01 * steps[1:]
    return np.concatenate([even[:1], even, even[-1:]])
