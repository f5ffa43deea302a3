"""The rule for a point that more than k rows share, in a subspace with numbers.

Its k-distance is 0, which would make it, and every point close to it, infinitely dense. So it
borrows a k-distance from its surroundings, as the least that it adds to anyone's total.
"""

from dataclasses import replace

import numpy as np

from oddrows.compute.compiling import kernel
from oddrows.subspaces.density import usual_floors
from oddrows.subspaces.points import Points
from oddrows.subspaces.rare import find_neighbourhoods

_FLOORS_PER_SPREAD = 16
"""With nothing to borrow from. A single different value lies half a spread away, and so gets a
factor of 8: well past usual thresholds. A power of two is a whole number of steps on every grid."""
FEW_PAIRS = 2**16
"""Measuring so many costs about as much as building the smallest tree."""


def floors_in_subspace(points: Points, k_distances: np.ndarray, k: int, rule: int) -> np.ndarray:
    """The least that each of these distinct points adds to a total."""
    floors, repeated = usual_floors(rule, k_distances), points.weights > k
    # If all are repeated, each has only its copies for neighbours, and any floor gives 1.
    if not points.numbers or not repeated.any() or repeated.all():
        return floors
    floors = floors.copy()
    floors[repeated] = _borrowed(points, repeated, k_distances, k)
    return floors


def floors_in_lanes(
    points: Points, subspaces: np.ndarray, k_distances: np.ndarray, k: int, rule: int
) -> np.ndarray:
    """The same for points that may coincide, in the subspace of each column of ``k_distances``."""
    floors = usual_floors(rule, k_distances)
    if not points.numbers or k_distances.all():
        return floors
    floors = floors.copy()
    has_repeats = ~k_distances[:, : len(subspaces)].all(axis=0)
    for lane in np.flatnonzero(has_repeats & subspaces[:, points.numeric].any(axis=1)):
        distinct, point_of = points.collapse(np.flatnonzero(subspaces[lane]))
        stretch = points.mismatch // distinct.mismatch
        radii = np.empty(len(distinct), k_distances.dtype)
        radii[point_of] = k_distances[:, lane] // stretch
        floors[:, lane] = floors_in_subspace(distinct, radii, k, rule)[point_of] * stretch
    return floors


def _borrowed(points: Points, repeated: np.ndarray, k_distances: np.ndarray, k: int) -> np.ndarray:
    """The k-distance of the k-th nearest different row; if that is repeated too, the distance.

    Over several such rows it is the mean, rounded up to a whole step.
    """
    if points.weights.sum() - points.weights.max() < k:
        return np.array(points.mismatch // _FLOORS_PER_SPREAD)
    values = np.array([np.ones(len(points)), k_distances, repeated]) * points.weights
    is_small = np.count_nonzero(repeated) * len(points) <= FEW_PAIRS
    search = _outermost_of_all_pairs if is_small else _outermost_by_tree
    radii, (rows, their_k_distances, repeated_rows) = search(points, repeated, k, values)
    return np.ceil((their_k_distances + repeated_rows * radii) / rows)


def _outermost_by_tree(
    points: Points, repeated: np.ndarray, k: int, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The distance to the k-th different row, and sums of ``values`` at just that distance."""
    # With k + 1 rows at the point itself, the k-th different row is the 2k-th other one.
    capped = replace(points, weights=np.minimum(points.weights, k + 1))
    radii: np.ndarray = np.zeros(len(points), points.lane_type(k))
    around = find_neighbourhoods(capped, repeated, 2 * k, radii)
    within, inside = np.empty((2, *values.shape))
    for row, own in enumerate(values):
        around.sum_values(radii, own, within[row])
        around.sum_values(radii - 1, own, inside[row])
    return radii[repeated], within[:, repeated] - inside[:, repeated]


def _outermost_of_all_pairs(
    points: Points, repeated: np.ndarray, k: int, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same without a tree."""
    queries, fitted = np.flatnonzero(repeated), points.fitted
    radii, sums = np.zeros(len(queries), np.int64), np.zeros((len(values), len(queries)))
    space = fitted.coordinates(np.int64), points.numbers, points.mismatch
    _walk_outwards(*space, queries, k, values, np.empty(len(fitted), np.int64), radii, sums)
    return radii, sums


@kernel
def _walk_outwards(
    coordinates: np.ndarray,
    numbers: int,
    mismatch: int,
    queries: np.ndarray,
    k: int,
    values: np.ndarray,
    distances: np.ndarray,
    radii: np.ndarray,
    sums: np.ndarray,
) -> None:
    """From one distance to the next, until k rows are passed; ``values[0]`` counts the rows."""
    for index in range(len(queries)):
        for point in range(len(distances)):
            distances[point] = 0
        for axis in range(len(coordinates)):
            place = coordinates[axis, queries[index]]
            for point in range(len(distances)):
                term = abs(coordinates[axis, point] - place)
                distances[point] += term if axis < numbers else mismatch * (term > 0)
        passed, radius = 0.0, 0
        while passed < k:
            nearest = 2**63 - 1
            for point in range(len(distances)):
                nearest = min(nearest, distances[point] if distances[point] > radius else 2**63 - 1)
            radius = radii[index] = nearest
            for row in range(len(values)):
                sums[row, index] = 0
            for point in range(len(distances)):
                if distances[point] == radius:
                    for row in range(len(values)):
                        sums[row, index] += values[row, point]
            passed += sums[0, index]
