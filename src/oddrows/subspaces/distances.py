"""Distances from one point to 32 at a time, and the k-th smallest of them."""

from typing import Any

import numpy as np

from oddrows.compute.compiling import inner_kernel
from oddrows.subspaces.reductions import lane_max, lane_sum
from oddrows.subspaces.vectors import LANES, gap, get, larger, like, smaller, where


@inner_kernel
def block_distances(
    values: np.ndarray, block: int, own: np.ndarray, numbers: int, mismatch: int
) -> tuple[Any, Any]:
    """The distances from ``own`` to a block of 32 points, and the most that one axis adds.

    ``values`` has shape (blocks, axes, 32), and its first ``numbers`` axes are numeric.
    """
    axes = len(own)
    total = largest = differing = like(values, 0)
    for axis in range(numbers):
        term = gap(get(values, block * axes + axis), get(own, axis))
        total, largest = total + term, larger(largest, term)
    if numbers == axes:
        return total, largest
    differing = differing + (axes - numbers)
    for axis in range(numbers, axes):
        equal = get(values, block * axes + axis) == get(own, axis)
        differing = differing - where(equal, like(values, 1), 0)
    if mismatch > 1:
        differing = differing * mismatch
    return total + differing, larger(largest, smaller(differing, mismatch))


@inner_kernel
def copy_point(values: np.ndarray, position: int, own: np.ndarray) -> None:
    """Take one point out of its block."""
    for axis in range(len(own)):
        own[axis] = values[position >> 5, axis, position & 31]


@inner_kernel
def real_lanes(count: int, vector: int) -> int:
    """The bits of those lanes of a vector that hold one of ``count`` items, and not padding."""
    return (1 << smaller(count - vector * LANES, LANES)) - 1


@inner_kernel
def kth_distance(
    distances: np.ndarray, weights: np.ndarray, vectors: int, wanted: int, high: int, guess: int
) -> int:
    """The smallest distance within which the weights add up to ``wanted``.

    It must be at most ``high``. No weight may exceed ``wanted``, and padding must weigh nothing.
    """
    low = 0
    middle = smaller(guess, high - 1)
    while low < high:
        within = like(weights, 0)
        farthest = like(distances, 0)
        for vector in range(vectors):
            distance = get(distances, vector)
            near = distance <= middle
            within = smaller(within + where(near, get(weights, vector), 0), wanted)
            farthest = larger(farthest, where(near, distance, 0))
        if lane_sum(within) < wanted:
            low = middle + 1
            middle = smaller((low + high) >> 1, 2 * middle + 1)
        else:
            high = lane_max(farthest)
            # Without a weight to spare the answer is close: a lane that reached the cap hides some.
            middle = high - 1 if lane_sum(within) == wanted else (low + high) >> 1
    return high
