"""What each way to find neighbours costs, in nanoseconds on one core, fitted roughly.

Costs depend on the data alone, so the same request always takes the same paths and gives the same
bits.
"""

from math import comb
from typing import Any

import numpy as np

from oddrows.subspaces.points import Points
from oddrows.subspaces.tiles import TILE
from oddrows.subspaces.vectors import LANES

CALL = 150_000.0
"""The interpreter's share of one subspace, or of one group."""
TREE_BUILDING = 100.0
"""Per point with numbers: sorting, halving and boxing."""


def direct_cost(points: Points, k: int, radius: int) -> float:
    """One subspace on its own, where most k-distances are within ``radius``."""
    searching = np.count_nonzero(points.weights <= k) * query_cost(points, k)
    if points.numbers:
        return searching + len(points) * TREE_BUILDING
    groupings = sum(comb(len(points.spans), depth + 1) for depth in range(min(radius, 8)))
    return min(searching, groupings * grouping_cost(points) + searching / 10)


def query_cost(points: Points, k: int) -> float:
    axes = len(points.spans)
    if points.numbers:
        return float(numeric_query_cost(len(points), axes, k))
    return 400 + len(points) * (axes + 8) * _width(points, k) * 0.02


def numeric_query_cost(points: Any, axes: Any, k: int) -> Any:
    visited = np.minimum(points, (k + LANES) * 1.9 ** np.minimum(axes, 60))
    return 20 * k + visited * (axes + 4) * 0.045


def grouping_cost(points: Points) -> float:
    return 40_000 + len(points) * (20.0 + len(points.spans))


def sweep_cost(points: Points, k: int, axes: float, per_sweep: int) -> float:
    """Per subspace of so many ``axes``, if there are few ties."""
    # Rounding to bytes lets more bins through, the more axes there are.
    own = swept_subspace_cost(points, k, axes, (k + 1) * (1.4 + axes**2 / 200), k + 1)
    return float(own + shared_sweep_cost(points, per_sweep) / per_sweep)


def shared_sweep_cost(points: Points, subspaces: int) -> float:
    """The terms, and the partial sums that so many subspaces share."""
    per_tile = len(points.spans) * (10 + np.log2(subspaces + 1) * 0.6)
    return float(10 * CALL + len(points) * (200 + points.n_fitted / TILE * per_tile))


def swept_subspace_cost(points: Points, k: int, axes: Any, bins: Any, neighbours: Any) -> Any:
    """The rest, given how many bins a query measures and how many neighbours it lists."""
    measuring = bins * (2.2 + 0.13 * axes * _width(points, k))
    return CALL / 2 + len(points) * (
        30 + points.n_fitted / TILE * 2.4 + measuring + 3.5 * neighbours
    )


def _width(points: Points, k: int) -> int:
    return np.dtype(points.lane_type(k)).itemsize
