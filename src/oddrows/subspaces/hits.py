"""The points that a search found within its radius, and the nearest of them."""

from typing import Any, NamedTuple

import numpy as np

from oddrows.compute.compiling import inner_kernel
from oddrows.subspaces.distances import kth_distance, real_lanes
from oddrows.subspaces.reductions import bits, lane_min, lowest_bit
from oddrows.subspaces.vectors import LANES, aligned, get, like, padded, put, smaller, where

_FEW_VECTORS = 2
"""Up to here, comparing all pairs of hits costs less than a bisection's wrong branches."""


class Hits(NamedTuple):
    """Room for the points within a radius: flat, and the same memory as vectors."""

    positions: np.ndarray
    distances: np.ndarray
    weights: np.ndarray
    distance_vectors: np.ndarray
    weight_vectors: np.ndarray


def make_hits(most: int, kind: Any) -> Hits:
    flat = aligned((2, padded(most + LANES)), kind)
    return Hits(np.empty(flat.shape[1], np.int32), *flat, *flat.reshape(2, -1, LANES))


@inner_kernel
def kth_hit(hits: Hits, found: int, wanted: int, radius: int, guess: int) -> int:
    """The smallest distance within which the hits weigh ``wanted``; ``radius`` holds enough."""
    vectors = (found + LANES - 1) >> 5
    if vectors > _FEW_VECTORS or np.iinfo(hits.weights.dtype).bits < 32:  # Narrow sums would wrap.
        for entry in range(found, vectors * LANES):
            put(hits.distances, entry, 0)
            put(hits.weights, entry, 0)
        return kth_distance(
            hits.distance_vectors, hits.weight_vectors, vectors, wanted, radius, guess
        )
    for vector in range(vectors):
        # Whatever lies in a spare lane is harmless: if it holds enough, it is not below the answer.
        radii, within = get(hits.distance_vectors, vector), like(hits.weight_vectors, 0)
        for entry in range(found):
            weight = like(hits.weight_vectors, get(hits.weights, entry))
            within = within + where(radii < get(hits.distances, entry), 0, weight)
        radius = smaller(radius, lane_min(where(within < wanted, radius, radii)))
    return radius


@inner_kernel
def hits_within(hits: Hits, found: int, vector: int, radius: int) -> int:
    """Of 32 hits, the bits of those within the radius."""
    return bits(get(hits.distance_vectors, vector) <= radius) & real_lanes(found, vector)


@inner_kernel
def keep_nearest(hits: Hits, found: int, wanted: int, radius: int, guess: int) -> tuple[int, int]:
    """Keep the hits within their k-th distance; returns it, and how many they are."""
    radius, kept = kth_hit(hits, found, wanted, radius, guess), 0
    for vector in range((found + LANES - 1) >> 5):
        near = hits_within(hits, found, vector, radius)
        while near:
            entry = vector * LANES + lowest_bit(near)
            near &= near - 1
            put(hits.positions, kept, get(hits.positions, entry))
            put(hits.distances, kept, get(hits.distances, entry))
            put(hits.weights, kept, get(hits.weights, entry))
            kept += 1
    return radius, kept
