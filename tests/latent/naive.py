"""The GPLVM's objectives from the textbook, with dense rows-by-rows covariances."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal


def covariance(left, right, kernel):
    distances = cdist(left, right, "sqeuclidean")
    return kernel.variance * np.exp(-kernel.inverse_width / 2 * distances) + kernel.bias


def own_covariance(points, kernel):
    return covariance(points, points, kernel) + kernel.white * np.eye(len(points))


def negative_log_density(data, latent, matrix):
    return 0.5 * (latent**2).sum() - multivariate_normal(cov=matrix).logpdf(data.T).sum()


def full_objective(data, latent, kernel):
    matrix = own_covariance(latent, kernel) + kernel.noise * np.eye(len(data))
    return negative_log_density(data, latent, matrix)


def sparse_covariance(latent, inducing, kernel, approximation):
    """The approximate covariance of the data, and the diagonal that the low rank leaves out."""
    cross = covariance(latent, inducing, kernel)
    low_rank = cross @ np.linalg.solve(own_covariance(inducing, kernel), cross.T)
    gaps = np.diag(own_covariance(latent, kernel) - low_rank)
    return low_rank + np.diag(kernel.noise + gaps * (approximation == "fitc")), gaps


def sparse_objective(data, latent, inducing, kernel, approximation):
    matrix, gaps = sparse_covariance(latent, inducing, kernel, approximation)
    charge = 0 if approximation == "fitc" else data.shape[1] * gaps.sum() / (2 * kernel.noise)
    return negative_log_density(data, latent, matrix) + charge


def prediction(points, data, latent, inducing, kernel, approximation):
    """The predictive mean and variance at ``points``."""
    matrix, _ = sparse_covariance(latent, inducing, kernel, approximation)
    through = np.linalg.solve(
        own_covariance(inducing, kernel), covariance(inducing, latent, kernel)
    )
    cross = covariance(points, inducing, kernel) @ through
    gain = np.linalg.solve(matrix, cross.T).T
    return gain @ data, np.diag(own_covariance(points, kernel) - gain @ cross.T) + kernel.noise


def finite_differences(function, point, step=1e-6):
    moves = step * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(function(point + move) - function(point - move)) / (2 * step) for move in moves]
    return np.reshape(slopes, point.shape)
