"""Where a fit starts: the linear solution, and points spread over the data."""

import numpy as np
from scipy.linalg import eigh

from oddrows.latent.rbf import squared_norms


def dual_pca(data: np.ndarray, counts: np.ndarray, dimensions: int) -> tuple[np.ndarray, float]:
    """The linear GPLVM in closed form: latent points ``X`` and the noise that maximise the
    likelihood of the columns of centred ``data`` under the covariance ``X X' + noise * I``.

    ``X = U sqrt(eigenvalues - noise)`` for the leading eigenvectors ``U`` of ``Y Y' / D``. A
    dimension past the rank of the data is zero.
    """
    root_counts = np.sqrt(counts)[:, None]
    scaled = data * root_counts / np.sqrt(data.shape[1])
    tall = len(data) >= data.shape[1]
    gram = scaled.T @ scaled if tall else scaled @ scaled.T
    kept = min(dimensions, len(gram))
    values, vectors = eigh(gram, subset_by_index=(len(gram) - kept, len(gram) - 1))
    values, vectors = values[::-1], vectors[:, ::-1]
    noise = max(np.trace(gram) - values.sum(), 0.0) / max(counts.sum() - kept, 1)

    real = values > max(noise, 1e-12 * values[0])
    values, vectors = values[real], vectors[:, real]
    directions = (scaled @ vectors / np.sqrt(values) if tall else vectors) / root_counts
    # An eigenvector's sign is arbitrary; fixing it makes the map the same on every machine.
    signs = np.where(counts @ directions**3 < 0, -1.0, 1.0)
    latent = np.zeros((len(data), dimensions))
    latent[:, : len(values)] = directions * signs * np.sqrt(values - noise)
    return latent, noise


def whitened(latent: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Centred points, scaled to unit variance in each dimension that has any."""
    spread = np.sqrt(counts @ latent**2 / counts.sum())
    return latent / np.where(spread > 0, spread, 1.0)


def spread_out(
    points: np.ndarray, count: int, rng: np.random.Generator, at_once: int = 1
) -> np.ndarray:
    """The positions of ``count`` of the points, by k-means++ seeding. Drawing several ``at_once``
    is quicker, but may draw one twice."""
    if count >= len(points):
        return np.arange(len(points))
    norms = squared_norms(points)
    nearest = np.full(len(points), np.inf)
    chosen, draws = [rng.integers(len(points), size=1)], rng.random(count - 1)
    for start in range(0, count - 1, at_once):
        distances = norms[chosen[-1], None] - 2 * (points[chosen[-1]] @ points.T)
        np.minimum(nearest, np.maximum(distances.min(axis=0) + norms, 0), out=nearest)
        cumulative = nearest.cumsum()
        chosen.append(cumulative.searchsorted(draws[start : start + at_once] * cumulative[-1]))
    return np.concatenate(chosen)
