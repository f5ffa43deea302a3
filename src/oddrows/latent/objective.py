"""The two sparse GPLVM objectives and their gradients.

Both approximate the covariance by ``V V' + diag(row_noise)``, where ``V = K_fu L^-T`` and
``K_uu = L L'``. They differ only in what they do with each row's *gap*, ``k_nn - |v_n|^2``: FITC
adds it to the row's noise, and the variational bound (Titsias) charges for it.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg.blas import dtrmm

from oddrows.latent.rbf import inverse_factor, rbf, squared_norms

Approximation = Literal["variational", "fitc"]


class Hyperparameters(NamedTuple):
    """The kernel ``variance * exp(-inverse_width / 2 * d^2) + bias + white``, and the noise."""

    variance: float
    inverse_width: float
    bias: float
    white: float
    noise: float


class Gradient(NamedTuple):
    latent: np.ndarray
    inducing: np.ndarray
    hyperparameters: np.ndarray


@dataclass(frozen=True, eq=False)
class Posterior:
    """The objective's value at one point, and the factors that gradients and predictions need."""

    value: float
    inducing_rbf: np.ndarray
    whitener: np.ndarray
    """``L^-1``."""
    gaps: np.ndarray
    row_noise: np.ndarray
    root_precision: np.ndarray
    """``sqrt(count / row_noise)`` per row."""
    gram: np.ndarray
    """``V' diag(precision) V``."""
    covariance: np.ndarray
    """``(I + gram)^-1``: the covariance of the whitened inducing outputs."""
    mean: np.ndarray
    """Their mean, one column per column of the data."""
    misfit: float
    """``tr(Y' C^-1 Y)``, where ``C`` is the approximate covariance."""


