"""Where the ordinary values of a number end on one side, and how unlikely one past them is.

A tail is taken to be exponential in some power of the distance from the median: 2 is a normal
tail, 1 an exponential one, and 0 a power law. A p-value is the posterior predictive over those
powers and over the scale, so a few rows never rule out a heavy tail.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

POWERS = np.array([1e-3, 0.25, 0.5, 1, 1.5, 2])
CLEAR = 2.0
"""The evidence of a value that stands clear of an edge: one table in seven would reach it."""
MOST_SHARE = 0.4
"""Of the rows, past one edge: a third, with room for chance."""

# These were chosen by simulation, to keep the promised rate under Student's t and power
# laws, and to flag a normal value at 10 standard deviations among 1,000 rows.
_LOG_PRIOR = np.array([-2.0, -1, 0, 0, 0, 0])
_LEAST_TAIL, _MOST_TAIL = 7, 250
_TAIL_ROWS = (30, 60, 100, 1700), (_LEAST_TAIL, 12, 16, _MOST_TAIL)
"""For some numbers of rows, how many of them make up a tail."""
_PRIOR_ROWS, _PRIOR_INDEX = 6, 0.4
"""Rows' worth of belief that a tail is no heavier than this, without which few say nothing."""
_SHAPE_ROWS = 70
"""Real tails change shape further out, so no more rows than this have a say in the power."""

_LEAST_GAP = 1.25
"""As a ratio of distances: a gap that is worth a test."""
_LONG_TAIL, _BIN, _LEAST_DEFICIT = 12, 1.5, 0.7
"""A tail this long is searched for a valley, in bins of this ratio, of half the usual height."""
_FAR, _FAR_PAST_VALLEY = 1.5, 4
"""The middle of a far group lies this many times as far out as the edge, or it is a shoulder."""
_LEAST_INDEX = 0.25
"""True values of real columns often have a tail as heavy as Student's t with 4 degrees."""
_ERRORS_AT_THE_EDGE = 0.003
"""The odds that a value just past the edge is wrong. It puts even odds at 15 deviations."""


@dataclass(frozen=True)
class Tail:
    """One side of some values, with the far group, if any, that was left out of the fit."""

    side: int
    """1 for the high side, -1 for the low one."""
    logs: bool
    edge: float
    """The last ordinary value."""
    centre: float
    reach: float
    """On the scale of ``outward``: whence distances are measured, and that of the edge."""
    count: float
    weights: tuple[float, ...]
    totals: tuple[float, ...]
    """Of the rows in the fit; per power, its posterior and their summed excess."""
    far_rows: int = 0
    far_values: int = 0
    farthest: float = 0.0
    far_evidence: float = 0.0
    is_certain: bool = False
    """Whether that evidence passed the cut."""

    def __post_init__(self) -> None:
        if not len(self.weights) == len(self.totals) == len(POWERS) or abs(self.side) != 1:
            raise ValueError("a tail needs a side, and a weight and a total for each power")

    def log_ratios(self, values: np.ndarray) -> np.ndarray:
        """The log of how many times as far out as the edge each value is; at least 0."""
        with np.errstate(all="ignore"):
            ratios = (outward(values, self.side, self.logs) - self.centre) / self.reach
        return np.log(np.clip(np.nan_to_num(ratios), 1, 1e100))

    def evidence(self, values: np.ndarray, together: int = 1) -> np.ndarray:
        """Against a table of the fitted size having ``together`` values as far out as each."""
        gaps = np.expm1(self.log_ratios(values)[:, None] * POWERS) / POWERS
        chances = -self.count * np.log1p(together * gaps / self.totals)
        return -np.logaddexp.reduce(chances + np.log(np.maximum(self.weights, 1e-300)), axis=1)

    def judged(self, values: np.ndarray) -> np.ndarray:
        """Each value's evidence, given what the far group's was."""
        own = self.evidence(values)
        if self.is_certain:
            # As in Benjamini and Hochberg's procedure, each far value eases the bar for the rest.
            eased = np.minimum(own + math.log(self.far_values) + CLEAR, self.far_evidence)
            return np.where(own >= CLEAR, np.maximum(own, eased), own)
        if not self.far_rows:
            return own
        # The group may be part of the tail, which then reaches as far as the group does.
        reach = self.reach * math.exp(self.log_ratios(np.array([self.farthest]))[0])
        past_group = replace(self, reach=reach).evidence(values)
        return np.maximum(np.minimum(own, self.far_evidence), past_group)

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        """Of a slip against a true value. Each far value makes the next more believable."""
        # Two standard errors above the estimate, since few rows may hide a heavier tail.
        index = max(self.totals[0] / self.count * (1 + 2 / math.sqrt(self.count)), _LEAST_INDEX)
        at_edge = min(_ERRORS_AT_THE_EDGE * max(self.far_values, 1), 1)
        return math.log(at_edge) + self.log_ratios(values) / index


