"""Neighbourhoods in one subspace, by searching a tree."""

from typing import Any

import numpy as np

from oddrows.subspaces.compiling import inner_kernel, kernel
from oddrows.subspaces.distances import axis_distances, kth_distance, real_lanes
from oddrows.subspaces.lists import ListedNeighbourhoods, Lists
from oddrows.subspaces.points import Points
from oddrows.subspaces.tree import Tree, build_tree
from oddrows.subspaces.vectors import (
    LANES,
    bits,
    get,
    larger,
    like,
    lowest_bit,
    padded,
    put,
    smaller,
)

_ENTRIES_PER_BLOCK = 2**17


def search_neighbourhoods(
    points: Points, unsettled: np.ndarray, k: int, k_distances: np.ndarray
) -> ListedNeighbourhoods:
    """Find the neighbours of the points marked ``unsettled``, and write their k-distances."""
    tree = build_tree(points, k)
    positions = np.flatnonzero(unsettled[tree.order])
    step = max(1, min(_ENTRIES_PER_BLOCK // (k + 1), 2**27 // len(points)))

    def search(block: int) -> Lists:
        return _search_block(tree, points, positions[block * step :][:step], k, k_distances)

    return ListedNeighbourhoods(search, -(-len(positions) // step), points.weights)


def _search_block(
    tree: Tree, points: Points, positions: np.ndarray, k: int, k_distances: np.ndarray
) -> Lists:
    kind = tree.values.dtype
    starts = np.zeros(len(positions) + 1, np.int64)
    others, distances = np.empty(0, np.int32), np.empty(0, kind)
    hits = np.empty(padded(len(points)) + LANES, np.int32)
    hit_distances, hit_weights = np.empty((2, len(hits)), kind)
    scratch = (
        hits,
        hit_distances,
        hit_weights,
        hit_distances.reshape(-1, LANES),
        hit_weights.reshape(-1, LANES),
        np.empty(LANES * len(tree.children), np.int64),
        np.empty((1, LANES), kind),
    )
    done = 0
    while done < len(positions):
        # Ties have no bound, so the kernel returns when it is short of room.
        room = 2 * len(others) + 2 * (k + 1) * len(positions)
        others.resize(room, refcheck=False)
        distances.resize(room, refcheck=False)
        done = _search(
            *tree,
            points.numeric,
            points.mismatch,
            k + 1,
            *scratch,
            positions,
            done,
            starts,
            others,
            distances,
            k_distances,
        )
    others.resize(starts[-1], refcheck=False)
    distances.resize(starts[-1], refcheck=False)
    return Lists(tree.order[positions].astype(np.int64), starts, others, distances)


@kernel
def _search(
    order: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    first_nodes: np.ndarray,
    children: np.ndarray,
    numeric: np.ndarray,
    mismatch: int,
    wanted: int,
    hits: np.ndarray,
    hit_distances: np.ndarray,
    hit_weights: np.ndarray,
    distance_vectors: np.ndarray,
    weight_vectors: np.ndarray,
    stack: np.ndarray,
    leaf_distances: np.ndarray,
    positions: np.ndarray,
    done: int,
    starts: np.ndarray,
    others: np.ndarray,
    distances: np.ndarray,
    k_distances: np.ndarray,
) -> int:
    """Collect every point within a guessed radius; widen the guess until it holds enough.

    Queries come in the tree's order, so the last k-distance is a good guess, and no heap is needed.
    """
    axes = len(numeric)
    largest = np.iinfo(values.dtype).max
    guess = 0
    for index in range(done, len(positions)):
        leaf, lane = positions[index] >> 5, positions[index] & 31
        radius = guess + guess // (axes + 1)
        growth = radius // (axes + 1) + 1
        while True:
            radius = smaller(radius, largest)
            found = weight = 0
            crowded = 4 * wanted + LANES
            stack[0], waiting = len(children) - 1, 1
            while waiting:
                waiting -= 1
                level, node = get(stack, waiting) & 15, get(stack, waiting) >> 4
                box = first_nodes[level] + node
                nearest = _box_distances(values, leaf, lane, lows, highs, box, numeric, mismatch)
                close = bits(nearest <= radius) & real_lanes(children[level], node)
                while close:
                    child = node * LANES + lowest_bit(close)
                    close &= close - 1
                    if level:
                        put(stack, waiting, child << 4 | level - 1)
                        waiting += 1
                        continue
                    apart = _leaf_distances(values, leaf, lane, child, numeric, mismatch)
                    near = bits(apart <= radius) & real_lanes(len(order), child)
                    put(leaf_distances, 0, apart)
                    while near:
                        hit = child * LANES + lowest_bit(near)
                        near &= near - 1
                        put(hits, found, hit)
                        put(hit_distances, found, leaf_distances[0, hit & 31])
                        put(hit_weights, found, get(weights, hit))
                        weight += get(weights, hit)
                        found += 1
                    if found > crowded:
                        radius, found = _keep_nearest(
                            hits, hit_distances, hit_weights, distance_vectors, weight_vectors,
                            found, wanted, radius, radius >> 1,
                        )  # fmt: skip
                        crowded = larger(crowded, 2 * found)
            if weight >= wanted:
                break
            radius += growth
            growth *= 2
        guess, found = _keep_nearest(
            hits, hit_distances, hit_weights, distance_vectors, weight_vectors,
            found, wanted, radius, guess,
        )  # fmt: skip
        start = starts[index]
        if start + found > len(others):
            return index
        for entry in range(found):
            put(others, start + entry, get(order, get(hits, entry)))
            put(distances, start + entry, get(hit_distances, entry))
        starts[index + 1] = start + found
        k_distances[order[positions[index]]] = guess
    return len(positions)


@inner_kernel
def _box_distances(
    values: np.ndarray,
    leaf: int,
    lane: int,
    lows: np.ndarray,
    highs: np.ndarray,
    node: int,
    numeric: np.ndarray,
    mismatch: int,
) -> Any:
    """From a point to the nearest place in the box of each of a node's children."""
    axes = len(numeric)
    total = like(values, 0)
    for axis in range(axes):
        own = values[leaf, axis, lane]
        nearest = smaller(
            larger(get(lows, node * axes + axis), own), get(highs, node * axes + axis)
        )
        total = total + axis_distances(nearest, own, get(numeric, axis), like(values, mismatch))
    return total


@inner_kernel
def _leaf_distances(
    values: np.ndarray, leaf: int, lane: int, other_leaf: int, numeric: np.ndarray, mismatch: int
) -> Any:
    axes = len(numeric)
    total = like(values, 0)
    for axis in range(axes):
        theirs, own = get(values, other_leaf * axes + axis), values[leaf, axis, lane]
        total = total + axis_distances(theirs, own, get(numeric, axis), like(values, mismatch))
    return total


@inner_kernel
def _keep_nearest(
    hits: np.ndarray,
    distances: np.ndarray,
    weights: np.ndarray,
    distance_vectors: np.ndarray,
    weight_vectors: np.ndarray,
    found: int,
    wanted: int,
    radius: int,
    guess: int,
) -> tuple[int, int]:
    """Keep the hits within their k-th distance; returns it, and how many they are."""
    vectors = (found + LANES - 1) >> 5
    for entry in range(found, vectors * LANES):
        put(distances, entry, 0)
        put(weights, entry, 0)
    radius = kth_distance(distance_vectors, weight_vectors, vectors, wanted, radius, guess)
    kept = 0
    for entry in range(found):
        distance = get(distances, entry)
        put(hits, kept, get(hits, entry))
        put(distances, kept, distance)
        put(weights, kept, get(weights, entry))
        kept += distance <= radius
    return radius, kept