class SparseObjective:
    """Minus the log likelihood (or its bound) of centred ``data`` and a normal prior on the latent
    points. A row with a count of c stands for c equal rows at one latent point.

    The rows-by-inducing matrices are allocated once and shared between calls.
    """

    def __init__(
        self, data: np.ndarray, counts: np.ndarray, n_inducing: int, approximation: Approximation
    ) -> None:
        self._data = data
        self._counts = counts
        self._energy = squared_norms(data)
        self._fitc = approximation == "fitc"
        self._rbf, self._features, self._slope = np.empty((3, len(data), n_inducing))
        self._scaled_data = np.empty_like(data)

    def __call__(
        self, latent: np.ndarray, inducing: np.ndarray, kernel: Hyperparameters
    ) -> tuple[float, Gradient]:
        """The value and its gradient. Raises LinAlgError where a factorisation fails."""
        posterior = self.posterior(latent, inducing, kernel)
        slopes = self._fitc_slopes if self._fitc else self._variational_slopes
        by_gram, by_gaps, by_noise = slopes(posterior, kernel.noise)
        by_inducing_kernel = -0.5 * posterior.whitener.T @ by_gram @ posterior.whitener

        by_latent, by_inducing, by_cross = _through_kernel(
            self._slope, self._rbf, latent, inducing, kernel
        )
        by_white = np.trace(by_inducing_kernel)
        by_left, by_right, by_own = _through_kernel(
            by_inducing_kernel, posterior.inducing_rbf, inducing, inducing, kernel
        )
        by_variance, by_width, by_bias = by_cross + by_own
        return posterior.value, Gradient(
            by_latent + self._counts[:, None] * latent,
            by_inducing + by_left + by_right,
            np.array(
                [by_variance + by_gaps, by_width, by_bias + by_gaps, by_white + by_gaps, by_noise]
            ),
        )

    def posterior(
        self, latent: np.ndarray, inducing: np.ndarray, kernel: Hyperparameters
    ) -> Posterior:
        """The forward pass. It leaves ``V`` and the data, scaled by precision, in the buffers."""
        counts, outputs, identity = self._counts, self._data.shape[1], np.eye(len(inducing))
        inducing_rbf = rbf(inducing, inducing, kernel.inverse_width / 2)
        whitener = inverse_factor(
            kernel.variance * inducing_rbf + kernel.bias + kernel.white * identity
        )
        rbf(latent, inducing, kernel.inverse_width / 2, out=self._rbf)
        features = np.add(self._rbf, kernel.bias / kernel.variance, out=self._features)
        _multiply_in_place(features, kernel.variance * whitener, transposed=True)

        gaps = kernel.variance + kernel.bias + kernel.white - squared_norms(features)
        row_noise = kernel.noise + (gaps if self._fitc else np.zeros_like(gaps))
        root_precision = np.sqrt(counts / row_noise)
        features *= root_precision[:, None]
        np.multiply(self._data, root_precision[:, None], out=self._scaled_data)

        gram = features.T @ features
        root = inverse_factor(gram + identity)
        explained = root @ (features.T @ self._scaled_data)
        misfit = root_precision**2 @ self._energy - np.vdot(explained, explained)
        log_determinant = counts @ np.log(2 * np.pi * row_noise) - 2 * np.log(np.diag(root)).sum()
        charge = 0.0 if self._fitc else counts @ gaps / kernel.noise
        prior = counts @ squared_norms(latent)
        return Posterior(
            value=0.5 * (outputs * (log_determinant + charge) + misfit + prior),
            inducing_rbf=inducing_rbf,
            whitener=whitener,
            gaps=gaps,
            row_noise=row_noise,
            root_precision=root_precision,
            gram=gram,
            covariance=root.T @ root,
            mean=root.T @ explained,
            misfit=misfit,
        )

    # Each of the next two leaves dF/dK_fu in the slope buffer, and returns V' dF/dV, the sum of
    # dF/dgap over the rows, and dF/dnoise.

    def _variational_slopes(self, at: Posterior, noise: float) -> tuple[np.ndarray, float, float]:
        outputs, rows = self._data.shape[1], self._counts.sum()
        shrinkage = np.eye(len(at.gram)) - at.covariance
        inner = at.mean @ at.mean.T - outputs * shrinkage
        # Every row has the same noise, so the small matrices can be multiplied first.
        slope = np.matmul(self._features, inner @ at.whitener, out=self._slope)
        slope -= np.matmul(self._scaled_data, at.mean.T @ at.whitener, out=self._features)
        slope *= at.root_precision[:, None]

        residual = at.misfit - np.vdot(at.mean, at.mean)
        unexplained = rows - np.trace(shrinkage) - self._counts @ at.gaps / noise
        by_noise = (outputs * unexplained - residual) / (2 * noise)
        return -inner - outputs * at.gram, outputs * rows / (2 * noise), by_noise

    def _fitc_slopes(self, at: Posterior, _noise: float) -> tuple[np.ndarray, float, float]:
        outputs, features = self._data.shape[1], self._features
        residuals = self._scaled_data - features @ at.mean
        slope = np.matmul(features, outputs * at.covariance, out=self._slope)
        leverage = np.einsum("ij,ij->i", slope, features)
        by_gap = (outputs * self._counts - leverage - squared_norms(residuals)) / (2 * at.row_noise)

        through_gaps = features * (2 * by_gap / at.root_precision**2)[:, None]
        shrinkage = np.eye(len(at.gram)) - at.covariance
        by_gram = outputs * shrinkage - at.mean @ at.mean.T - features.T @ through_gaps
        slope -= through_gaps
        slope -= np.matmul(residuals, at.mean.T, out=features)
        slope *= at.root_precision[:, None]
        _multiply_in_place(slope, at.whitener, transposed=False)
        return by_gram, by_gap.sum(), by_gap.sum()


def _multiply_in_place(rows: np.ndarray, lower: np.ndarray, *, transposed: bool) -> None:
    """Multiply ``rows`` on the right by a lower triangle, or by its transpose."""
    dtrmm(1.0, lower, rows.T, lower=True, trans_a=not transposed, overwrite_b=True)


def _through_kernel(
    slope: np.ndarray,
    rbf_values: np.ndarray,
    points: np.ndarray,
    centres: np.ndarray,
    kernel: Hyperparameters,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From dF/dK, which is overwritten, to the gradients by the points, by the centres, and by
    the variance, inverse width and bias."""
    by_bias = slope.sum()
    slope *= rbf_values
    per_point = slope @ np.column_stack([centres, np.ones(len(centres))])
    per_centre = (np.column_stack([points, np.ones(len(points))]).T @ slope).T
    pull_on_points = per_point[:, :-1] - per_point[:, -1:] * points
    pull_on_centres = per_centre[:, :-1] - per_centre[:, -1:] * centres
    stretch = np.vdot(pull_on_points, points) + np.vdot(pull_on_centres, centres)
    scale = kernel.variance * kernel.inverse_width
    by_kernel = np.array([per_point[:, -1].sum(), 0.5 * kernel.variance * stretch, by_bias])
    return scale * pull_on_points, scale * pull_on_centres, by_kernel
