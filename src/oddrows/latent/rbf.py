"""The RBF kernel, and weighted sums of it: an SVM, a back constraint and a GP's mean alike."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from oddrows.latent.arrays import blocks, require_shape

# Further out, products of kernel values become subnormal numbers, which are very slow.
_SMALLEST_EXPONENT = -100.0
_TIE = 1e-10


def squared_norms(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The position of each point's nearest centre."""
    # Ties go to the first, whatever the rounding, which depends on the size of the batch.
    offsets = squared_norms(centres) / 2 + _TIE * np.arange(len(centres))
    positions = np.empty(len(points), np.intp)
    for rows in blocks(len(points), len(centres)):
        closeness = points[rows] @ centres.T
        closeness -= offsets
        closeness.argmax(axis=1, out=positions[rows])
    return positions


def squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = squared_norms(points)[:, None] - 2 * points @ centres.T + squared_norms(centres)
    return np.maximum(distances, 0, out=distances)


def rbf(
    points: np.ndarray, centres: np.ndarray, gamma: float, out: np.ndarray | None = None
) -> np.ndarray:
    """``exp(-gamma * |point - centre|^2)`` for every point and centre."""
    return _exponential(_lift_points(points), _lift_centres(centres, gamma), out)


def inverse_factor(matrix: np.ndarray) -> np.ndarray:
    """The inverse of the lower Cholesky factor."""
    factor, failed = dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("a covariance is not positive definite")
    return dtrtri(factor, lower=True, overwrite_c=True)[0]


# With the squared norms as two more coordinates, one matrix product gives the whole exponent.


def _lift_points(points: np.ndarray) -> np.ndarray:
    lifted = np.empty((points.shape[1] + 2, len(points)))
    lifted[:-2], lifted[-2], lifted[-1] = points.T, squared_norms(points), 1.0
    return lifted.T


def _lift_centres(centres: np.ndarray, gamma: float) -> np.ndarray:
    lifted = np.empty((centres.shape[1] + 2, len(centres)))
    lifted[:-2], lifted[-2], lifted[-1] = 2 * centres.T, -1.0, -squared_norms(centres)
    return gamma * lifted


def _exponential(points: np.ndarray, centres: np.ndarray, out: np.ndarray | None) -> np.ndarray:
    exponent = np.matmul(points, centres, out=out)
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
        lifted, centres = _lift_points(points), _lift_centres(self.centres, self.gamma)
        for rows in blocks(len(points), len(self.centres)):
            np.matmul(_exponential(lifted[rows], centres, None), self.weights, out=values[rows])
        values += self.offset
        return values

    def pull_back(self, points: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Per point, the gradient by the inputs from the gradient by the outputs."""
        pulls = rbf(points, self.centres, self.gamma) * (slopes @ self.weights.T)
        return 2 * self.gamma * (pulls @ self.centres - pulls.sum(axis=1)[:, None] * points)
