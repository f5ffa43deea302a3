"""The RBF kernel, and weighted sums of it: an SVM, a back constraint and a GP's mean alike."""

from dataclasses import dataclass

import numpy as np

from oddrows.latent.arrays import blocks, require_shape

# Further out, products of kernel values become subnormal numbers, which are very slow.
_SMALLEST_EXPONENT = -100.0


def squared_norms(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = squared_norms(points)[:, None] - 2 * points @ centres.T + squared_norms(centres)
    return np.maximum(distances, 0, out=distances)


def rbf(
    points: np.ndarray, centres: np.ndarray, gamma: float, out: np.ndarray | None = None
) -> np.ndarray:
    """``exp(-gamma * |point - centre|^2)`` for every point and centre."""
    # With the norms as two more coordinates, one matrix product gives the whole exponent.
    left = np.column_stack([points, squared_norms(points), np.ones(len(points))])
    right = gamma * np.column_stack([2 * centres, -np.ones(len(centres)), -squared_norms(centres)])
    exponent = np.matmul(left, right.T, out=out)
    np.clip(exponent, _SMALLEST_EXPONENT, 0.0, out=exponent)
    return np.exp(exponent, out=exponent)


@dataclass(frozen=True, eq=False)
class RbfSum:
    """The function ``rbf(points, centres, gamma) @ weights + offset``."""

    centres: np.ndarray
    gamma: float
    weights: np.ndarray
    offset: np.ndarray

    def __post_init__(self) -> None:
        count, _ = require_shape(self.centres, None, None)
        _, outputs = require_shape(self.weights, count, None)
        require_shape(self.offset, outputs)
        if not 0 < self.gamma < np.inf:
            raise ValueError("a kernel's width is not a positive number")

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of inputs and outputs."""
        return self.centres.shape[1], len(self.offset)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        values = np.empty((len(points), len(self.offset)))
        for rows in blocks(len(points), len(self.centres)):
            np.matmul(rbf(points[rows], self.centres, self.gamma), self.weights, out=values[rows])
        values += self.offset
        return values

    def pull_back(self, points: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Per point, the gradient by the inputs from the gradient by the outputs."""
        pulls = rbf(points, self.centres, self.gamma) * (slopes @ self.weights.T)
        return 2 * self.gamma * (pulls @ self.centres - pulls.sum(axis=1)[:, None] * points)
