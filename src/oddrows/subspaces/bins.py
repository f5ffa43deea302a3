"""From the bounds of the bins to a point's exact neighbours, in one subspace."""

from typing import Any, NamedTuple

import numpy as np

from oddrows.compute.compiling import inner_kernel
from oddrows.subspaces.hits import Hits
from oddrows.subspaces.reductions import bits, count_bits, lane_sum, lowest_bit
from oddrows.subspaces.tiles import BIN, TOP_LEVEL, Tiles
from oddrows.subspaces.vectors import LANES, aligned, gap, get, get_many, put, smaller, where

_BINS_PER_NEIGHBOUR = 3
"""After folding. Two neighbours in one folded bin loosen the guess, and more bins take longer."""
_HIGHEST_GUESS = 230
"""A guess that proves too low costs a second sweep, and one too high only some more bins."""
_WORD = 64
_AT_ONCE = LANES // BIN


class Bins(NamedTuple):
    """Room for the bins' bounds in every subspace, and for the bins in reach in one."""

    minima: np.ndarray
    """Of shape (subspaces, tiles, 32), with an even number of tiles."""
    folded: np.ndarray
    """Of shape (folds, subspaces, 2, 32): minima over several pairs of tiles."""
    words: np.ndarray
    """A bit per bin, or per member of a listed bin."""
    listed: np.ndarray
    distances: np.ndarray
    """To the members of the listed bins."""
    members: np.ndarray


def make_bins(tiles: Tiles, subspaces: int, k: int) -> Bins:
    bins = len(tiles.by_bin)
    pairs = -(-bins // _WORD)
    folds = min(pairs, -(-_BINS_PER_NEIGHBOUR * (k + 1) // _WORD))
    # An odd number of cache lines per subspace spreads a tile's minima over the cache's sets.
    minima = aligned((subspaces, 2 * (pairs | 1), LANES), np.uint8)
    minima.fill(TOP_LEVEL)
    return Bins(
        minima,
        aligned((folds, subspaces, 2, LANES), np.uint8),
        np.empty(bins // BIN + 1, np.int64),
        np.empty(bins + _WORD, np.int64),
        aligned((bins * BIN + _WORD,), tiles.by_bin.dtype),
        np.empty(bins * BIN + _WORD, np.int64),
    )


@inner_kernel
def first_shift(tiles: Tiles, axes: int, own: np.ndarray, bins: Bins, wanted: int) -> int:
    """One that fits the k-distance in a byte, judged on the nearest of 32 samples of points."""
    count = len(tiles.by_bin)
    rounds = min(count // _AT_ONCE, max(count // LANES, 4))
    for entry in range(rounds * _AT_ONCE):
        put(bins.listed, entry, entry * (count // (rounds * _AT_ONCE)))
    one, two, three, four = _measure(tiles, axes, own, bins.listed, 0)
    for turn in range(1, rounds):
        apart = _measure(tiles, axes, own, bins.listed, turn * _AT_ONCE)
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
def guess_levels(bins: Bins, count: int, wanted: int, levels: np.ndarray) -> None:
    """Per subspace, the bound that ``wanted`` folded bins are within: about its k-distance."""
    pairs = bins.minima.shape[1] >> 1
    folds, subspaces, _, _ = bins.folded.shape
    for index in range(count):
        put(levels, index, 0)
        for fold in range(folds):
            least, pair = get_many(bins.minima, index * pairs + fold, _WORD), fold + folds
            while pair < pairs:
                least = smaller(least, get_many(bins.minima, index * pairs + pair, _WORD))
                pair += folds
            put(bins.folded, fold * subspaces + index, least)
    wanted = min(wanted, len(bins.listed) - _WORD)
    # One step of every bisection at a time, so that none waits for its own last result.
    for bit in range(7, -1, -1):
        for index in range(count):
            trial, below, fold = get(levels, index) + (1 << bit), 0, index
            while True:
                below += count_bits(bits(get_many(bins.folded, fold, _WORD) < trial))
                fold += subspaces
                if fold >= folds * subspaces:
                    break
            put(levels, index, where(below < wanted, trial, get(levels, index)))


@inner_kernel
def list_bins(bins: Bins, index: int, level: int) -> int:
    """List the bins whose bound is at most ``level``; returns how many they are."""
    pairs = bins.minima.shape[1] >> 1
    for pair in range(pairs):
        put(bins.words, pair, bits(get_many(bins.minima, index * pairs + pair, _WORD) <= level))
    return _list_bits(bins.words, pairs, 4, bins.listed)


@inner_kernel
def collect_members(
    tiles: Tiles, axes: int, own: np.ndarray, bins: Bins, listed: int, radius: int, hits: Hits
) -> tuple[int, int]:
    """Fill ``hits`` with the listed bins' points within the radius; their count and weight."""
    for spare in range(_AT_ONCE):
        put(bins.listed, listed + spare, get(bins.listed, 0))
    # Each loop does one kind of work: scalars that wait for vectors would hold up the next loads.
    for first in range(0, listed, _AT_ONCE):
        one, two, three, four = _measure(tiles, axes, own, bins.listed, first)
        put(bins.distances, first, one)
        put(bins.distances, first + 1, two)
        put(bins.distances, first + 2, three)
        put(bins.distances, first + 3, four)
    words = listed * BIN // _WORD + 1
    for word in range(words):
        put(bins.words, word, bits(get_many(bins.distances, word, _WORD) <= radius))
    put(bins.words, words - 1, get(bins.words, words - 1) & (1 << listed * BIN % _WORD) - 1)
    found, weight = _list_bits(bins.words, words, 9, bins.members), 0
    for entry in range(found):
        member = get(bins.members, entry)
        point = (member & BIN - 1) * len(tiles.by_bin) + get(bins.listed, member >> 3)
        own_weight, distance = get(tiles.weights, point), get(bins.distances, member)
        put(hits.positions, entry, point)
        put(
            hits.distances, entry, where(own_weight > 0, distance, np.iinfo(own.dtype).max)
        )  # Padding.
        put(hits.weights, entry, own_weight)
        weight += own_weight
    return found, weight


@inner_kernel
def _list_bits(words: np.ndarray, count: int, usual: int, positions: np.ndarray) -> int:
    """The positions of the set bits. Writing ``usual`` of them, needed or not, spares a branch."""
    found = 0
    for index in range(count):
        word, entry = get(words, index), found
        found += count_bits(word)
        while True:
            for turn in range(usual):
                put(positions, entry + turn, index * _WORD + lowest_bit(word))
                word &= word - 1
            if not word:
                break
            entry += usual
    return found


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
