"""How far past the last ordinary value of a group, its anchor, a number must lie to be extreme.

The tail is taken to be exponential after a transform that ranges from quadratic (a normal tail)
to logarithmic (a power law). No single shape is trusted: the fence stands where every shape,
penalised by how badly it fits, agrees that a value is too far out.
"""

import math
from dataclasses import dataclass

import numpy as np

from oddrows.compute.compiling import kernel
from oddrows.compute.records import Records

SHAPES = np.array([-2, -0.5, -0.15, 1e-3, 0.06, 0.12, 0.25, 0.5, 1, 2, 5, 15, 100, 1e4])
"""For an excess x in units of the mean: ``x - s * x * x`` if s < 0, else ``log1p(s * x) / s``."""

SHAPE_PRIOR = 8 * np.log1p(np.maximum(SHAPES, 0))
"""A few rows cannot rule out the wildest tails, so these must earn their place by fitting."""

NO_BEND = 1e-3
MOST_ANCHORS = 33

_LIGHT = SHAPES < 0
_MOST_TAIL_ROWS = 250
_SMALL_TAIL_ROWS = 100
_MOST_TIED_ROWS = 2000
_LEAST_TAIL_VALUES = 8
_MOST_VALUES = MOST_ANCHORS + _MOST_TAIL_ROWS + 1
_MOST_POINTS = 48


@dataclass(frozen=True, eq=False)
class Sides(Records):
    """Sides of groups. Values are multiplied by the side, 1 or -1, so that outwards is up."""

    group: np.ndarray
    side: np.ndarray
    outermost: np.ndarray
    """Its position in the ranks, which are in ascending order within each group."""
    rows: np.ndarray
    most: np.ndarray
    """How many rows may lie past an anchor."""
    median: np.ndarray
    nearby: np.ndarray
    """Up to this value nothing is odd, whatever the group holds."""


@dataclass(frozen=True, eq=False)
class Tails(Records):
    """Possible anchors, from the outermost inwards, each with the tail that ends at it."""

    owner: np.ndarray
    """A position in ``Sides``."""
    beyond: np.ndarray
    anchor: np.ndarray
    nearest: np.ndarray
    """The next value outwards."""
    scale: np.ndarray
    """The least that the tail's scale may be taken to be."""
    length: np.ndarray
    step: np.ndarray
    """The smallest difference between the tail's values."""
    excesses: np.ndarray
    weights: np.ndarray
    """The tail's rows pooled into points, coarser further in, which saves most of the logs."""


def read_tails(sides: Sides, ranks: np.ndarray, distinct: np.ndarray, least_scale: float) -> Tails:
    facts = np.empty((MOST_ANCHORS * len(sides), 7))
    pooled = np.zeros((len(facts), 2, _MOST_POINTS))
    scratch = np.empty((2, _MOST_VALUES))
    arrays = (ranks, distinct, *sides.arrays()[1:])
    count, width = _read_tails(*arrays, least_scale, *scratch, facts, pooled)
    owner, beyond, anchor, nearest, scale, length, step = facts[:count].T
    # Rounded values stand for an interval, so the tail starts half a step above the value below.
    length = length - np.minimum(step, length) / 2
    sums, weights = pooled[:count, 0, :width], pooled[:count, 1, :width]
    excesses = np.where(weights > 0, sums / np.maximum(weights, 1) + length[:, None], 0.0)
    wholes = owner.astype(np.int64), beyond.astype(np.int64)
    return Tails(*wholes, anchor, nearest, scale, length, step, excesses, weights)


