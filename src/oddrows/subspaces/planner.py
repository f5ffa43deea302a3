"""Choosing, by estimated cost, how each subspace of a group is computed.

Costs are nanoseconds on one core, fitted roughly. They depend on the data alone, so the same
request always takes the same paths and gives the same bits.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb
from typing import Literal, NamedTuple

import numpy as np

from oddrows.subspaces.candidates import CandidateSearch
from oddrows.subspaces.counting import UNKNOWN, CountedNeighbourhoods
from oddrows.subspaces.density import Neighbourhoods, outlier_factors
from oddrows.subspaces.points import Points
from oddrows.subspaces.searching import search_neighbourhoods
from oddrows.subspaces.shells import derive_factors
from oddrows.subspaces.vectors import LANES

Path = Literal["shells", "counting", "tree"]

_PROBES = 16
_CALL = 150_000.0
"""The interpreter's share of one subspace, or of one group."""


@dataclass(frozen=True)
class Method:
    """What to compute and, in tests and benchmarks, a path to take whatever it costs."""

    k: int
    rule: int
    path: Path | None = None


class Solved(NamedTuple):
    """Row r has ``factors[point_of[r], i]`` in subspace number ``subspaces[i]``."""

    subspaces: np.ndarray
    factors: np.ndarray
    point_of: np.ndarray


def solve(
    points: Points, axes: np.ndarray, subspaces: np.ndarray, method: Method
) -> Iterator[Solved]:
    """LOF in each distinct row of ``subspaces``, a boolean matrix over ``axes``.

    Groups are split on the axes in that order, and like rows should lie together.
    """
    return _solve(points, None, axes, subspaces, np.arange(len(subspaces)), method)


def _solve(
    points: Points,
    point_of: np.ndarray | None,
    axes: np.ndarray,
    subspaces: np.ndarray,
    numbers: np.ndarray,
    method: Method,
) -> Iterator[Solved]:
    used = subspaces.any(axis=0)
    points, group_of = points.collapse(axes[used])
    point_of = group_of if point_of is None else group_of.take(point_of)
    axes, subspaces = np.arange(len(points.spans)), subspaces[:, used]
    if not len(axes) or (len(subspaces) == 1 and method.path != "shells"):
        factors = _factors_directly(points, method)
        yield Solved(numbers, np.repeat(factors, len(numbers), axis=1), point_of)
        return
    search = CandidateSearch(points, subspaces, method.k)
    choice = _choose(points, subspaces, search, method)
    if choice == "shells":
        batches = derive_factors(points, subspaces, search, method.k, method.rule)
        for start, factors in zip(range(0, len(numbers), LANES), batches, strict=True):
            yield Solved(numbers[start : start + LANES], factors, point_of)
        return
    del search
    if choice == "split":
        keeps = subspaces[:, np.argmin(subspaces.all(axis=0))]
        parts: list[np.ndarray] = [np.flatnonzero(keeps), np.flatnonzero(~keeps)]
    else:
        parts = list(np.arange(len(numbers))[:, None])
    for part in parts:
        yield from _solve(points, point_of, axes, subspaces[part], numbers[part], method)


def _choose(
    points: Points, subspaces: np.ndarray, search: CandidateSearch, method: Method
) -> Literal["shells", "split", "singly"]:
    if method.path is not None:
        return "shells" if method.path == "shells" else "singly"
    count, axes = subspaces.shape
    width = np.dtype(search.lane_type).itemsize
    searching = _CALL + len(points) ** 2 * (axes + 8) * width * 0.02
    probes = np.linspace(0, len(points) - 1, min(_PROBES, len(points))).astype(np.int64)
    pairs = len(search.find(probes).others) / len(probes) * len(points)
    per_pair = 8.0 * width**0.5 if points.mismatch == 1 else width * (10.0 + axes / 2)
    deriving = -(-count // LANES) * (pairs * per_pair + len(points) * 150)
    # Halves search twice, but among fewer points and with tighter bounds. That does not help
    # subspaces so small that a half still spans nearly every axis.
    if count > LANES and deriving > 2 * searching and subspaces.mean() > 1 / 3:
        return "split"
    shells = (searching + deriving) / count
    if shells < _CALL:
        return "shells"
    typical = subspaces[np.argsort(subspaces.sum(axis=1), kind="stable")[count * 2 // 3]]
    single = (
        _CALL
        + 15.0 * len(points)
        + _direct_cost(points.collapse(np.flatnonzero(typical))[0], method.k)
    )
    return "shells" if shells < single else "singly"


def _direct_cost(points: Points, k: int) -> float:
    searching = np.count_nonzero(points.weights <= k) * _query_cost(points, k)
    if points.numeric.any():
        return searching
    return min(searching, 2.0 ** min(len(points.spans), 60) * _grouping_cost(points))


def _query_cost(points: Points, k: int) -> float:
    axes = len(points.spans)
    width = np.dtype(points.lane_type(k)).itemsize
    if not points.numeric.any():
        return 400 + len(points) * (axes + 8) * width * 0.02
    visited = min(len(points), (k + LANES) * 1.9 ** min(axes, 60))
    return 20 * k + visited * (axes + 4) * width * 0.02


def _grouping_cost(points: Points) -> float:
    return 40_000 + len(points) * (20.0 + len(points.spans))


def _factors_directly(points: Points, method: Method) -> np.ndarray:
    """One subspace: count while that is cheaper than searching for the points that are left."""
    k = method.k
    if points.weights.min() > k:
        return np.ones((len(points), 1))
    counted = CountedNeighbourhoods(points, k)
    while (left := np.count_nonzero(counted.k_distances == UNKNOWN)) and not points.numeric.any():
        counting = comb(len(points.spans), counted.depth + 1) * _grouping_cost(points)
        cheaper = counting < _CALL / 2 + left * _query_cost(points, k) / 2
        if not (cheaper if method.path is None else method.path == "counting"):
            break
        counted.deepen()
    k_distances = counted.k_distances.clip(0).astype(points.lane_type(k))
    parts: list[Neighbourhoods] = [counted] if left < len(points) else []
    if left:
        parts.append(search_neighbourhoods(points, counted.k_distances == UNKNOWN, k, k_distances))
    return outlier_factors(parts, k_distances, points.weights, np.ones(1), method.rule)
