"""How far beyond the last ordinary value of a group a number must lie to be extreme.

The tail is taken to be exponential after a transform that ranges from quadratic (a normal tail)
to logarithmic (a power law). No single shape is trusted: the fence stands where every shape,
handicapped by how badly it fits, agrees that a value is too far out.
"""

import math

import numpy as np

from oddrows.subspaces.compiling import inner_kernel

SHAPES = np.array([-2, -0.5, -0.15, 1e-3, 0.06, 0.12, 0.25, 0.5, 1, 2, 5, 15, 100, 1e4])
"""For an excess x in units of the mean: ``x - s * x * x`` if s < 0, else ``log1p(s * x) / s``."""

SHAPE_PRIOR = 8 * np.log1p(np.maximum(SHAPES, 0))
"""A few rows cannot rule out the wildest tails, so these must earn their place by fitting."""

_MOST_TAIL_ROWS = 250
_SMALL_TAIL_ROWS = 50
_LEAST_TAIL_VALUES = 8
_NO_BEND = 1e-3

Tail = tuple[np.ndarray, np.ndarray, int, int, float, int, int]
"""A group's distinct values, outermost first; their counts; how many they are; the position of
the anchor, its last ordinary value; its median; the rows past the median and past the anchor."""


@inner_kernel
def fit_tail(
    tail: Tail, least_scale: float, bar: float, prior: np.ndarray, scratch: np.ndarray
) -> tuple[float, float, float, float]:
    """The values' resolution, and the reach, bend and weight of ``gap_evidence``.

    ``prior`` handicaps each shape; the handicaps after fitting are left in ``scratch[2]``.
    """
    values, counts, size, anchor, _, _, beyond = tail
    points, weights, handicaps, totals = scratch[0], scratch[1], scratch[2], scratch[3]
    count, stop, weight, step = _pool(tail, points, weights)
    if count == 0:
        # The anchor is the median, as in a mostly-zero column: the other side gives the scale.
        stop = min(anchor + _LEAST_TAIL_VALUES, size - 1)
        for index in range(anchor + 1, stop + 1):
            weight += min(counts[index], _SMALL_TAIL_ROWS)
        for shape in range(len(SHAPES)):
            handicaps[shape] = prior[shape]
        scale = max(values[anchor] - values[stop], least_scale)
        reach = scale * weight * math.expm1(bar / weight) if weight else math.inf
        return 0.0, reach, _NO_BEND / scale, weight

    top, unit = values[anchor] - values[stop], 0.0
    for point in range(count):
        points[point] = points[point] / weights[point] + top
        unit += points[point] * weights[point] / weight
    top /= unit
    best = math.inf
    for shape in range(len(SHAPES)):
        bend = SHAPES[shape]
        total, misfit = beyond * _transformed(top, bend), prior[shape]
        for point in range(count):
            transformed = _transformed(points[point] / unit, bend)
            slope = (
                math.log1p(-2 * bend * points[point] / unit) if bend < 0 else -bend * transformed
            )
            total += weights[point] * transformed
            misfit -= weights[point] * slope
        totals[shape], handicaps[shape] = total, misfit + weight * math.log(total)
        best = min(best, handicaps[shape])

    reach, gap_bend = least_scale * bar, _NO_BEND
    for shape in range(len(SHAPES)):
        bend = SHAPES[shape]
        handicaps[shape] -= best
        further = totals[shape] * math.expm1((bar - handicaps[shape]) / weight)
        gap = (_restored(_transformed(top, bend) + further, bend) - top) * unit
        if gap > reach:
            reach, gap_bend = gap, max(bend / (1 + abs(bend) * top), _NO_BEND)
    return step, reach, gap_bend / unit, weight


@inner_kernel
def _pool(tail: Tail, points: np.ndarray, weights: np.ndarray) -> tuple[int, int, float, float]:
    """Sum the tail's distances from the anchor into points, coarser further in, to save logs.

    Returns the number of points, the first value that is not in the tail, the tail's weight in
    rows, and the smallest step between its values.
    """
    values, counts, size, anchor, median, above, _ = tail
    wanted = min(max(above // 2, _SMALL_TAIL_ROWS), _MOST_TAIL_ROWS)
    stop, count, weight, step = anchor, 0, 0.0, math.inf
    while stop + 1 < size and values[stop] > median:
        if weight >= wanted and stop - anchor >= _LEAST_TAIL_VALUES:
            break
        if count == 0 or 6 * weights[count - 1] > weight:
            points[count] = weights[count] = 0.0
            count += 1
        rows = min(counts[stop], wanted)
        points[count - 1] += rows * (values[stop] - values[anchor])
        weights[count - 1] += rows
        weight += rows
        step = min(step, values[stop] - values[stop + 1])
        stop += 1
    return count, stop, weight, step


@inner_kernel
def _transformed(excess: float, bend: float) -> float:
    return excess - bend * excess * excess if bend < 0 else math.log1p(bend * excess) / bend


@inner_kernel
def _restored(transformed: float, bend: float) -> float:
    if bend < 0:
        return (1 - math.sqrt(1 - 4 * bend * max(transformed, 0.0))) / (2 * bend)
    return math.expm1(min(bend * transformed, 200.0)) / bend


@inner_kernel
def gap_evidence(gap: float, reach: float, bend: float, weight: float, bar: float) -> float:
    """Evidence against a value this far past the anchor: 0 at no gap, ``bar`` at ``reach``."""
    share = math.log1p(min(bend * gap, 1e300)) / math.log1p(bend * reach)
    return weight * math.log1p(math.expm1(bar / weight) * share)
