"""From the bounds of the bins to the few bins that may hold a point's neighbours."""

from typing import NamedTuple

import numpy as np

from oddrows.compute.compiling import inner_kernel
from oddrows.subspaces.measuring import AT_ONCE
from oddrows.subspaces.packing import (
    PACK,
    interleave,
    lowest_bits,
    pick,
    put_from,
    set_lanes,
)
from oddrows.subspaces.reductions import bits, count_bits
from oddrows.subspaces.tiles import TOP_LEVEL, Tiles
from oddrows.subspaces.vectors import (
    LANES,
    aligned,
    get,
    get_many,
    like,
    padded,
    put,
    smaller,
    where,
)

BATCH = 16
"""Subspaces that take each step together, so that no step waits for the one before it."""
_BINS_PER_NEIGHBOUR = 3
"""After folding. Two neighbours in one folded bin loosen the guess, and more bins take longer."""


class Bins(NamedTuple):
    """Room for the bins' bounds in every subspace, and for the bins in reach in a batch."""

    tiles: int
    minima: np.ndarray
    """Of shape (subspaces, tiles and padding, 32)."""
    folded: np.ndarray
    """Two arrays of (32 subspaces x folds, 32): minima over several tiles."""
    marks: np.ndarray
    """Per subspace of the batch and tile, a bit for each bin."""
    listed: np.ndarray


def make_bins(tiles: Tiles, subspaces: int, k: int) -> Bins:
    count = tiles.bins // LANES
    folds = min(count, padded(_BINS_PER_NEIGHBOUR * (k + 1)) // LANES)
    return Bins(
        count,
        # An odd number of cache lines per subspace spreads a tile's minima over the cache's sets.
        aligned((subspaces, 2 * (-(-count // 2) | 1), LANES), np.uint8),
        aligned((2, LANES * folds, LANES), np.uint8),
        np.zeros((BATCH, -(-count // PACK) * PACK), np.int32),
        np.empty(BATCH * tiles.bins + PACK, np.int32),
    )


@inner_kernel
def guess_levels(bins: Bins, count: int, wanted: int, levels: np.ndarray) -> None:
    """Per subspace, the bound that ``wanted`` folded bins are within: about its k-distance."""
    stride, size = bins.minima.shape[1], bins.folded.shape[1]
    folds, wanted = size >> 5, min(wanted, size)
    for first in range(0, count, LANES):
        for index in range(first, smaller(first + LANES, count)):
            for fold in range(folds):
                least, tile = like(bins.minima, TOP_LEVEL), fold
                while tile < bins.tiles:
                    least = smaller(least, get(bins.minima, index * stride + tile))
                    tile += folds
                put(bins.folded, (index - first) * folds + fold, least)
        # Five perfect shuffles move the 32 subspaces into the lanes, to be bisected together.
        for turn in range(5):
            source, target = bins.folded[turn & 1], bins.folded[~turn & 1]
            for vector in range(size >> 1):
                halves = get(source, vector), get(source, (size >> 1) + vector)
                put(target, vector, interleave(*halves))
        level = like(bins.minima, 0)
        for bit in range(7, -1, -1):
            trial, below = level + (1 << bit), get_many(levels, 0, LANES) * 0
            for fold in range(folds):
                some = like(bins.minima, LANES)
                for vector in range(LANES):
                    is_beyond = get(bins.folded, size + fold * LANES + vector) >= trial
                    some = some - where(is_beyond, like(bins.minima, 1), 0)
                below = below + some
            level = where(below < wanted, trial, level)
        put(levels, first >> 5, level)


@inner_kernel
def count_bins(bins: Bins, index: int, level: int) -> int:
    """How many bins have a bound of at most ``level``."""
    stride, count = bins.minima.shape[1], 0
    for tile in range(bins.tiles):
        count += count_bits(bits(get(bins.minima, index * stride + tile) <= level))
    return count


@inner_kernel
def mark_bins(bins: Bins, index: int, level: int, row: int) -> None:
    """Fill a row of ``marks`` with those bins."""
    stride, marks = bins.minima.shape[1], bins.marks[np.uint64(row)]
    for tile in range(bins.tiles):
        put(marks, tile, bits(get(bins.minima, index * stride + tile) <= level))


@inner_kernel
def list_bins(tiles: Tiles, bins: Bins, row: int, stop: int) -> int:
    """Append the marked bins to the listed ones, in whole groups; returns where they stop."""
    marks = bins.marks[np.uint64(row)]
    for part in range(len(marks) >> 3):
        words = get_many(marks, part, PACK)
        firsts = (set_lanes(0) + part * PACK) * LANES
        while True:
            # Three turns, needed or not, spare a branch.
            for _ in range(3):
                chosen = bits(words != 0)
                put_from(bins.listed, stop, pick(firsts + lowest_bits(words), set_lanes(chosen)))
                words, stop = words & words - 1, stop + count_bits(chosen)
            if not bits(words != 0):
                break
    for spare in range(AT_ONCE):
        put(bins.listed, stop + spare, tiles.bins)
    return stop + AT_ONCE - 1 & -AT_ONCE
