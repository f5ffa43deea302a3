"""Placing new rows without a back constraint, by maximising each row's predictive density."""

from dataclasses import dataclass

import numpy as np

from oddrows.latent.arrays import blocks, require_shape
from oddrows.latent.rbf import RbfSum, rbf, squared_distances, squared_norms

_STEPS = 25


@dataclass(frozen=True, eq=False)
class Placer:
    """The fitted rows as starting points, and the predictive variance, noise included:
    ``prior_variance - k' variance_lost k``, where ``k`` is the RBF values plus ``bias``."""

    rows: np.ndarray
    latent: np.ndarray
    variance_lost: np.ndarray
    bias: float
    prior_variance: float
    noise: float

    def __post_init__(self) -> None:
        count, _ = require_shape(self.rows, None, None)
        require_shape(self.latent, count, None)
        if not (count and 0 < self.noise <= self.prior_variance < np.inf > self.bias >= 0):
            raise ValueError("the variances of a latent map are not positive numbers")

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of inputs and outputs."""
        return self.rows.shape[1], self.latent.shape[1]

    def place(self, data: np.ndarray, decoder: RbfSum) -> np.ndarray:
        """Descend from the nearest fitted row's point. A fitted row keeps its own."""
        latent = np.empty((len(data), self.latent.shape[1]))
        for block in blocks(len(data), len(self.rows), cells=1 << 19):
            rows = data[block]
            nearest = squared_distances(rows, self.rows).argmin(axis=1)
            points = self.latent[nearest]
            new = (rows != self.rows[nearest]).any(axis=1)
            if new.any():
                points[new] = self._descend(rows[new], points[new], decoder)
            latent[block] = points
        return latent

    def _descend(self, rows: np.ndarray, points: np.ndarray, decoder: RbfSum) -> np.ndarray:
        """Gauss-Newton steps, each row halving its own until they help."""
        cost, gradient, curvature = self.cost(rows, points, decoder)
        length = np.ones((len(rows), 1))
        for _ in range(_STEPS):
            trial = points - length * np.linalg.solve(curvature, gradient[..., None])[..., 0]
            at_trial = self.cost(rows, trial, decoder)
            better = at_trial[0] < cost
            for kept, tried in zip(
                (points, cost, gradient, curvature), (trial, *at_trial), strict=True
            ):
                kept[better] = tried[better]
            length = np.where(better[:, None], np.minimum(2 * length, 1), length / 2)
        return points

    def cost(
        self, rows: np.ndarray, points: np.ndarray, decoder: RbfSum
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per row: minus the log density, its gradient, and a positive definite curvature."""
        width = rows.shape[1]
        values = rbf(points, decoder.centres, decoder.gamma)
        slopes = 2 * decoder.gamma * values[:, None] * (decoder.centres.T - points[..., None])
        lost = (values + self.bias) @ self.variance_lost
        variance = self.prior_variance - np.einsum("nm,nm->n", lost, values + self.bias)
        variance = np.maximum(variance, self.noise)
        residuals = rows - values @ decoder.weights - decoder.offset
        misfit = squared_norms(residuals) / variance
        cost = 0.5 * (width * np.log(variance) + misfit + squared_norms(points))

        jacobian = slopes @ decoder.weights
        through_mean = np.einsum("nqd,nd->nq", jacobian, residuals)
        through_variance = (width - misfit)[:, None] * np.einsum("nqm,nm->nq", slopes, lost)
        gradient = points - (through_mean + through_variance) / variance[:, None]
        curvature = jacobian @ jacobian.transpose(0, 2, 1) / variance[:, None, None]
        return cost, gradient, curvature + np.eye(points.shape[1])
