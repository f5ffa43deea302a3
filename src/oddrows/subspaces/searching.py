"""Neighbourhoods in one subspace, by searching a tree."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from oddrows.compute.blocks import in_blocks
from oddrows.compute.compiling import inner_kernel, kernel
from oddrows.compute.steps import Step
from oddrows.subspaces.distances import block_distances, copy_point, kth_distance, real_lanes
from oddrows.subspaces.lists import ListedNeighbourhoods, Lists
from oddrows.subspaces.points import Points
from oddrows.subspaces.sketch import leaves_in_reach
from oddrows.subspaces.tree import Tree, box_distances, build_tree
from oddrows.subspaces.vectors import (
    LANES,
    bits,
    get,
    lane_sum,
    larger,
    lowest_bit,
    padded,
    put,
    smaller,
)

_ENTRIES_PER_CHUNK = 2**17


def search_neighbourhoods(
    points: Points, unsettled: np.ndarray, k: int, k_distances: np.ndarray
) -> ListedNeighbourhoods:
    """Find the neighbours of the points marked ``unsettled``, and write their k-distances."""
    tree = build_tree(points, k)
    cells = len(points) * (len(points.spans) + 4)
    step = max(1, min(_ENTRIES_PER_CHUNK // (k + 2), max(2**32 // cells, 256)))
    blocks = in_blocks(np.flatnonzero(unsettled[tree.order]), step)

    def search(block: int) -> Iterator[Lists]:
        return _search_block(tree, points, blocks[block], k, k_distances)

    return ListedNeighbourhoods(Step(search, len(blocks), k_distances), points.weights, worth=1)


class _Hits(NamedTuple):
    """Room for the points within a radius: flat, and the same memory as vectors."""

    positions: np.ndarray
    distances: np.ndarray
    weights: np.ndarray
    distance_vectors: np.ndarray
    weight_vectors: np.ndarray


class _Walk(NamedTuple):
    """Room for one query: its point, the nodes left to visit, and the leaves of one node."""

    own: np.ndarray
    stack: np.ndarray
    leaf_bits: np.ndarray
    leaf_distances: np.ndarray


def _search_block(
    tree: Tree, points: Points, positions: np.ndarray, k: int, k_distances: np.ndarray
) -> Iterator[Lists]:
    kind = tree.values.dtype
    flat = np.empty((2, padded(len(points))), kind)
    hits = _Hits(np.empty(flat.shape[1], np.int32), *flat, *flat.reshape(2, -1, LANES))
    walk = _Walk(
        np.empty(len(points.spans), kind),
        np.empty(LANES * len(tree.children), np.int64),
        np.empty(LANES, np.int64),
        np.empty((LANES, LANES), kind),
    )
    # Ties have no bound but the number of points, so the kernel returns when it is short of room.
    room = max(2 * _ENTRIES_PER_CHUNK, len(points))
    while len(positions):
        queries, starts = tree.order[positions].astype(np.int64), np.zeros(len(positions) + 1, int)
        found = Lists(queries, starts, np.empty(room, np.int32), np.empty(room, kind))
        done = _search(tree, k + 1, hits, walk, positions, found, k_distances)
        yield found.first(done)
        positions = positions[done:]


@kernel
def _search(
    tree: Tree,
    wanted: int,
    hits: _Hits,
    walk: _Walk,
    positions: np.ndarray,
    lists: Lists,
    k_distances: np.ndarray,
) -> int:
    """Collect every point within a guessed radius; widen the guess until it holds enough.

    A k-distance goes with the mean distance within the point's leaf. Queries come in the tree's
    order, so the recent ratio of the two makes a good guess, and no heap is needed.
    """
    margin = 0.8 / (len(walk.own) + 1)
    largest = np.iinfo(tree.values.dtype).max
    ratio = 1.0
    for index in range(len(positions)):
        copy_point(tree.values, positions[index], walk.own)
        leaf = positions[index] >> 5
        apart, _ = block_distances(tree.values, leaf, walk.own, tree.numbers, tree.mismatch)
        sparseness = (lane_sum(apart) + 1) / LANES
        usual = min(ratio * sparseness, float(largest // 2))
        radius = int(usual * (1 + margin) + 0.5)
        growth = int(usual * margin) + 1
        while True:
            radius, found, weight = _collect(
                tree, wanted, hits, walk, positions[index], smaller(radius, largest)
            )
            if weight >= wanted:
                break
            radius += growth * (1 + (2 * weight < wanted))
            growth *= 2
        radius, found = _keep_nearest(hits, found, wanted, radius, int(usual + 0.5))
        ratio += (min(radius / sparseness, 2 * ratio + 0.1) - ratio) / 4
        start = lists.starts[index]
        if start + found > len(lists.others):
            return index
        for entry in range(found):
            put(lists.others, start + entry, get(tree.order, get(hits.positions, entry)))
            put(lists.distances, start + entry, get(hits.distances, entry))
        lists.starts[index + 1] = start + found
        k_distances[lists.points[index]] = radius
    return len(positions)


@inner_kernel
def _collect(
    tree: Tree, wanted: int, hits: _Hits, walk: _Walk, query: int, radius: int
) -> tuple[int, int, int]:
    """Fill ``hits``. Returns the radius, shrunk if it held far too many; their count and weight."""
    found = weight = 0
    crowded = 4 * wanted + LANES
    walk.stack[0], waiting = len(tree.children) - 1, 1
    while waiting:
        waiting -= 1
        level, node = get(walk.stack, waiting) & 15, get(walk.stack, waiting) >> 4
        nearest = box_distances(tree, tree.first_nodes[level] + node, walk.own)
        close = bits(nearest <= radius) & real_lanes(tree.children[level], node)
        if not level:
            close = leaves_in_reach(tree.sketch, query, node, close, radius)
        hit_leaves = 0
        while close:
            lane = lowest_bit(close)
            close &= close - 1
            child = node * LANES + lane
            if level:
                put(walk.stack, waiting, child << 4 | level - 1)
                waiting += 1
                continue
            apart, _ = block_distances(tree.values, child, walk.own, tree.numbers, tree.mismatch)
            near = bits(apart <= radius) & real_lanes(len(tree.order), child)
            put(walk.leaf_bits, lane, near)
            put(walk.leaf_distances, lane, apart)
            hit_leaves |= np.int64(near != 0) << lane
        while hit_leaves:
            leaf = lowest_bit(hit_leaves)
            hit_leaves &= hit_leaves - 1
            near = get(walk.leaf_bits, leaf)
            while near:
                lane = lowest_bit(near)
                near &= near - 1
                position = (node * LANES + leaf) * LANES + lane
                put(hits.positions, found, position)
                put(hits.distances, found, walk.leaf_distances[np.uint64(leaf), np.uint64(lane)])
                put(hits.weights, found, get(tree.weights, position))
                weight += get(tree.weights, position)
                found += 1
        if found > crowded:
            radius, found = _keep_nearest(hits, found, wanted, radius, radius - (radius >> 2))
            crowded = larger(crowded, 2 * found)
    return radius, found, weight


@inner_kernel
def _keep_nearest(hits: _Hits, found: int, wanted: int, radius: int, guess: int) -> tuple[int, int]:
    """Keep the hits within their k-th distance; returns it, and how many they are."""
    vectors = (found + LANES - 1) >> 5
    for entry in range(found, vectors * LANES):
        put(hits.distances, entry, 0)
        put(hits.weights, entry, 0)
    radius = kth_distance(
        hits.distance_vectors, hits.weight_vectors, vectors, wanted, radius, guess
    )
    kept = 0
    for vector in range(vectors):
        near = bits(get(hits.distance_vectors, vector) <= radius) & real_lanes(found, vector)
        while near:
            entry = vector * LANES + lowest_bit(near)
            near &= near - 1
            put(hits.positions, kept, get(hits.positions, entry))
            put(hits.distances, kept, get(hits.distances, entry))
            put(hits.weights, kept, get(hits.weights, entry))
            kept += 1
    return radius, kept