def outward(values: np.ndarray, side: int, logs: bool) -> np.ndarray:
    return side * (np.log(np.where(values > 0, values, np.nan)) if logs else values)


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
                if ratios.max() >= _LEAST_GAP:
                    edges.append(int(marks[at] + 1 + ratios.argmax()))
        return edges

    def _valley(self) -> tuple[int, float]:
        """Where errors that reach into the tail come to outnumber it, and the evidence for that.

        For every usual distribution the density of the log distance is log-concave.
        """
        if len(self.values) < _SHAPE_ROWS:
            return 0, 0.0
        inner = self._depths.searchsorted(np.multiply([0.5, 0.35], self._depths[-1]))
        places = self._at(np.append(inner, _LEAST_TAIL))
        centre, near, far = (np.exp(places - places[0]) if self.logs else places).tolist()
        if not far - centre > _LONG_TAIL * (near - centre) > 0:
            return 0, 0.0
        steps = min(int(math.log((far - centre) / (near - centre)) / math.log(_BIN)), 100)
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
        # A far value as common as the others is one more tier, whatever their counts.
        repeats = self.counts[:start].mean()
        is_tier = repeats >= max(3, self.counts[start : start + _LEAST_TAIL].mean() / 10)
        tail = self._fit(start, is_tier)
        if tail.log_ratios(self.values[start // 2 :][:1])[0] < math.log(_FAR):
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
        posterior = np.exp((fit - fit.max()) * min(_SHAPE_ROWS / count, 1) + _LOG_PRIOR)
        prior = min(count / 2, _PRIOR_ROWS)
        totals *= 1 + prior * min(_PRIOR_INDEX / totals[0], 1 / count)
        count += prior
        share = min(_MOST_TAIL / count, 1)
        shapes = (tuple(each.tolist()) for each in (posterior / posterior.sum(), totals * share))
        return Tail(self.side, self.logs, edge, centre, float(reach), count * share, *shapes)

    def _flat(self, value: float, rows: int) -> Tail:
        """A constant gives no scale but its own size, and zeros say nothing of other values."""
        # Nor does a zero that standardising has turned into -0.0614006.
        count = min(rows, _MOST_TAIL) if rows and value and value == round(value, 3) else 1e-9
        size = 1.0 if self.logs else abs(value) or 1.0
        centre = float(outward(np.array(value), self.side, self.logs)) - size
        return power_law(self.side, self.logs, value, centre, size, count, _LEAST_INDEX)


def power_law(
    side: int, logs: bool, edge: float, centre: float, reach: float, count: float, index: float
) -> Tail:
    """A tail with a given extreme value index, as if fitted to ``count`` rows."""
    weights = tuple(float(at == 0) for at in range(len(POWERS)))
    return Tail(side, logs, edge, centre, reach, count, weights, (count * index,) * len(POWERS))


def _are_rounded(values: np.ndarray) -> np.ndarray:
    """Whether each lies evenly between its neighbours, so that its repeats come from rounding.

    Other repeats, such as the price of one product, are one observation.
    """
    steps = np.abs(values[1:] - values[:-1])
    if len(steps) == 1:
        return np.repeat(steps == 1, 2)
    even = np.abs(steps[1:] - steps[:-1]) <= 0.01 * steps[1:]
    return np.concatenate([even[:1], even, even[-1:]])


_MARKS = np.unique(np.floor(1.2 ** np.arange(140)).astype(np.int64) - 1)
"""Depths at which a side is looked at first."""
