"""The rule for a point that more than k rows share, in a subspace with numbers.

Its k-distance is 0, which would make it, and every point close to it, infinitely dense. So it
borrows a k-distance from its surroundings, as the least that it adds to anyone's total.
"""

from dataclasses import replace

import numpy as np

from oddrows.subspaces.density import usual_floors
from oddrows.subspaces.points import Points
from oddrows.subspaces.rare import find_neighbourhoods

_FLOORS_PER_SPREAD = 16
"""With nothing to borrow from. A single different value lies half a spread away, and so gets a
factor of 8: well past usual thresholds. A power of two is a whole number of steps on every grid."""


def floors_in_subspace(points: Points, k_distances: np.ndarray, k: int, rule: int) -> np.ndarray:
    """The least that each of these distinct points adds to a total."""
    floors, repeated = usual_floors(rule, k_distances), points.weights > k
    if not points.numbers or not repeated.any():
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
    # With k + 1 rows at the point itself, the k-th different row is the 2k-th other one.
    capped = replace(points, weights=np.minimum(points.weights, k + 1))
    if capped.weights.sum() <= 2 * k:
        return np.array(points.mismatch // _FLOORS_PER_SPREAD)
    radii: np.ndarray = np.zeros(len(points), points.lane_type(k))
    around = find_neighbourhoods(capped, repeated, 2 * k, radii)

    def outermost(values: np.ndarray) -> np.ndarray:
        within, inside = np.empty((2, len(points)))
        around.sum_values(radii, values * points.weights, within)
        around.sum_values(radii - 1, values * points.weights, inside)
        return within[repeated] - inside[repeated]

    total = outermost(k_distances) + outermost(repeated) * radii[repeated]
    return np.ceil(total / outermost(np.ones(len(points))))