def fit_shapes(
    tails: Tails, bars: np.ndarray, priors: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per tail: the gap that has the evidence ``bars``, its curve's bend, each shape's penalty."""
    weight = tails.weights.sum(axis=1, keepdims=True)
    unit = _sums(tails.excesses * tails.weights)[:, None] / weight
    excesses, top = (tails.excesses / unit)[:, None], tails.length[:, None] / unit
    transformed = _transformed(excesses, SHAPES[:, None])
    slopes = -SHAPES[:, None] * transformed
    slopes[:, _LIGHT] = np.log1p(-2 * SHAPES[_LIGHT, None] * excesses)
    end = _transformed(top[:, None], SHAPES[:, None])[..., 0]
    totals = _sums(transformed * tails.weights[:, None]) + tails.beyond[:, None] * end
    misfit = priors + weight * np.log(totals) - _sums(slopes * tails.weights[:, None])
    penalties = misfit - misfit.min(axis=1, keepdims=True)
    fence = np.maximum(end + totals * np.expm1((bars[:, None] - penalties) / weight), 0)
    light = (1 - np.sqrt(1 + 4 * abs(SHAPES) * fence)) / (2 * SHAPES)
    gaps = np.where(_LIGHT, light, np.expm1(np.minimum(SHAPES * fence, 200)) / SHAPES) - top
    shape = SHAPES[gaps.argmax(axis=1), None]
    bend = np.maximum(shape / (1 + abs(shape) * top), NO_BEND) / unit
    return gaps.max(axis=1) * unit[:, 0], bend[:, 0], penalties


def gap_evidence(
    gap: np.ndarray, reach: np.ndarray, bend: np.ndarray, weight: np.ndarray, bar: np.ndarray
) -> np.ndarray:
    """Evidence against a value this far past the anchor: 0 at no gap, ``bar`` at ``reach``."""
    share = np.log1p(np.minimum(bend * gap, 1e300)) / np.log1p(bend * reach)
    return weight * np.log1p(np.expm1(bar / weight) * share)


def _sums(terms: np.ndarray) -> np.ndarray:
    """In order, so that the zeros that pad a short tail cannot change the rounding."""
    return np.cumsum(terms, axis=-1)[..., -1]


def _transformed(excesses: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    light, heavy = shapes[_LIGHT], shapes[~_LIGHT]
    parts = (excesses - light * excesses**2, np.log1p(heavy * excesses) / heavy)
    return np.concatenate(parts, axis=1)


@kernel
def _read_tails(
    ranks: np.ndarray,
    distinct: np.ndarray,
    sides: np.ndarray,
    outermost: np.ndarray,
    rows: np.ndarray,
    most: np.ndarray,
    medians: np.ndarray,
    nearby: np.ndarray,
    least_scale: float,
    values: np.ndarray,
    counts: np.ndarray,
    facts: np.ndarray,
    pooled: np.ndarray,
) -> tuple[int, int]:
    """Fill a line of ``facts`` and ``pooled`` per anchor; returns how many, and the most points."""
    found, width = 0, 1
    for owner in range(len(sides)):
        side, median = sides[owner], medians[owner]
        size, above = 0, 0
        for depth in range(rows[owner]):
            value = side * distinct[ranks[outermost[owner] - side * depth]]
            if size == 0 or value != values[size - 1]:
                if size == _MOST_VALUES:
                    above = rows[owner] // 2 if value > median else above
                    break
                values[size], counts[size] = value, 0
                size += 1
            counts[size - 1] += 1
            above += value > median
        wanted = min(max(above // 2, _SMALL_TAIL_ROWS), _MOST_TAIL_ROWS)

        beyond = 0.0
        for anchor in range(min(size, MOST_ANCHORS)):
            value, nearest = values[anchor], values[max(anchor - 1, 0)]
            beyond += counts[anchor - 1] if anchor else 0.0
            if beyond > most[owner]:
                break
            # No tail is taken to be lighter than a normal one that reaches the anchor.
            scale = max((value - median) / (2 * math.log(rows[owner])), least_scale)
            if anchor and nearest - max(value, nearby[owner]) <= 2 * scale:
                continue
            # An anchor at the median, as in a mostly-zero column, borrows the other side's values.
            borrows = int(value <= median)
            stop, point, weight, step = anchor, 0, 0.0, math.inf
            while stop + 1 < size and (borrows or values[stop] > median):
                if stop - anchor >= _LEAST_TAIL_VALUES and (borrows or weight >= wanted):
                    break
                point += 6 * pooled[found, 1, point] > weight
                taken = min(counts[stop + borrows], _MOST_TIED_ROWS)
                pooled[found, 0, point] += taken * (values[stop] - value)
                pooled[found, 1, point] += taken
                weight += taken
                step = min(step, values[stop] - values[stop + 1])
                stop += 1
            line = facts[found]
            line[0], line[1], line[2], line[3] = owner, beyond, value, nearest
            line[4], line[5], line[6] = scale, value - values[stop], step
            found, width = found + 1, max(width, point + 1)
    return found, width
