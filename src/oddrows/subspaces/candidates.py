"""The candidate shells of a space: who can be a neighbour in any of a group of its subspaces."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddrows.compute.compiling import inner_kernel, kernel
from oddrows.subspaces.distances import block_distances, copy_point, kth_distance, real_lanes
from oddrows.subspaces.points import Points, by_block, in_lanes
from oddrows.subspaces.reductions import bits, lane_max, lowest_bit
from oddrows.subspaces.vectors import LANES, aligned, get, larger, like, padded, put, where

_ENTRIES_PER_CHUNK = 2**17
_MOST_BOUND = 255


class Candidates(NamedTuple):
    """The candidates of ``points[i]`` are ``others[starts[i]:starts[i + 1]]``."""

    points: np.ndarray
    starts: np.ndarray
    others: np.ndarray
    k_distances: np.ndarray
    """In the whole space; no subspace has a larger one."""


class _Space(NamedTuple):
    """The axes that every subspace keeps, and the free ones, each of shape (blocks, axes, 32)."""

    kept: np.ndarray
    kept_numbers: int
    free: np.ndarray
    free_numbers: int
    weights: np.ndarray
    """Of shape (blocks, 32), capped at k + 1."""
    n_points: int
    mismatch: int
    most_dropped: int
    present: np.ndarray
    """Of shape (blocks / 32, axes, 32): a bit for each code, modulo 8, that occurs in the block."""


class _Room(NamedTuple):
    """For one query: its point, every block's bound, and the blocks measured so far."""

    own: np.ndarray
    bounds: np.ndarray
    blocks: np.ndarray
    distances: np.ndarray
    least_distances: np.ndarray
    weights: np.ndarray


def has_block_bounds(subspaces: np.ndarray) -> bool:
    """Bounds on blocks of categories help where few axes are dropped; a byte must hold them."""
    return 4 * _most_dropped(subspaces) < subspaces.shape[1] < _MOST_BOUND


def _most_dropped(subspaces: np.ndarray) -> int:
    return subspaces.shape[1] - int(subspaces.sum(axis=1).min())


