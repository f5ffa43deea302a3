"""The SVM with the squared hinge loss, solved in the primal by Newton's method on a few landmarks.

Its cost grows in line with the rows, however much the classes overlap, and a fold of a
cross-validation starts from the solution for all rows, a few steps away.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dposv

from oddrows.latent.rbf import RbfSum, inverse_factor, rbf

# Keeps the landmarks' kernel factorisable where some coincide.
_JITTER = 1e-6
# The offset is all but free: its penalty is that of a weight, over the square of this.
_OFFSET_FEATURE = 10.0
_MOST_STEPS = 50
_SHORTEST_STEP = 1e-6


class Basis:
    """Nystrom features of some points: their inner products approximate the RBF kernel, and equal
    it among the landmarks. The last feature is a constant."""

    def __init__(self, points: np.ndarray, landmarks: np.ndarray, gamma: float) -> None:
        self._landmarks, self._gamma, count = landmarks, gamma, len(landmarks)
        self._whitener = inverse_factor(rbf(landmarks, landmarks, gamma) + _JITTER * np.eye(count))
        kernel = rbf(points, landmarks, gamma)
        self.features = np.full((len(points), count + 1), _OFFSET_FEATURE)
        self.features[:, :-1] = dtrmm(1.0, self._whitener, kernel.T, lower=True, overwrite_b=True).T

    def function(self, weights: np.ndarray) -> RbfSum:
        """``features @ weights``, for any point."""
        of_landmarks = self._whitener.T @ weights[:-1, None]
        return RbfSum(self._landmarks, self._gamma, of_landmarks, _OFFSET_FEATURE * weights[-1:])


class Solution(NamedTuple):
    weights: np.ndarray
    values: np.ndarray
    """``features @ weights``."""
    in_hessian: np.ndarray
    """Each row's cost if it is a support vector, else 0."""
    hessian: np.ndarray
    """``I + features' diag(in_hessian) features``."""


def solve(
    features: np.ndarray, signs: np.ndarray, costs: np.ndarray, start: Solution | None = None
) -> Solution:
    """Minimise ``|w|^2 + sum(costs * max(0, 1 - signs * (features @ w))^2)``.

    For a given set of support vectors that is ridge regression, so each step solves one, and the
    Hessian changes only by the rows that enter or leave the set.
    """
    rows, width = features.shape
    start = start or Solution(np.zeros(width), np.zeros(rows), np.zeros(rows), np.eye(width))
    weights, values, in_hessian, hessian = start

    def loss(weights: np.ndarray, values: np.ndarray) -> float:
        return weights @ weights + costs @ np.maximum(1 - signs * values, 0) ** 2

    current, is_solved = loss(weights, values), False
    for _ in range(_MOST_STEPS):
        wanted = costs * (signs * values < 1)
        if is_solved and np.array_equal(wanted, in_hessian):
            break
        if np.count_nonzero(wanted) < np.count_nonzero(wanted - in_hessian):
            hessian, in_hessian = np.eye(width), np.zeros(rows)
        change, in_hessian = wanted - in_hessian, wanted
        hessian = hessian + _gram(features, change) - _gram(features, -change)
        _, target, failed = dposv(hessian, (wanted * signs) @ features)
        if failed:
            break
        towards, moves, step = target - weights, features @ target - values, 1.0
        while (new := loss(weights + step * towards, values + step * moves)) > current:
            if (step := step / 2) < _SHORTEST_STEP:
                return Solution(weights, values, in_hessian, hessian)
        weights, values = weights + step * towards, values + step * moves
        current, is_solved = new, step == 1
    return Solution(weights, values, in_hessian, hessian)


def _gram(features: np.ndarray, costs: np.ndarray) -> np.ndarray | float:
    """``features' diag(costs) features`` over the rows whose cost is positive."""
    rows = np.flatnonzero(costs > 0)
    if not len(rows):
        return 0.0
    scaled = features[rows]
    scaled *= np.sqrt(costs[rows, None])
    return scaled.T @ scaled
