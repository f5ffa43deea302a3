"""The definition of the local outlier factor, written once for every way to find neighbours."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, get_args

import numpy as np

from oddrows.compute.compiling import inner_kernel, kernel
from oddrows.subspaces.vectors import aligned, larger

Density = Literal["reachability", "k-distance", "mean-distance"]
DENSITIES: tuple[str, ...] = get_args(Density)
_K_DISTANCE, _MEAN_DISTANCE = 1, 2

ROUNDING_ERROR = 1e-12
"""Factors closer than this, relatively, are the same factor summed in another order."""


@inner_kernel
def reach(rule: int, floor: Any, distance: Any) -> Any:
    """A neighbour's term in the total, under the rule at that position of DENSITIES."""
    return floor if rule == _K_DISTANCE else larger(floor, distance)


def usual_floors(rule: int, k_distances: np.ndarray) -> np.ndarray:
    """The least that each point adds to a total. See ``repeated.py`` for the exception."""
    return np.zeros_like(k_distances) if rule == _MEAN_DISTANCE else k_distances


class Neighbourhoods(Protocol):
    """Sums over the neighbours of some points. A fitted point is among its own neighbours here.

    Arrays are per point, or per point and lane; a method fills in its own points only.
    """

    def sum_reaches(
        self,
        rule: int,
        k_distances: np.ndarray,
        floors: np.ndarray,
        counts: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        """Write the number of rows within the k-distance, and the total of their terms."""

    def sum_values(self, k_distances: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
        """Write the sum of ``values`` over the points within the k-distance."""


def outlier_factors(
    parts: Sequence[Neighbourhoods],
    k_distances: np.ndarray,
    floors: np.ndarray,
    weights: np.ndarray,
    steps: np.ndarray,
    rule: int,
) -> np.ndarray:
    """LOF of shape (points, lanes). ``steps`` is the smallest distance there can be, per lane."""
    counts, densities, masses = aligned((3, *k_distances.shape), float)
    for part in parts:
        part.sum_reaches(rule, k_distances, floors, counts, densities)
    flat = (len(weights), len(steps))
    counts, densities = counts.reshape(flat), densities.reshape(flat)
    _totals_to_densities(
        floors.reshape(flat), weights, steps, counts, densities, masses.reshape(flat)
    )
    sums = np.empty(k_distances.shape)
    for part in parts:
        part.sum_values(k_distances, masses, sums)
    _sums_to_factors(
        counts.ravel(), densities.ravel(), sums.ravel(), np.count_nonzero(weights) * len(steps)
    )
    return sums.reshape(flat)


@kernel
def _totals_to_densities(
    floors: np.ndarray,
    weights: np.ndarray,
    steps: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    masses: np.ndarray,
) -> None:
    """Take the row itself out of each count and total; a mass is a density times its weight."""
    for point in range(len(weights)):
        weight = weights[point]
        itself = min(weight, 1.0)
        for lane in range(len(steps)):
            count = counts[point, lane] - itself
            total = totals[point, lane] - itself * floors[point, lane]
            # Among duplicates only: the density if one more neighbour lay one step away.
            density = (count + (total == 0)) / (total + (total == 0) * steps[lane])
            counts[point, lane] = count
            totals[point, lane] = density
            masses[point, lane] = density * weight


@kernel
def _sums_to_factors(
    counts: np.ndarray, densities: np.ndarray, sums: np.ndarray, fitted: int
) -> None:
    for index in range(len(sums)):
        itself = densities[index] if index < fitted else 0.0
        factor = (sums[index] - itself) / (counts[index] * densities[index])
        # Factors are often exactly 1 or 2, and a threshold of 2 must not hang on the last bit.
        rounded = np.rint(factor * 1000) / 1000
        sums[index] = rounded if abs(factor - rounded) <= ROUNDING_ERROR * factor else factor
