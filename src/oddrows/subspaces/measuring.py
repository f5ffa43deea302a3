"""Exact distances from a point to the members of some bins, in one subspace."""

from typing import Any

import numpy as np

from oddrows.compute.compiling import inner_kernel
from oddrows.subspaces.hits import Hits
from oddrows.subspaces.packing import pick, put_from, set_lanes
from oddrows.subspaces.reductions import bits, count_bits, lane_sum, lowest_bit
from oddrows.subspaces.tiles import BIN, Tiles
from oddrows.subspaces.vectors import LANES, gap, get, get_many, put, smaller, where

AT_ONCE = LANES // BIN
"""Bins are measured in groups of so many."""
_HIGHEST_GUESS = 230
"""A guess that proves too low costs a second sweep, and one too high only some more bins."""


@inner_kernel
def first_shift(tiles: Tiles, axes: int, own: np.ndarray, listed: np.ndarray, wanted: int) -> int:
    """One that fits the k-distance in a byte, judged on the nearest of 32 samples of points."""
    count = tiles.bins
    rounds = min(count // AT_ONCE, max(count // (2 * LANES), 4))
    for entry in range(rounds * AT_ONCE):
        put(listed, entry, entry * (count // (rounds * AT_ONCE)))
    one, two, three, four = _measure(tiles, axes, own, listed, 0)
    for turn in range(1, rounds):
        apart = _measure(tiles, axes, own, listed, turn * AT_ONCE)
        one, two = smaller(one, apart[0]), smaller(two, apart[1])
        three, four = smaller(three, apart[2]), smaller(four, apart[3])
    radius = (lane_sum(one) + lane_sum(two) + lane_sum(three) + lane_sum(four)) / LANES
    # The rows within a radius go with a power of it.
    radius *= (wanted * rounds / (count * BIN)) ** (1 / (count_bits(axes) + 2))
    shift = 0
    while radius > _HIGHEST_GUESS:
        radius, shift = radius / 2, shift + 1
    return shift


@inner_kernel
def collect_members(
    tiles: Tiles,
    axes: int,
    own: np.ndarray,
    listed: np.ndarray,
    start: int,
    stop: int,
    radius: int,
    hits: Hits,
    end: int,
) -> int:
    """Append to the hits those members of some listed bins that are within the radius."""
    for first in range(start, stop, AT_ONCE):
        one, two, three, four = _measure(tiles, axes, own, listed, first)
        end = _collect(tiles, get(listed, first), one, radius, hits, end)
        end = _collect(tiles, get(listed, first + 1), two, radius, hits, end)
        end = _collect(tiles, get(listed, first + 2), three, radius, hits, end)
        end = _collect(tiles, get(listed, first + 3), four, radius, hits, end)
    return end


@inner_kernel
def _collect(tiles: Tiles, listed: int, apart: Any, radius: int, hits: Hits, end: int) -> int:
    chosen = bits(apart < radius + 1) & get(tiles.members, listed)
    lanes = set_lanes(chosen)
    put_from(hits.positions, end, lanes * tiles.bins + listed)
    put_from(hits.distances, end, pick(apart, lanes))
    return end + count_bits(chosen)


@inner_kernel
def _measure(tiles: Tiles, axes: int, own: np.ndarray, listed: np.ndarray, first: int) -> Any:
    """The exact distances to the members of four bins, which share the loop over the axes."""
    values = tiles.by_bin
    rows = (
        values[np.uint64(get(listed, first))],
        values[np.uint64(get(listed, first + 1))],
        values[np.uint64(get(listed, first + 2))],
        values[np.uint64(get(listed, first + 3))],
    )
    one = two = three = four = get_many(values, 0, BIN) * 0
    numeric = axes & (1 << tiles.numbers) - 1
    categories = axes - numeric
    while numeric:
        axis, numeric = lowest_bit(numeric), numeric & numeric - 1
        place = get(own, axis)
        one = one + gap(get_many(rows[0], axis, BIN), place)
        two = two + gap(get_many(rows[1], axis, BIN), place)
        three = three + gap(get_many(rows[2], axis, BIN), place)
        four = four + gap(get_many(rows[3], axis, BIN), place)
    while categories:
        axis, categories = lowest_bit(categories), categories & categories - 1
        place, step = get(own, axis), tiles.mismatch
        one = where(get_many(rows[0], axis, BIN) == place, one, one + step)
        two = where(get_many(rows[1], axis, BIN) == place, two, two + step)
        three = where(get_many(rows[2], axis, BIN) == place, three, three + step)
        four = where(get_many(rows[3], axis, BIN) == place, four, four + step)
    return one, two, three, four
