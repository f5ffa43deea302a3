"""The candidate shells of a space: who can be a neighbour in any of a group of its subspaces."""

from typing import NamedTuple

import numpy as np

from oddrows.subspaces.compiling import kernel
from oddrows.subspaces.distances import axis_distances, kth_distance, real_lanes
from oddrows.subspaces.points import Points, in_lanes
from oddrows.subspaces.vectors import LANES, bits, get, lane_max, larger, like, lowest_bit, put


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
        self._values = in_lanes(points.values, self.lane_type)
        self._always_kept = subspaces.all(axis=0)
        self._most_dropped = subspaces.shape[1] - int(subspaces.sum(axis=1).min())
        self.capped_weights = np.zeros(self._values.shape[1] * LANES, self.lane_type)
        self.capped_weights[: len(points)] = np.minimum(points.weights, k + 1)

    def find(self, queries: np.ndarray) -> Candidates:
        starts = np.empty(len(queries) + 1, np.int64)
        others = np.empty(len(queries) * len(self._points), np.int32)
        k_distances = np.empty(len(queries), np.int64)
        scratch = np.empty((2, *self._values.shape[1:]), self.lane_type)
        _find_candidates(
            self._values,
            self.capped_weights.reshape(-1, LANES),
            len(self._points),
            self._points.numeric,
            self._points.mismatch,
            self._always_kept,
            self._most_dropped,
            self._wanted,
            scratch[0],
            scratch[1],
            queries,
            starts,
            others,
            k_distances,
        )
        return Candidates(queries, starts, others[: starts[-1]].copy(), k_distances)


@kernel
def _find_candidates(
    values: np.ndarray,
    weights: np.ndarray,
    count: int,
    numeric: np.ndarray,
    mismatch: int,
    always_kept: np.ndarray,
    most_dropped: int,
    wanted: int,
    distances: np.ndarray,
    least_distances: np.ndarray,
    queries: np.ndarray,
    starts: np.ndarray,
    others: np.ndarray,
    k_distances: np.ndarray,
) -> None:
    """A candidate's least distance in any subspace is within the k-distance of the whole space.

    The axes that are always kept bound it from below. So does the whole distance less the most
    that dropping can take off, which for categories is the paper's Lemma 6.
    """
    axes, vectors = values.shape[0], values.shape[1]
    mismatches = like(values, mismatch)
    found = radius = starts[0] = 0
    for index in range(len(queries)):
        own_vector, own_lane = divmod(queries[index], LANES)
        farthest = like(values, 0)
        for vector in range(vectors):
            kept = free = largest = like(values, 0)
            for axis in range(axes):
                own = values[axis, own_vector, own_lane]
                term = axis_distances(
                    get(values, axis * vectors + vector), own, get(numeric, axis), mismatches
                )
                if get(always_kept, axis):
                    kept = kept + term
                else:
                    free = free + term
                    largest = larger(largest, term)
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
