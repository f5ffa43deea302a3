"""Numbers in one byte each: a test that rules out a leaf at a quarter of the cost."""

from typing import NamedTuple

import numpy as np

from oddrows.compute.compiling import inner_kernel
from oddrows.subspaces.points import by_block
from oddrows.subspaces.reductions import bits, lowest_bit
from oddrows.subspaces.vectors import LANES, get, larger, like, saturating_sum, smaller

_FEWEST_NUMBERS = 4
"""With fewer, the boxes alone leave few leaves without a hit."""


class Sketch(NamedTuple):
    values: np.ndarray
    """Of shape (leaves, numeric axes, 32); without axes where a sketch would not pay."""
    lows: np.ndarray
    """Per axis, the coordinate at level 0."""
    steps_per_level: int


def make_sketch(numbers: np.ndarray) -> Sketch:
    """From the numeric axes, of shape (axes, leaves, 32). Rare far values are moved in."""
    if len(numbers) < _FEWEST_NUMBERS:
        return Sketch(np.empty((0, 0, LANES), np.uint8), np.empty(0, numbers.dtype), 1)
    sample = np.sort(numbers[:, :, 0], axis=1)
    spare = sample.shape[1] // 200
    low, high = sample[:, spare], sample[:, -1 - spare]
    steps = int((high - low).max()) // 255 + 1
    levels = as_levels(numbers.T, low, steps).T
    return Sketch(by_block(levels), low.copy(), steps)


def as_levels(coordinates: np.ndarray, lows: np.ndarray, steps_per_level: int) -> np.ndarray:
    """Coordinates, with the axes last, as a sketch holds them."""
    levels = (coordinates[..., : len(lows)] - lows) // steps_per_level
    return levels.clip(0, 255).astype(np.uint8, order="C")


@inner_kernel
def leaves_in_reach(
    sketch: Sketch, own_levels: np.ndarray, node: int, leaves: int, radius: int
) -> int:
    """Of a node's leaves, given as bits, those that may hold a point within ``radius`` of one."""
    axes = sketch.values.shape[1]
    # Rounding adds less than one level per axis.
    levels = radius // sketch.steps_per_level + axes
    if not axes or levels >= 255:
        return leaves
    in_reach = 0
    while leaves:
        lane = lowest_bit(leaves)
        leaves &= leaves - 1
        total = like(sketch.values, 0)
        for axis in range(axes):
            own = get(own_levels, axis)
            theirs = get(sketch.values, (node * LANES + lane) * axes + axis)
            total = saturating_sum(total, larger(theirs, own) - smaller(theirs, own))
        in_reach |= np.int64(bits(total <= levels) != 0) << lane
    return in_reach
