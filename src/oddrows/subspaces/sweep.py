"""Neighbours in many subspaces: all pairs are bounded in a byte each, and few are measured."""

from typing import NamedTuple

import numpy as np

from oddrows.compute.compiling import inner_kernel, kernel
from oddrows.subspaces.bins import (
    Bins,
    collect_members,
    first_shift,
    guess_levels,
    list_bins,
    make_bins,
)
from oddrows.subspaces.hits import Hits, hits_within, kth_hit, make_hits
from oddrows.subspaces.points import Points
from oddrows.subspaces.reductions import count_bits, lowest_bit
from oddrows.subspaces.tiles import (
    BIN,
    TOP_LEVEL,
    Chosen,
    Sums,
    Tiles,
    bound_bins,
    choose,
    make_tiles,
    plan_sums,
    radius_of_level,
)
from oddrows.subspaces.vectors import LANES, aligned, get, prefetch, put

_DONE = -1


class Found(NamedTuple):
    """Lists for some queries in every subspace; ``starts`` and ``k_distances`` by subspace."""

    starts: np.ndarray
    ends: np.ndarray
    """Per subspace, where its room ends; 0 once its lists did not fit."""
    others: np.ndarray
    distances: np.ndarray
    k_distances: np.ndarray
    measured: np.ndarray
    """Per subspace, how many bins were measured exactly."""


class _Query(NamedTuple):
    own: np.ndarray
    shifts: np.ndarray
    """Per subspace, the shift to try next."""
    may_refine: np.ndarray
    chosen: Chosen
    levels: np.ndarray
    partial_sums: np.ndarray


class Sweep:
    """The subspaces that are the rows of a boolean matrix, each with a number among its axes."""

    def __init__(self, points: Points, subspaces: np.ndarray, k: int) -> None:
        self._points, self._k = points, k
        self._tiles, self._sums = make_tiles(points, k), plan_sums(subspaces)
        self._coordinates = np.ascontiguousarray(points.coordinates(points.lane_type(k)).T)

    def search(self, queries: np.ndarray, rooms: np.ndarray) -> Found:
        """``rooms`` says how many entries each subspace's lists may have; 0 leaves it out."""
        tiles, sums, count = self._tiles, self._sums, len(rooms)
        kind, ends = tiles.weights.dtype, rooms.cumsum()
        starts = np.empty((count, len(queries) + 1), np.int64)
        starts[:, 0] = ends - rooms
        entries = np.empty(ends[-1], np.int32), np.empty(ends[-1], kind)
        k_distances = np.empty((count, len(queries)), kind)
        found = Found(starts, ends * (rooms > 0), *entries, k_distances, np.zeros(count, np.int64))
        partial_sums = aligned(
            (len(self._points.spans) + 1 + len(sums.steps), BIN, LANES), np.uint8
        )
        partial_sums.fill(0)
        query = _Query(
            np.empty(len(self._points.spans), kind),
            np.empty(count, np.int64),
            np.empty(count, bool),
            Chosen(*np.empty((4, count + 1), np.int64)),
            np.empty(count, np.int64),
            partial_sums,
        )
        room = query, make_bins(tiles, count, self._k), make_hits(len(tiles.weights), kind)
        wanted = self._points.wanted(self._k)[queries]
        _sweep(tiles, sums, self._coordinates[queries], wanted, *room, found)
        return found


