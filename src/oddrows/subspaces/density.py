"""The definition of the local outlier factor, written once for every way to find neighbours."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, get_args

import numpy as np

from oddrows.compute.compiling import inner_kernel, kernel
from oddrows.subspaces.vectors import aligned, larger

Density = Literal["reachability", "k-distance", "mean-distance"]
DENSITIES: tuple[str, ...] = get_args(Density)
_REACHABILITY, _K_DISTANCE = 0, 1

ROUNDING_ERROR = 1e-12
"""Factors closer than this, relatively, are the same factor summed in another order."""


@inner_kernel
def reach(rule: int, their_k_distance: Any, distance: Any) -> Any:
    """A neighbour's term in the total, under the rule at that position of DENSITIES."""
    if rule == _REACHABILITY:
        return larger(their_k_distance, distance)
    return their_k_distance if rule == _K_DISTANCE else distance


class Neighbourhoods(Protocol):
    """Sums over the neighbours of some points. Each point is among its own neighbours here.

    Arrays are per point, or per point and lane; a method fills in its own points only.
    """

    def sum_reaches(
        self, rule: int, k_distances: np.ndarray, counts: np.ndarray, totals: np.ndarray
    ) -> None:
        """Write the number of rows within the k-distance, and the total of their terms."""

    def sum_values(self, k_distances: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
        """Write the sum of ``values`` over the points within the k-distance."""


def outlier_factors(
    parts: Sequence[Neighbourhoods],
    k_distances: np.ndarray,
    weights: np.ndarray,
    steps: np.ndarray,
    rule: int,
) -> np.ndarray:
    """LOF of shape (points, lanes). ``steps`` is the smallest distance there can be, per lane."""
    counts, densities, masses = aligned((3, *k_distances.shape), float)
    for part in parts:
        part.sum_reaches(rule, k_distances, counts, densities)
    flat = (len(weights), len(steps))
    _totals_to_densities(
        rule,
        k_distances.reshape(flat),
        weights,
        steps,
        counts.reshape(flat),
        densities.reshape(flat),
        masses.reshape(flat),
    )
    sums = np.empty(k_distances.shape)
    for part in parts:
        part.sum_values(k_distances, masses, sums)
    _sums_to_factors(counts.ravel(), densities.ravel(), sums.ravel())
    return sums.reshape(flat)


@kernel
def _totals_to_densities(
    rule: int,
    k_distances: np.ndarray,
    weights: np.ndarray,
    steps: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    masses: np.ndarray,
) -> None:
    """Take the row itself out of each count and total; a mass is a density times its weight."""
    for point in range(len(weights)):
        weight = weights[point]
        for lane in range(len(steps)):
            count = counts[point, lane] - 1
            total = totals[point, lane] - reach(rule, float(k_distances[point, lane]), 0.0)
            # Among duplicates only: the density if one more neighbour lay one step away.
            density = (count + (total == 0)) / (total + (total == 0) * steps[lane])
            counts[point, lane] = count
            totals[point, lane] = density
            masses[point, lane] = density * weight


@kernel
def _sums_to_factors(counts: np.ndarray, densities: np.ndarray, sums: np.ndarray) -> None:
    for index in range(len(sums)):
        factor = (sums[index] - densities[index]) / (counts[index] * densities[index])
        # Factors are often exactly 1 or 2, and a threshold of 2 must not hang on the last bit.
        rounded = np.rint(factor * 1000) / 1000
        sums[index] = rounded if abs(factor - rounded) <= ROUNDING_ERROR * factor else factor
