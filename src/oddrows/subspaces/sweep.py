"""Neighbours in many subspaces: all pairs are bounded in a byte each, and few are measured."""

from typing import NamedTuple

import numpy as np

from oddrows.compute.compiling import inner_kernel, kernel
from oddrows.subspaces.bins import BATCH, Bins, count_bins, guess_levels, make_bins
from oddrows.subspaces.hits import Hits, make_hits
from oddrows.subspaces.measuring import first_shift
from oddrows.subspaces.packing import PACK
from oddrows.subspaces.points import Points
from oddrows.subspaces.reductions import count_bits
from oddrows.subspaces.settling import DONE, Found, Query, settle
from oddrows.subspaces.tiles import (
    BIN,
    Chosen,
    Sums,
    Tiles,
    bound_bins,
    choose,
    make_tiles,
    plan_sums,
)
from oddrows.subspaces.vectors import LANES, aligned, get, padded, put


class _Scan(NamedTuple):
    """Room for bounding the subspaces that share a shift."""

    chosen: Chosen
    partial_sums: np.ndarray
    may_refine: np.ndarray


class Sweep:
    """The subspaces that are the rows of a boolean matrix, each with a number among its axes."""

    def __init__(self, points: Points, subspaces: np.ndarray, k: int) -> None:
        self._points, self._k = points, k
        self._tiles, self._sums = make_tiles(points, k), plan_sums(subspaces)
        self._coordinates = np.ascontiguousarray(points.coordinates(points.lane_type(k)).T)

    def search(self, queries: np.ndarray, rooms: np.ndarray) -> Found:
        """``rooms`` says how many entries each subspace's lists may have; 0 leaves it out."""
        tiles, sums, count, axes = self._tiles, self._sums, len(rooms), len(self._points.spans)
        # Lists are written a vector at a time, past their end.
        kind, ends = tiles.weights.dtype, (rooms + PACK).cumsum() - PACK
        starts = np.empty((count, len(queries) + 1), np.int64)
        starts[:, 0] = ends - rooms
        entries = np.empty(ends[-1] + PACK, np.int32), np.empty(ends[-1] + PACK, kind)
        k_distances = np.empty((count, len(queries)), kind)
        found = Found(starts, ends * (rooms > 0), *entries, k_distances, np.zeros(count, np.int64))
        partial_sums = aligned((axes + 1 + len(sums.steps), BIN, LANES), np.uint8)
        partial_sums.fill(0)
        chosen = Chosen(*np.empty((4, count + 1), np.int64))
        shifts, *per_entry = np.empty((4, count), np.int64)
        levels = np.empty(padded(count), np.int32)
        query = Query(
            np.empty(axes, kind), sums.masks, shifts, chosen.subspaces, levels, *per_entry
        )
        scan = _Scan(chosen, partial_sums, np.empty(count, bool))
        room = query, scan, make_bins(tiles, count, self._k), make_hits(tiles.weights, BATCH)
        wanted = self._points.wanted(self._k)[queries]
        _sweep(tiles, sums, self._coordinates[queries], wanted, *room, found)
        return found


@kernel
def _sweep(
    tiles: Tiles,
    sums: Sums,
    coordinates: np.ndarray,
    wanted: np.ndarray,
    query: Query,
    scan: _Scan,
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
        shift = first_shift(tiles, widest, query.own, bins.listed, wanted[index])
        for subspace in range(len(query.shifts)):
            query.shifts[subspace] = shift if found.ends[subspace] else DONE
            scan.may_refine[subspace] = True
        while shift != DONE:
            count = choose(sums, query.shifts, shift, scan.chosen)
            bound_bins(
                tiles, sums, query.own, shift, scan.chosen, count, scan.partial_sums, bins.minima
            )
            guess_levels(bins, count, wanted[index], query.levels)
            _defer_coarse(query, scan, bins, count, wanted[index], shift)
            waiting = 0
            for entry in range(count):
                subspace = get(query.subspaces, entry)
                if get(query.shifts, subspace) == shift:
                    put(scan.may_refine, subspace, False)
                    put(query.waiting, waiting, entry)
                    waiting += 1
            settle(tiles, query, bins, hits, found, index, waiting, wanted[index], shift)
            shift = DONE
            for other in query.shifts:
                shift = max(shift, other)


@inner_kernel
def _defer_coarse(
    query: Query, scan: _Scan, bins: Bins, count: int, wanted: int, shift: int
) -> None:
    """Leave for a finer scale the subspaces that this one blurs, if together they repay it."""
    blurred = 0
    for is_decided in (False, True):
        for entry in range(count):
            subspace, level = get(query.subspaces, entry), get(query.levels, entry)
            axes = count_bits(get(query.masks, subspace))
            if not (level < min(3 * axes, 30 - axes) and shift and scan.may_refine[subspace]):
                continue
            if is_decided:
                query.shifts[subspace] = max(shift - 3, 0)
            else:
                blurred += count_bins(bins, entry, level + (axes + 1) // 2) - 2 * wanted
        # A tile's terms and partial sums cost about as much as measuring one bin for each.
        if blurred < bins.tiles * (len(scan.partial_sums) + 2 * len(query.own)):
            return