@kernel
def _sweep(
    tiles: Tiles,
    sums: Sums,
    coordinates: np.ndarray,
    wanted: np.ndarray,
    query: _Query,
    bins: Bins,
    hits: Hits,
    found: Found,
) -> None:
    """Bound all subspaces on one scale, and again those for which it was too fine or too coarse."""
    widest = 0
    for axes in sums.masks:
        widest = axes if count_bits(axes) > count_bits(widest) else widest
    for index in range(len(coordinates)):
        for axis in range(len(query.own)):
            query.own[axis] = coordinates[index, axis]
        shift = first_shift(tiles, widest, query.own, bins, wanted[index])
        for subspace in range(len(query.shifts)):
            query.shifts[subspace] = shift if found.ends[subspace] else _DONE
            query.may_refine[subspace] = True
        while shift != _DONE:
            count = choose(sums, query.shifts, shift, query.chosen)
            bound_bins(
                tiles, sums, query.own, shift, query.chosen, count, query.partial_sums, bins.minima
            )
            guess_levels(bins, count, wanted[index], query.levels)
            _defer_coarse(sums, query, bins, count, wanted[index], shift)
            for entry in range(count):
                subspace = get(query.chosen.subspaces, entry)
                if get(query.shifts, subspace) != shift:
                    continue
                is_settled = _settle(
                    tiles, sums, query, bins, hits, found, index, entry, wanted[index]
                )
                put(query.shifts, subspace, _DONE if is_settled else shift + 2)
                query.may_refine[np.uint64(subspace)] = False
            shift = _DONE
            for waiting in query.shifts:
                shift = max(shift, waiting)


@inner_kernel
def _defer_coarse(
    sums: Sums, query: _Query, bins: Bins, count: int, wanted: int, shift: int
) -> None:
    """Leave for a finer scale the subspaces that this one blurs, if together they repay it."""
    blurred = 0
    for is_decided in (False, True):
        for entry in range(count):
            subspace, level = get(query.chosen.subspaces, entry), get(query.levels, entry)
            axes = count_bits(get(sums.masks, subspace))
            if not (level < min(3 * axes, 30 - axes) and shift and query.may_refine[subspace]):
                continue
            if is_decided:
                query.shifts[subspace] = max(shift - 3, 0)
            else:
                blurred += list_bins(bins, entry, level + (axes + 1) // 2) - 2 * wanted
        # A tile's terms and partial sums cost about as much as measuring one bin for each.
        if blurred < bins.minima.shape[1] * (len(query.partial_sums) + 2 * len(query.own)):
            return


@inner_kernel
def _settle(
    tiles: Tiles,
    sums: Sums,
    query: _Query,
    bins: Bins,
    hits: Hits,
    found: Found,
    index: int,
    entry: int,
    wanted: int,
) -> bool:
    """List a query's neighbours in one subspace, unless they lie beyond the reach of a byte."""
    subspace = np.uint64(get(query.chosen.subspaces, entry))
    shift, mask = query.shifts[subspace], sums.masks[subspace]
    axes = growth = count_bits(mask)
    stop = found.starts[subspace, np.uint64(index)]
    # The lists of so many subspaces are more streams than the processor follows by itself.
    for ahead in (16, 32):
        prefetch(found.others, stop + ahead)
        prefetch(found.distances, stop + ahead)
    # Rounding down loses half a level per axis, on average.
    level = get(query.levels, entry) + (axes >> 1)
    while True:
        if level >= TOP_LEVEL:
            return False
        radius = min(radius_of_level(tiles, level, shift, axes), np.iinfo(query.own.dtype).max)
        listed = list_bins(bins, entry, level)
        count, weight = collect_members(tiles, mask, query.own, bins, listed, radius, hits)
        found.measured[subspace] += listed
        if weight >= wanted:
            break
        level, growth = level + (growth + 1 >> 1), 2 * growth
    radius = kth_hit(hits, count, wanted, radius, get(query.levels, entry) << shift)
    if stop + count > found.ends[subspace]:
        found.ends[subspace] = 0
        return True
    for vector in range((count + LANES - 1) >> 5):
        near = hits_within(hits, count, vector, radius)
        while near:
            hit = vector * LANES + lowest_bit(near)
            near &= near - 1
            put(found.others, stop, get(hits.positions, hit))
            put(found.distances, stop, get(hits.distances, hit))
            stop += 1
    found.starts[subspace, np.uint64(index + 1)] = stop
    found.k_distances[subspace, np.uint64(index)] = radius
    return True