class CandidateSearch:
    """Finds candidates for the subspaces that are the rows of the boolean matrix ``subspaces``."""

    def __init__(self, points: Points, subspaces: np.ndarray, k: int) -> None:
        self.lane_type = kind = points.lane_type(k)
        self._wanted, count = k + 1, points.n_fitted
        self.coordinates = points.coordinates(kind)
        self.capped_weights: np.ndarray = np.zeros(padded(count), kind)
        self.capped_weights[:count] = np.minimum(points.weights[:count], k + 1)
        always = subspaces.all(axis=0)
        kept, free = (in_lanes(self.coordinates[axes], kind) for axes in (always, ~always))
        present = np.empty((padded(kept.shape[1]) // LANES, 0, LANES), np.uint8)
        if not points.numbers and has_block_bounds(subspaces):
            marks = 1 << (np.vstack([kept, free]) & 7).astype(np.uint8)
            present = by_block(in_lanes(np.bitwise_or.reduce(marks, axis=2), np.uint8))
        self._space = _Space(
            by_block(kept),
            int(points.numeric[always].sum()),
            by_block(free),
            int(points.numeric[~always].sum()),
            self.capped_weights.reshape(-1, LANES),
            count,
            points.mismatch,
            _most_dropped(subspaces),
            present,
        )

    def find(self, queries: np.ndarray) -> Iterator[Candidates]:
        """In chunks, since every point may be a candidate of every other."""
        space = self._space
        others = np.empty(
            min(_ENTRIES_PER_CHUNK, len(queries) * space.n_points) + space.n_points, np.int32
        )
        room = _Room(
            np.empty(len(self.coordinates), self.lane_type),
            aligned((len(space.present), LANES), np.uint8),
            np.empty(len(space.weights), np.int64),
            *aligned((3, *space.weights.shape), self.lane_type),
        )
        while len(queries):
            starts, radii = np.empty(len(queries) + 1, np.int64), np.empty(len(queries), np.int64)
            done = _find_candidates(space, room, self._wanted, queries, starts, others, radii)
            yield Candidates(
                queries[:done], starts[: done + 1], others[: starts[done]].copy(), radii
            )
            queries = queries[done:]


@kernel
def _find_candidates(
    space: _Space,
    room: _Room,
    wanted: int,
    queries: np.ndarray,
    starts: np.ndarray,
    others: np.ndarray,
    k_distances: np.ndarray,
) -> int:
    """A candidate's least distance in any subspace is within the k-distance of the whole space.

    Blocks are measured in the order of their bounds, until the next is past the k-distance so far.
    Returns how many queries there was room for.
    """
    found = radius = starts[0] = 0
    for index in range(len(queries)):
        if found + space.n_points > len(others):
            return index
        copy_point(space.kept, queries[index], room.own[: space.kept.shape[1]])
        copy_point(space.free, queries[index], room.own[space.kept.shape[1] :])
        _bound_blocks(space, room)
        measured = farthest = low = high = 0
        is_known = False
        while low <= high:
            before = measured
            measured, reach = _measure_blocks(space, room, low, high, measured)
            farthest = farthest if is_known else max(farthest, reach)
            # Every block holds a row, so this many hold enough.
            if measured < min(wanted, len(space.weights)):
                low = high = high + 1
                continue
            if measured > before:
                radius = farthest = kth_distance(
                    room.distances, room.weights, measured, wanted, farthest, radius
                )
            low, high, is_known = high + 1, min(radius, _MOST_BOUND), True
        for entry in range(measured):
            block = get(room.blocks, entry)
            hits = bits(get(room.least_distances, entry) <= radius) & real_lanes(
                space.n_points, block
            )
            while hits:
                put(others, found, block * LANES + lowest_bit(hits))
                found += 1
                hits &= hits - 1
        starts[index + 1] = found
        k_distances[index] = radius
    return len(queries)


@inner_kernel
def _bound_blocks(space: _Space, room: _Room) -> None:
    """No point of a block has a least distance below its bound: it differs where all do."""
    axes = space.present.shape[1]
    for group in range(len(room.bounds)):
        absent = like(room.bounds, 0)
        for axis in range(axes):
            codes = get(space.present, group * axes + axis) & 1 << (get(room.own, axis) & 7)
            absent = absent + where(codes == 0, like(room.bounds, 1), 0)
        relief = min(space.most_dropped, axes)
        put(room.bounds, group, larger(absent, relief) - relief)


@inner_kernel
def _measure_blocks(
    space: _Space, room: _Room, low: int, high: int, measured: int
) -> tuple[int, int]:
    """Add the blocks with a bound from ``low`` to ``high``. Returns the count and their farthest.

    The axes that are always kept bound the least distance from below. So does the whole distance
    less the most that dropping can take off, which for categories is the paper's Lemma 6.
    """
    own_kept, own_free = room.own[: space.kept.shape[1]], room.own[space.kept.shape[1] :]
    farthest = like(space.weights, 0)
    for group in range(len(room.bounds)):
        bounds = get(room.bounds, group)
        chosen = bits((bounds >= low) & (bounds <= high))
        chosen &= real_lanes(max(len(space.weights), group * LANES), group)
        while chosen:
            block = group * LANES + lowest_bit(chosen)
            chosen &= chosen - 1
            kept, _ = block_distances(
                space.kept, block, own_kept, space.kept_numbers, space.mismatch
            )
            free, largest = block_distances(
                space.free, block, own_free, space.free_numbers, space.mismatch
            )
            relief = largest * space.most_dropped
            put(room.blocks, measured, block)
            put(room.distances, measured, kept + free)
            put(room.least_distances, measured, kept + (larger(free, relief) - relief))
            put(room.weights, measured, get(space.weights, block))
            farthest, measured = larger(farthest, kept + free), measured + 1
    return measured, lane_max(farthest)
