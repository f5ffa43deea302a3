"""The mean distance to the nearest reference rows, for several k at once.

Unlike a local outlier factor, this needs nothing of the neighbours but their distance, so any row
can be measured on its own.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from oddrows.compute.compiling import kernel
from oddrows.subspaces.counting import shell_coefficients
from oddrows.subspaces.distances import block_distances
from oddrows.subspaces.points import by_block, in_lanes
from oddrows.subspaces.vectors import LANES, aligned, put

_DISTANCES_AT_ONCE = 2**17


def mean_nearest(
    reference: np.ndarray, queries: np.ndarray, numbers: int, mismatch: int, ks: Sequence[int]
) -> np.ndarray:
    """Per k and query. Points are int32 of shape (axes, rows), with ``numbers`` numeric first."""
    blocks = by_block(in_lanes(reference, np.int32))
    at_once = _DISTANCES_AT_ONCE // (len(blocks) * LANES) + 1
    distances = aligned((at_once, len(blocks), LANES), np.int32)
    sums = np.empty((len(ks), queries.shape[1]))
    for start in range(0, queries.shape[1], at_once):
        own = np.ascontiguousarray(queries[:, start : start + at_once].T)
        _all_distances(blocks, own, numbers, mismatch, distances)
        nearest = distances.reshape(at_once, -1)[: len(own), : reference.shape[1]]
        for index in np.argsort(ks)[::-1]:
            nearest.partition(ks[index] - 1, axis=1)
            nearest = nearest[:, : ks[index]]
            sums[index, start : start + len(own)] = nearest.sum(axis=1)
    return sums / (np.array(ks)[:, None] * mismatch)


@kernel
def _all_distances(
    blocks: np.ndarray, queries: np.ndarray, numbers: int, mismatch: int, distances: np.ndarray
) -> None:
    # A block stays in the cache for all the queries, which a wide table's reference would not.
    for block in range(len(blocks)):
        for query in range(len(queries)):
            apart, _ = block_distances(blocks, block, queries[query], numbers, mismatch)
            put(distances, query * len(blocks) + block, apart)


def mean_nearest_by_cell(counts: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """For every cell of a table of counts over a few categories. Level 0 matches no row.

    Each k is a share of the rows, and the result is the average over them.
    """
    axes = range(counts.ndim)
    shared = np.zeros((counts.ndim, *counts.shape))
    for dropped in axes:
        for gone in combinations(axes, dropped):
            groups = counts.sum(axis=gone, keepdims=True)
            for kept in set(axes) - set(gone):
                groups[(slice(None),) * kept + (0,)] = 0
            shared[dropped] += groups
    coefficients = shell_coefficients(counts.ndim, counts.ndim - 1).sum(axis=1)
    within = np.einsum("jr,j...->r...", coefficients, shared) / counts.sum()
    # Of the k nearest, the share beyond each distance; a shell of ties is spread evenly.
    return np.mean([np.maximum(1 - within / share, 0).sum(axis=0) for share in shares], axis=0)
