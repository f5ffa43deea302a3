"""How far beyond the last ordinary value of a group a number must lie to be extreme.

The tail is taken to be exponential after a transform that ranges from quadratic (a normal tail)
to logarithmic (a power law). No single shape is trusted: the fence stands where every shape,
handicapped by how badly it fits, agrees that a value is too far out.
"""

import math

import numpy as np

from oddrows.subspaces.compiling import kernel

SHAPES = np.array([-2, -0.5, -0.15, 1e-3, 0.06, 0.12, 0.25, 0.5, 1, 2, 5, 15, 100, 1e4])
"""For an excess x in units of the mean: ``x - s * x * x`` if s < 0, else ``log1p(s * x) / s``."""

MOST_POINTS = 80
_MOST_TAIL_ROWS = 250
_SMALL_TAIL_ROWS = 50
_LEAST_TAIL_VALUES = 8

# Where `fit_tail` leaves its results.
REACH, BEND, WEIGHT, STEP = range(4)


@kernel
def fit_tail(
    values: np.ndarray,
    counts: np.ndarray,
    anchor: int,
    median: float,
    rows_above_median: int,
    beyond: int,
    least_scale: float,
    bar: float,
    prior: np.ndarray,
    scratch: np.ndarray,
    fit: np.ndarray,
) -> None:
    """Fit the tail that ends at ``values[anchor]``, with ``beyond`` rows set aside past it.

    ``values`` are a group's distinct values, outermost first. A gap of ``fit[REACH]`` has the
    evidence ``bar``. ``prior`` handicaps each shape; its fitted handicap is left in scratch[2].
    """
    points, weights, handicaps, totals = scratch[0], scratch[1], scratch[2], scratch[3]
    wanted = min(max(rows_above_median // 2, _SMALL_TAIL_ROWS), _MOST_TAIL_ROWS)
    stop, size, weight, step = anchor, 0, 0.0, math.inf
    while stop + 1 < len(values) and values[stop] > median:
        if weight >= wanted and stop - anchor >= _LEAST_TAIL_VALUES:
            break
        # Deep in the tail, neighbours are pooled: their logs are most of the cost.
        if size == 0 or weights[size - 1] * 6 > weight:
            points[size] = weights[size] = 0.0
            size += 1
        rows = min(counts[stop], wanted)
        points[size - 1] += rows * (values[stop] - values[anchor])
        weights[size - 1] += rows
        weight += rows
        step = min(step, values[stop] - values[stop + 1])
        stop += 1
    for shape in range(len(SHAPES)):
        handicaps[shape] = 0.0
    if size == 0:
        # The anchor is the median, as in a mostly-zero column: take the scale from the other side.
        stop = min(anchor + _LEAST_TAIL_VALUES, len(values) - 1)
        for index in range(anchor + 1, stop + 1):
            weight += min(counts[index], wanted)
        scale = max(values[anchor] - values[stop], least_scale)
        weight = wanted if weight == 0 else weight
        fit[REACH] = scale * weight * math.expm1(bar / weight) if scale > 0 else math.inf
        fit[BEND], fit[WEIGHT], fit[STEP] = 1e-3 / scale, weight, 0.0
        return

    top, unit = values[anchor] - values[stop], 0.0
    for point in range(size):
        points[point] = points[point] / weights[point] + top
        unit += points[point] * weights[point] / weight
    top /= unit
    best = math.inf
    for shape in range(len(SHAPES)):
        bend = SHAPES[shape]
        total, misfit = beyond * _transformed(top, bend), prior[shape]
        for point in range(size):
            excess = points[point] / unit
            transformed = _transformed(excess, bend)
            total += weights[point] * transformed
            slope = math.log1p(-2 * bend * excess) if bend < 0 else -bend * transformed
            misfit -= weights[point] * slope
        totals[shape], handicaps[shape] = total, misfit + weight * math.log(total)
        best = min(best, handicaps[shape])

    fit[REACH], fit[BEND] = least_scale * bar, 1e-3 / unit
    fit[WEIGHT], fit[STEP] = weight, step
    for shape in range(len(SHAPES)):
        bend = SHAPES[shape]
        handicaps[shape] -= best
        end = _transformed(top, bend) + totals[shape] * math.expm1(
            (bar - handicaps[shape]) / weight
        )
        if bend < 0:
            excess = (1 - math.sqrt(1 - 4 * bend * max(end, 0.0))) / (2 * bend)
        else:
            excess = math.expm1(min(bend * end, 200.0)) / bend
        if (excess - top) * unit > fit[REACH]:
            fit[REACH] = (excess - top) * unit
            fit[BEND] = max(bend / (1 + abs(bend) * top), 1e-3) / unit


@kernel
def _transformed(excess: float, bend: float) -> float:
    return excess - bend * excess * excess if bend < 0 else math.log1p(bend * excess) / bend


@kernel
def gap_evidence(gap: float, reach: float, bend: float, weight: float, bar: float) -> float:
    """Evidence against a value this far past the anchor: 0 at no gap, ``bar`` at ``reach``."""
    share = math.log1p(min(bend * gap, 1e300)) / math.log1p(bend * reach)
    return weight * math.log1p(math.expm1(bar / weight) * share)
