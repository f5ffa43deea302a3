"""From a query's bounds in many subspaces to its exact lists, a batch of subspaces at a time."""

from typing import NamedTuple

import numpy as np

from oddrows.compute.compiling import inner_kernel
from oddrows.subspaces.bins import BATCH, Bins, list_bins, mark_bins
from oddrows.subspaces.hits import Hits, copy_within, keep_nearest, kth_hit
from oddrows.subspaces.measuring import collect_members
from oddrows.subspaces.reductions import count_bits
from oddrows.subspaces.tiles import TOP_LEVEL, Tiles, radius_of_level
from oddrows.subspaces.vectors import get, prefetch, put, smaller

DONE = -1
"""In place of a subspace's next shift."""
_FIRST_BINS = 64
"""Measured before the radius is first narrowed. Far from all points, bytes rule out few bins."""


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


class Query(NamedTuple):
    """Room for one query, and for what is known of it in each subspace."""

    own: np.ndarray
    masks: np.ndarray
    shifts: np.ndarray
    """Per subspace, the shift to try next."""
    subspaces: np.ndarray
    levels: np.ndarray
    """Per *entry*, a subspace bounded on the present scale."""
    waiting: np.ndarray
    """The entries that have no list yet."""
    radii: np.ndarray
    stops: np.ndarray
    """Per waiting entry: where its listed bins stop, and later its hits."""


@inner_kernel
def settle(
    tiles: Tiles,
    query: Query,
    bins: Bins,
    hits: Hits,
    found: Found,
    index: int,
    count: int,
    wanted: int,
    shift: int,
) -> None:
    """List the neighbours for so many waiting entries, raising the levels that hold too few."""
    attempt = 0
    while count:
        count, left = _raise_levels(query, count, attempt, shift), 0
        for first in range(0, count, BATCH):
            last, stop = smaller(first + BATCH, count), 0
            _find_hits(tiles, query, bins, hits, found.measured, first, last, wanted, shift)
            for turn in range(first, last):
                entry, radius = get(query.waiting, turn), get(query.radii, turn)
                start, stop = stop, get(query.stops, turn)
                kth = kth_hit(hits, start, stop - start, wanted, radius + 1, radius - (radius >> 4))
                if kth <= radius:
                    subspace = get(query.subspaces, entry)
                    _append(hits, start, stop, kth, found, np.uint64(subspace), index)
                    put(query.shifts, subspace, DONE)
                else:
                    put(query.waiting, left, entry)
                    left += 1
        count, attempt = left, attempt + 1


@inner_kernel
def _raise_levels(query: Query, count: int, attempt: int, shift: int) -> int:
    """Returns how many entries still fit a byte. The others are left to a coarser scale."""
    left = 0
    for turn in range(count):
        entry = get(query.waiting, turn)
        subspace = get(query.subspaces, entry)
        axes = count_bits(get(query.masks, subspace))
        # Rounding down loses half a level per axis, on average.
        rise = (axes << attempt - 1) + 1 >> 1 if attempt else axes >> 1
        put(query.levels, entry, get(query.levels, entry) + rise)
        put(query.shifts, subspace, shift + 2)
        put(query.waiting, left, entry)
        left += get(query.levels, entry) < TOP_LEVEL
    return left


@inner_kernel
def _find_hits(
    tiles: Tiles,
    query: Query,
    bins: Bins,
    hits: Hits,
    measured: np.ndarray,
    first: int,
    last: int,
    wanted: int,
    shift: int,
) -> None:
    """For a batch of waiting entries, the radius that its level covers and the points within it."""
    for turn in range(first, last):
        entry = get(query.waiting, turn)
        mark_bins(bins, entry, get(query.levels, entry), turn - first)
    stop = 0
    for turn in range(first, last):
        stop = list_bins(tiles, bins, turn - first, stop)
        put(query.stops, turn, stop)
    stop = end = 0
    for turn in range(first, last):
        entry, start, stop = get(query.waiting, turn), stop, get(query.stops, turn)
        subspace = get(query.subspaces, entry)
        put(measured, subspace, get(measured, subspace) + stop - start)
        axes = get(query.masks, subspace)
        radius = radius_of_level(tiles, get(query.levels, entry), shift, count_bits(axes))
        radius = smaller(radius, np.iinfo(query.own.dtype).max - 1)
        begin, step = end, _FIRST_BINS + (wanted & -4)
        while True:
            part = start, smaller(start + step, stop)
            end = collect_members(tiles, axes, query.own, bins.listed, *part, radius, hits, end)
            start, step = start + step, 4 * step
            if start >= stop:
                break
            radius, end = keep_nearest(hits, begin, end, wanted, radius, radius)
        put(query.radii, turn, radius)
        put(query.stops, turn, end)


@inner_kernel
def _append(
    hits: Hits, start: int, stop: int, radius: int, found: Found, subspace: int, index: int
) -> None:
    """Make the hits within the radius a query's list, if there is room."""
    end = found.starts[subspace, np.uint64(index)]
    if end + stop - start > found.ends[subspace]:
        found.ends[subspace] = 0
        return
    # The lists of so many subspaces are more streams than the processor follows by itself.
    for ahead in (40, 56):
        prefetch(found.others, end + ahead)
        prefetch(found.distances, end + ahead)
    end = copy_within(hits, start, stop, radius, found.others, found.distances, end)
    found.starts[subspace, np.uint64(index + 1)] = end
    found.k_distances[subspace, np.uint64(index)] = radius
