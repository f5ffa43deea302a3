"""The candidate shells of a space: who can be a neighbour in any of a group of its subspaces."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddrows.compute.compiling import kernel
from oddrows.subspaces.distances import block_distances, copy_point, kth_distance, real_lanes
from oddrows.subspaces.points import Points, by_block, in_lanes
from oddrows.subspaces.vectors import (
    LANES,
    aligned,
    bits,
    get,
    lane_max,
    larger,
    like,
    lowest_bit,
    padded,
    put,
)

_ENTRIES_PER_CHUNK = 2**17


class Candidates(NamedTuple):
    """The candidates of ``points[i]`` are ``others[starts[i]:starts[i + 1]]``."""

    points: np.ndarray
    starts: np.ndarray
    others: np.ndarray
    k_distances: np.ndarray
    """In the whole space; no subspace has a larger one."""


class CandidateSearch:
    """Finds candidates for the subspaces that are the rows of the boolean matrix ``subspaces``."""

    def __init__(self, points: Points, subspaces: np.ndarray, k: int) -> None:
        self.lane_type = points.lane_type(k)
        self._points, self._wanted = points, k + 1
        self.coordinates = points.coordinates(self.lane_type)
        always = subspaces.all(axis=0)
        self._kept, self._free = (
            (
                by_block(in_lanes(self.coordinates[axes], self.lane_type)),
                np.count_nonzero(points.numeric[axes]),
            )
            for axes in (always, ~always)
        )
        self._most_dropped = subspaces.shape[1] - int(subspaces.sum(axis=1).min())
        self.capped_weights: np.ndarray = np.zeros(padded(points.n_fitted), self.lane_type)
        self.capped_weights[: points.n_fitted] = np.minimum(points.fitted.weights, k + 1)

    def find(self, queries: np.ndarray) -> Iterator[Candidates]:
        """In chunks, since every point may be a candidate of every other."""
        weights, count = self.capped_weights.reshape(-1, LANES), self._points.n_fitted
        room = np.empty(min(_ENTRIES_PER_CHUNK, len(queries) * count) + count, np.int32)
        while len(queries):
            starts, radii = np.empty(len(queries) + 1, np.int64), np.empty(len(queries), np.int64)
            done = _find_candidates(
                *self._kept,
                *self._free,
                weights,
                count,
                self._points.mismatch,
                self._most_dropped,
                self._wanted,
                np.empty(len(self._points.spans), self.lane_type),
                *aligned((2, *weights.shape), self.lane_type),
                queries,
                starts,
                room,
                radii,
            )
            yield Candidates(queries[:done], starts[: done + 1], room[: starts[done]].copy(), radii)
            queries = queries[done:]


@kernel
def _find_candidates(
    kept_values: np.ndarray,
    kept_numbers: int,
    free_values: np.ndarray,
    free_numbers: int,
    weights: np.ndarray,
    count: int,
    mismatch: int,
    most_dropped: int,
    wanted: int,
    own: np.ndarray,
    distances: np.ndarray,
    least_distances: np.ndarray,
    queries: np.ndarray,
    starts: np.ndarray,
    others: np.ndarray,
    k_distances: np.ndarray,
) -> int:
    """A candidate's least distance in any subspace is within the k-distance of the whole space.

    The axes that are always kept bound it from below. So does the whole distance less the most
    that dropping can take off, which for categories is the paper's Lemma 6. Returns how many
    queries there was room for.
    """
    vectors = len(weights)
    own_kept, own_free = own[: kept_values.shape[1]], own[kept_values.shape[1] :]
    found = radius = starts[0] = 0
    for index in range(len(queries)):
        if found + count > len(others):
            return index
        copy_point(kept_values, queries[index], own_kept)
        copy_point(free_values, queries[index], own_free)
        farthest = like(weights, 0)
        for vector in range(vectors):
            kept, _ = block_distances(kept_values, vector, own_kept, kept_numbers, mismatch)
            free, largest = block_distances(free_values, vector, own_free, free_numbers, mismatch)
            relief = largest * most_dropped
            put(distances, vector, kept + free)
            put(least_distances, vector, kept + (larger(free, relief) - relief))
            farthest = larger(farthest, kept + free)
        radius = kth_distance(distances, weights, vectors, wanted, lane_max(farthest), radius)
        for vector in range(vectors):
            hits = bits(get(least_distances, vector) <= radius) & real_lanes(count, vector)
            while hits:
                put(others, found, vector * LANES + lowest_bit(hits))
                found += 1
                hits &= hits - 1
        starts[index + 1] = found
        k_distances[index] = radius
    return len(queries)
