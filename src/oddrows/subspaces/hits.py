"""The points that a search found within its radius, and the nearest of them."""

from typing import Any, NamedTuple

import numpy as np

from oddrows.compute.compiling import inner_kernel
from oddrows.subspaces.distances import kth_distance
from oddrows.subspaces.packing import PACK, get_from, pick, put_from, set_lanes
from oddrows.subspaces.reductions import bits, count_bits, lane_min
from oddrows.subspaces.vectors import LANES, aligned, get, like, put, smaller, where

_FEW_VECTORS = 2
"""Up to here, comparing all pairs of hits costs less than a bisection's wrong branches."""


class Hits(NamedTuple):
    """Room for the points within a radius, of one search or of several in a row."""

    positions: np.ndarray
    distances: np.ndarray
    weights: np.ndarray
    """Not per hit but per position, capped at k + 1."""
    is_weighted: bool
    distance_vectors: np.ndarray
    weight_vectors: np.ndarray
    """Room for a bisection."""


def make_hits(weights: np.ndarray, searches: int = 1) -> Hits:
    room = searches * len(weights) + LANES
    vectors = aligned((2, len(weights) // LANES + 1, LANES), weights.dtype)
    return Hits(
        np.empty(room, np.int32),
        np.empty(room, weights.dtype),
        weights,
        bool(weights.max() > 1),
        *vectors,
    )


@inner_kernel
def kth_hit(hits: Hits, start: int, found: int, wanted: int, radius: int, guess: int) -> int:
    """The smallest distance within which some hits weigh ``wanted``, but at most ``radius``."""
    vectors = (found + LANES - 1) >> 5
    if vectors > _FEW_VECTORS or np.iinfo(hits.weights.dtype).bits < 32:  # Narrow sums would wrap.
        for vector in range(vectors):
            put(hits.distance_vectors, vector, 0)
            put(hits.weight_vectors, vector, 0)
        for hit in range(found):
            lane = np.uint64(hit >> 5), np.uint64(hit & 31)
            hits.distance_vectors[lane] = get(hits.distances, start + hit)
            hits.weight_vectors[lane] = get(hits.weights, get(hits.positions, start + hit))
        return kth_distance(
            hits.distance_vectors, hits.weight_vectors, vectors, wanted, radius, guess
        )
    one = like(hits.weight_vectors, 1)
    for vector in range(vectors):
        # Whatever lies in a spare lane is harmless: if it holds enough, it is not below the answer.
        radii, within = _distances(hits, start, vector), like(hits.weight_vectors, 0)
        if hits.is_weighted:
            for hit in range(start, start + found):
                weight = like(hits.weight_vectors, get(hits.weights, get(hits.positions, hit)))
                within = within + where(radii < get(hits.distances, hit), 0, weight)
        else:
            within = within + found
            for hit in range(start, start + found):
                within = within - where(radii < get(hits.distances, hit), one, 0)
        radius = smaller(radius, lane_min(where(within < wanted, radius, radii)))
    return radius


@inner_kernel
def copy_within(
    hits: Hits,
    start: int,
    stop: int,
    radius: int,
    positions: np.ndarray,
    distances: np.ndarray,
    end: int,
) -> int:
    """Copy the hits within the radius to ``end`` on, and return the new end.

    Up to eight entries past it are overwritten.
    """
    for hit in range(start, stop, PACK):
        apart, sources = get_from(hits.distances, hit, PACK), get_from(hits.positions, hit, PACK)
        chosen = bits(apart <= radius) & (1 << smaller(stop - hit, PACK)) - 1
        lanes = set_lanes(chosen)
        put_from(positions, end, pick(sources, lanes))
        put_from(distances, end, pick(apart, lanes))
        end += count_bits(chosen)
    return end


@inner_kernel
def keep_nearest(
    hits: Hits, start: int, stop: int, wanted: int, radius: int, guess: int
) -> tuple[int, int]:
    """Keep the last hits if within their k-th distance; returns it, and where they now stop."""
    radius = kth_hit(hits, start, stop - start, wanted, radius, guess)
    return radius, copy_within(hits, start, stop, radius, hits.positions, hits.distances, start)


@inner_kernel
def _distances(hits: Hits, start: int, vector: int) -> Any:
    return get_from(hits.distances, start + vector * LANES, LANES)
