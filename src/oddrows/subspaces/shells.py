"""The paper's method: many subspaces derived from one space's candidate shells, 32 at a time."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oddrows.subspaces.blocks import Remembered, in_blocks
from oddrows.subspaces.candidates import Candidates, CandidateSearch
from oddrows.subspaces.compiling import inner_kernel, kernel
from oddrows.subspaces.density import outlier_factors
from oddrows.subspaces.lists import ListedNeighbourhoods, Lists
from oddrows.subspaces.points import Points, in_lanes
from oddrows.subspaces.vectors import (
    LANES,
    aligned,
    bits,
    get,
    like,
    lowest_bit,
    padded,
    put,
    smaller,
    where,
)

_BYTE_VALUES = 256


def derive_factors(
    points: Points, subspaces: np.ndarray, search: CandidateSearch, k: int, rule: int
) -> Iterator[np.ndarray]:
    """LOF of shape (points, 32) for each 32 rows of ``subspaces``; spare lanes repeat the last."""
    blocks = in_blocks(np.arange(len(points)), max(256, 2**21 // len(points)))
    candidates = Remembered(lambda block: search.find(blocks[block]))
    by_point = in_lanes(search.coordinates.T, search.lane_type)
    for start in range(0, len(subspaces), LANES):
        chosen = subspaces[start : start + LANES]
        members = in_lanes(chosen.T, bool)[:, 0]
        table = _lane_table(points, members, k)
        batch = _Batch(by_point, len(members), points.numbers, points.mismatch, table)
        k_distances = aligned((len(points), LANES), search.lane_type)
        narrow = partial(_narrow_block, candidates, batch, search.capped_weights, k, k_distances)
        listed = ListedNeighbourhoods(narrow, len(blocks), points.weights, worth=len(chosen))
        steps = points.mismatch / (members * points.resolutions[:, None]).max(axis=0, initial=1)
        yield outlier_factors([listed], k_distances, points.weights, steps, rule)


class _Batch(NamedTuple):
    by_point: np.ndarray
    axes: int
    numbers: int
    mismatch: int
    table: np.ndarray


def _narrow_block(
    candidates: Remembered[Candidates],
    batch: _Batch,
    weights: np.ndarray,
    k: int,
    k_distances: np.ndarray,
    block: int,
) -> Iterator[Lists]:
    for queries, starts, others, radii in candidates[block]:
        distances = np.empty((len(others), LANES), k_distances.dtype)
        kept = Lists(queries, np.empty_like(starts), np.empty_like(others), distances)
        _narrow(batch, weights, k + 1, starts, others, radii, *kept, k_distances)
        yield kept.first(len(queries))


def _lane_table(points: Points, members: np.ndarray, k: int) -> np.ndarray:
    """What turns a pair's differences into its distance in every lane.

    With numbers: per axis, all ones in the lanes that keep it. With categories only: per eight
    axes and per set of them that differ, how many of those each lane keeps.
    """
    kind = points.lane_type(k)
    if points.numbers:
        return -members.astype(kind)
    whole_bytes: np.ndarray = np.zeros((padded(len(members)), LANES), kind)
    whole_bytes[: len(members)] = members
    table = aligned((len(whole_bytes) // 8 * _BYTE_VALUES, LANES), kind)
    _count_kept_axes(whole_bytes, table)
    return table


@kernel
def _count_kept_axes(members: np.ndarray, table: np.ndarray) -> None:
    for axis in range(len(members)):
        first, bit = axis // 8 * _BYTE_VALUES, 1 << axis % 8
        put(table, first, 0)
        for lower in range(first, first + bit):
            put(table, lower + bit, get(table, lower) + get(members, axis))


@inner_kernel
def _lane_distances(batch: _Batch, point: int, other: int) -> Any:
    """The distance between two points in each lane's subspace."""
    by_point, axes, numbers, mismatch, table = batch
    words = by_point.shape[1]
    distance = like(table, 0)
    if numbers:
        for axis in range(axes):
            part, lane = np.uint64(axis >> 5), np.uint64(axis & 31)
            term = abs(np.int64(by_point[other, part, lane]) - by_point[point, part, lane])
            term = term if axis < numbers else mismatch * (term > 0)
            distance = distance + (get(table, axis) & term)
        return distance
    for word in range(words):
        theirs, own = get(by_point, other * words + word), get(by_point, point * words + word)
        differing = bits(theirs != own)
        for byte in range(4):
            entry = (4 * word + byte) * _BYTE_VALUES + (differing >> 8 * byte & 255)
            distance = distance + get(table, entry)
    return distance


@kernel
def _narrow(
    batch: _Batch,
    weights: np.ndarray,
    wanted: int,
    candidate_starts: np.ndarray,
    candidates: np.ndarray,
    radii: np.ndarray,
    points: np.ndarray,
    starts: np.ndarray,
    others: np.ndarray,
    distances: np.ndarray,
    k_distances: np.ndarray,
) -> None:
    """Find each lane's k-distance by bisection, and keep the candidates within it in some lane."""
    table, starts[0] = batch.table, 0
    for index in range(len(points)):
        point, first = points[index], starts[index]
        stop = first + candidate_starts[index + 1] - candidate_starts[index]
        offset = candidate_starts[index] - first
        for entry in range(first, stop):
            other = get(candidates, entry + offset)
            put(others, entry, other)
            put(distances, entry, _lane_distances(batch, point, other))
        low, high = like(table, 0), like(table, radii[index])
        stop = _keep_within(high, others, distances, first, stop)
        while bits(low < high):
            middle = low + ((high - low) >> 1)
            within = like(table, 0)
            for entry in range(first, stop):
                weight = like(table, get(weights, get(others, entry)))
                within = smaller(within + where(get(distances, entry) <= middle, weight, 0), wanted)
            enough = within >= wanted
            low, high = where(enough, low, middle + 1), where(enough, middle, high)
            # Only a long bisection repays thinning the list on the way.
            if batch.numbers and bits(enough):
                stop = _keep_within(high, others, distances, first, stop)
        put(k_distances, point, high)
        starts[index + 1] = _keep_within(high, others, distances, first, stop)


@inner_kernel
def _keep_within(
    radii: Any, others: np.ndarray, distances: np.ndarray, first: int, stop: int
) -> int:
    """Test 63 entries, then move them: a store whose place awaits a test stalls later loads."""
    kept = first
    for start in range(first, stop, 63):
        near = 0
        for entry in range(smaller(start + 63, stop) - 1, start - 1, -1):
            near = 2 * near + (bits(get(distances, entry) <= radii) != 0)
        while near:
            entry = start + lowest_bit(near)
            near &= near - 1
            put(others, kept, get(others, entry))
            put(distances, kept, get(distances, entry))
            kept += 1
    return kept
