"""The compiled search of one number's groups for the last ordinary value on each side.

A group is a run of ranks in ascending order, and a rank is a position in the number's distinct
values. Values are multiplied by their side, 1 or -1, so that outwards is always up.
"""

import math
from typing import NamedTuple

import numpy as np

from oddrows.findings.tails import SHAPES, fit_tail, gap_evidence
from oddrows.subspaces.compiling import inner_kernel, kernel

LEAST_ROWS = 8
FIELDS = 15
"""Per fence: level, side, rows, beyond, anchor, opposite, nearest, farthest, then its curve."""

_MOST_EXTREME_VALUES = 32
_MOST_VALUES = 300
_LEAST_RANK_EVIDENCE = 6.0
_LEAST_GAP_EVIDENCE = 1.0
_NEARBY_BANDS = 2


class Groups(NamedTuple):
    ranks: np.ndarray
    starts: np.ndarray
    distinct: np.ndarray
    below: np.ndarray
    """Per rank, how many of all the rows have a lower one; and then how many there are."""
    alone: bool
    """The one group is the whole column."""
    banded: bool
    least_scale: float
    allowance: float
    bar: float
    """The evidence that a flag needs by default, at which the fence is exact."""


def fit_groups(groups: Groups, priors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A line of FIELDS per fence, and for a whole column each side's handicap per tail shape."""
    lines = np.empty((2 * len(groups.starts), FIELDS))
    handicaps, scratch = priors.copy(), np.empty((6, _MOST_VALUES))
    count = _fit_groups(groups, priors, scratch, handicaps, lines)
    return lines[:count].copy(), handicaps


@kernel
def sort_by_level(
    levels: np.ndarray,
    rows: np.ndarray,
    ranks: np.ndarray,
    gathered: np.ndarray,
    starts: np.ndarray,
    grouped: np.ndarray,
) -> None:
    """A counting sort of ``ranks`` by their rows' levels, which keeps each level's in order."""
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


def most_extremes(rows: int) -> int:
    """More rows than this past a gap are a second mode, not outliers."""
    return min(int(math.sqrt(rows) / 2) + 1, rows // 8)


_most_extremes = inner_kernel(most_extremes)


@kernel
def _fit_groups(
    groups: Groups,
    priors: np.ndarray,
    scratch: np.ndarray,
    handicaps: np.ndarray,
    lines: np.ndarray,
) -> int:
    count = 0
    for place in range(2 * (len(groups.starts) - 1)):
        level, side = place // 2, 2 * (place % 2) - 1
        rows = groups.starts[level + 1] - groups.starts[level]
        if rows < LEAST_ROWS:
            continue
        most = _most_extremes(rows)
        if _held_in(groups, level, side, most, 0) >= _LEAST_RANK_EVIDENCE:
            prior, fitted = priors[place % 2], handicaps[place % 2]
            count += _fit_side(groups, level, side, prior, scratch, fitted, lines[count])
    return count


@inner_kernel
def _fit_side(
    groups: Groups,
    level: int,
    side: int,
    prior: np.ndarray,
    scratch: np.ndarray,
    handicaps: np.ndarray,
    line: np.ndarray,
) -> bool:
    """Try each anchor from the innermost outwards, up to the first that has a clear gap."""
    rows = groups.starts[level + 1] - groups.starts[level]
    most, values, counts = _most_extremes(rows), scratch[4], scratch[5]
    size, above = _read_tail(groups, level, side, values, counts)
    median, nearby = _value(groups, level, side, rows // 2), _nearby(groups, level, side)
    inner = _value(groups, level, side, rows - 1 - most)
    anchor = beyond = 0
    while anchor < min(size - 1, _MOST_EXTREME_VALUES) and beyond + counts[anchor] <= most:
        beyond += int(counts[anchor])
        anchor += 1
    best, is_kept = 0.0, False
    while anchor >= 0 and best < groups.bar and (anchor > 0 or best == 0):
        start = max(values[anchor], nearby)
        gap = values[anchor - 1] - start if anchor else 0.0
        # In a context, the test on ranks already counts against a crowd of outliers.
        handicap = (1 + groups.alone) * math.log(beyond + 1)
        bar = groups.bar + handicap
        # No tail is taken to be lighter than a normal one that reaches the anchor.
        scale = max((values[anchor] - median) / (2 * math.log(rows)), groups.least_scale)
        if anchor == 0 or gap > 2 * scale:
            spread = values[anchor] - inner
            if spread <= groups.least_scale and (groups.least_scale > 0 or not groups.alone):
                # The ordinary rows all have one value, so any other stands out.
                step = 1e-9 * abs(median)
                reach = max(step, groups.least_scale * bar, 1e-300)
                bend, weight = 1 / reach, float(rows)
            else:
                tail = (values, counts, size, anchor, median, above, beyond)
                step, reach, bend, weight = fit_tail(tail, scale, bar, prior, scratch)
            evidence = gap_evidence(max(gap - step, 0.0), reach, bend, weight, bar) - handicap
            if anchor == 0 or evidence > max(best, _LEAST_GAP_EVIDENCE):
                best, cap = evidence, _held_in(groups, level, side, beyond, beyond)
                is_kept = reach < math.inf and cap >= _LEAST_RANK_EVIDENCE
                line[0], line[1], line[2], line[3] = level, side, rows, beyond
                line[4], line[5] = (
                    side * values[anchor],
                    side * _value(groups, level, side, rows - 1),
                )
                line[6], line[7] = side * values[max(anchor - 1, 0)], side * values[0]
                line[8], line[9], line[10], line[11] = start + step, reach, bend, weight
                line[12], line[13] = bar, handicap + groups.allowance
                line[14] = cap - groups.allowance
                for shape in range(len(SHAPES)):
                    handicaps[shape] = scratch[2, shape]
        anchor -= 1
        beyond -= int(counts[max(anchor, 0)])
    return is_kept


@inner_kernel
def _rank(groups: Groups, level: int, side: int, depth: int) -> int:
    """The rank of the row that has ``depth`` of its group's rows further out."""
    starts = groups.starts
    return groups.ranks[starts[level + 1] - 1 - depth if side > 0 else starts[level] + depth]


@inner_kernel
def _value(groups: Groups, level: int, side: int, depth: int) -> float:
    return side * groups.distinct[_rank(groups, level, side, depth)]


@inner_kernel
def _read_tail(
    groups: Groups, level: int, side: int, values: np.ndarray, counts: np.ndarray
) -> tuple[int, int]:
    """Fill in the outermost distinct values; returns how many, and the rows past the median."""
    rows = groups.starts[level + 1] - groups.starts[level]
    size = depth = 0
    above, median = rows // 2, _rank(groups, level, side, rows // 2)
    while depth < rows and size < _MOST_VALUES:
        rank, first = _rank(groups, level, side, depth), depth
        while depth < rows and _rank(groups, level, side, depth) == rank:
            depth += 1
        values[size], counts[size] = side * groups.distinct[rank], depth - first
        above = first if rank == median else above
        size += 1
    return size, above


@inner_kernel
def _nearby(groups: Groups, level: int, side: int) -> float:
    """The furthest out that two rows of a band close by go. Up to there, nothing is odd."""
    furthest = -math.inf
    stop = min(level + _NEARBY_BANDS + 1, len(groups.starts) - 1) if groups.banded else 0
    for other in range(max(level - _NEARBY_BANDS, 0), stop):
        if other != level and groups.starts[other + 1] - groups.starts[other] > 1:
            furthest = max(furthest, _value(groups, other, side, 1))
    return furthest


@inner_kernel
def _held_in(groups: Groups, level: int, side: int, depth: int, beyond: int) -> float:
    """Evidence per outlier against all but ``beyond`` rows staying within the one at ``depth``.

    It bounds a binomial tail on ranks, so it holds whatever the number's distribution.
    """
    if groups.alone:
        return math.inf
    rows, below = groups.starts[level + 1] - groups.starts[level], groups.below
    rank, outliers = _rank(groups, level, side, depth), max(beyond, 1)
    inside = below[rank + 1] if side > 0 else below[-1] - below[rank]
    free, most = rows - beyond, _most_extremes(rows)
    if rank == _rank(groups, level, side, rows - 1 - most):
        # Nearly all have this one value: one row picks it, and a few may lie on its other side.
        inside, free = below[rank + 1] - below[rank], free - 1 - most
    evidence = free * math.log(below[-1] / inside) - outliers * (1 + math.log(rows / outliers))
    return evidence / (outliers * math.sqrt(outliers))
