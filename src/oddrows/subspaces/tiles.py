"""One-byte lower bounds on the distances from a point to all others, in many subspaces at once.

An axis's term, shifted right and held at 255, is one byte. Subspaces share partial sums of those
terms, so that each is the sum of two: one add and one minimum per 32 pairs. Only the smallest
bound in each *bin* of eight points is kept. A *tile* is 32 bins, and stays in the first cache.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from oddrows.compute.compiling import inner_kernel
from oddrows.subspaces.points import Points
from oddrows.subspaces.reductions import fold_smallest
from oddrows.subspaces.vectors import (
    LANES,
    aligned,
    gap,
    get,
    get_many,
    larger,
    like,
    padded,
    put,
    saturating_sum,
    smaller,
    where,
)

BIN = 8
TILE = BIN * LANES
TOP_LEVEL = 255


GUARD_BITS = 3
"""Terms come from 16-bit coordinates that are at least this much finer than a level."""


class Tiles(NamedTuple):
    """Member m of bin b is point ``m * bins + b``, so that like points lie in different bins."""

    bins: int
    by_bin: np.ndarray
    """Coordinates, of shape (bins, axes, members)."""
    by_tile: np.ndarray
    """Of shape (grids, tiles, axes, members, 32 bins). Grid g is 4 ** g times coarser, and wraps
    around at 16 bits, which can only bring points closer."""
    weights: np.ndarray
    """Per point, capped at k + 1."""
    members: np.ndarray
    """Per bin, a bit for each member that is not padding. A last bin, past the tiles, has none."""
    numbers: int
    mismatch: int


class Sums(NamedTuple):
    """Partial sum i is axis i's term; then comes zero; then the sum of each pair in ``steps``."""

    steps: np.ndarray
    halves: np.ndarray
    """Per subspace, the two partial sums that make it."""
    masks: np.ndarray
    """Per subspace, a bit for each of its axes."""


class Chosen(NamedTuple):
    """Room for some subspaces, their halves, and where each run with the same first half stops."""

    subspaces: np.ndarray
    lefts: np.ndarray
    rights: np.ndarray
    stops: np.ndarray


def make_tiles(points: Points, k: int) -> Tiles:
    kind, count, axes = points.lane_type(k), points.n_fitted, len(points.spans)
    bins = padded(-(-count // BIN))
    slots = np.arange(BIN * bins).reshape(BIN, bins)
    coordinates = points.coordinates(kind)
    values = coordinates[:, np.where(slots < count, slots, slots[0] % count)]
    by_bin = aligned((bins + 1, axes, BIN), kind)
    by_bin[-1], by_bin[:-1] = 0, values.transpose(2, 0, 1)
    values = values.reshape(axes, BIN, -1, LANES).transpose(2, 0, 1, 3).copy()
    grids = max(int(coordinates.max()).bit_length() - 7, 2) // 2
    by_tile = aligned((grids, *values.shape), np.int16)
    for grid in by_tile:
        np.copyto(grid, values, "unsafe")
        values[:, : points.numbers] >>= 2
    weights = np.minimum(points.weights[:count], k + 1).astype(kind)
    members = np.append(np.packbits(slots < count, axis=0, bitorder="little"), np.uint8(0))
    return Tiles(bins, by_bin, by_tile, weights, members, points.numbers, points.mismatch)


def plan_sums(subspaces: np.ndarray) -> Sums:
    """Cut the axes where the subspaces have the fewest different halves; then halve again."""
    axes = subspaces.shape[1]
    masks = [int(mask) for mask in subspaces @ (1 << np.arange(axes))]
    steps: list[tuple[int, int]] = []

    @cache
    def partial_sum(mask: int) -> int:
        if mask.bit_count() < 2:
            return mask.bit_length() - 1 if mask else axes
        first, stop = (mask & -mask).bit_length() - 1, mask.bit_length()
        # The roundest position between them, so that different masks are cut in the same places.
        cut = max(range(first + 1, stop), key=lambda position: position & -position)
        steps.append((partial_sum(mask % (1 << cut)), partial_sum(mask >> cut << cut)))
        return axes + len(steps)

    cut = min(
        range(axes),
        key=lambda at: len({m >> at for m in masks}) + len({m % (1 << at) for m in masks}),
    )
    halves = [(partial_sum(mask % (1 << cut)), partial_sum(mask >> cut << cut)) for mask in masks]
    return Sums(np.array(steps, np.int64).reshape(-1, 2), np.array(halves), np.array(masks))


@inner_kernel
def grid_for(tiles: Tiles, shift: int) -> int:
    return min(max(shift - GUARD_BITS, 0) >> 1, len(tiles.by_tile) - 1)


@inner_kernel
def radius_of_level(tiles: Tiles, level: int, shift: int, axes: int) -> int:
    """Whoever is within this radius has a bound of at most the level."""
    rounding = axes * ((1 << 2 * grid_for(tiles, shift)) - 1)
    return ((level + 1) << shift) - 1 - rounding


@inner_kernel
def bound_bins(
    tiles: Tiles,
    sums: Sums,
    own: np.ndarray,
    shift: int,
    chosen: Chosen,
    count: int,
    partial_sums: np.ndarray,
    minima: np.ndarray,
) -> None:
    """Write ``minima[i, tile]``, the 32 bins' bounds in the subspace ``chosen.subspaces[i]``."""
    axes, grid = len(own), grid_for(tiles, shift)
    values, rest = tiles.by_tile[grid], min(shift - 2 * grid, 15)
    mismatch = like(partial_sums, smaller(tiles.mismatch >> shift, TOP_LEVEL))
    for tile in range(len(values)):
        for axis in range(tiles.numbers):
            place = get(own, axis) >> 2 * grid
            for member in range(BIN):
                term = gap(get(values, (tile * axes + axis) * BIN + member), place) >> rest
                put(partial_sums, axis * BIN + member, smaller(larger(term, 0), TOP_LEVEL))
        for axis in range(tiles.numbers, axes):
            place = get(own, axis)
            for member in range(BIN):
                same = get(values, (tile * axes + axis) * BIN + member) == place
                put(partial_sums, axis * BIN + member, where(same, 0, mismatch))
        for step in range(len(sums.steps)):
            left = get_many(partial_sums, sums.steps[np.uint64(step), 0], TILE)
            right = get_many(partial_sums, sums.steps[np.uint64(step), 1], TILE)
            put(partial_sums, axes + 1 + step, saturating_sum(left, right))
        # Successive subspaces mostly share their first half, which stays in registers.
        index, stride = 0, minima.shape[1]
        while index < count:
            left, stop = (
                get_many(partial_sums, get(chosen.lefts, index), TILE),
                get(chosen.stops, index),
            )
            for entry in range(index, stop):
                right = get_many(partial_sums, get(chosen.rights, entry), TILE)
                put(minima, entry * stride + tile, fold_smallest(saturating_sum(left, right)))
            index = stop


@inner_kernel
def choose(sums: Sums, shifts: np.ndarray, shift: int, chosen: Chosen) -> int:
    """List the subspaces with this shift; returns how many they are."""
    count = 0
    for subspace in range(len(shifts)):
        put(chosen.subspaces, count, subspace)
        put(chosen.lefts, count, sums.halves[subspace, 0])
        put(chosen.rights, count, sums.halves[subspace, 1])
        count += shifts[subspace] == shift
    stop = count
    for index in range(count - 1, -1, -1):
        put(chosen.stops, index, stop)
        stop = index if chosen.lefts[index - 1] != get(chosen.lefts, index) else stop
    return count
