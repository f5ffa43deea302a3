"""The definitions, word for word, on a full matrix of distances."""

import numpy as np

from oddrows.subspaces.grid import fit_scale


def distances(columns):
    """The matrix of distances, in steps of the finest grid. Float columns are numbers."""
    total, finest = 0, 1
    for column in columns:
        if column.dtype.kind == "f":
            scale, missing = fit_scale(column), np.isnan(column)
            steps = scale.steps(column)
            total += abs(steps[:, None] - steps) / scale.resolution + (missing[:, None] != missing)
            finest = max(finest, scale.resolution if np.ptp(steps) else 1)
        else:
            total += 1.0 * (column[:, None] != column)
    return total * finest


def neighbourhoods(matrix, k):
    """The k-distances, and who is whose neighbour."""
    apart = matrix + np.diag(np.full(len(matrix), np.inf))
    k_distances = np.sort(apart, axis=1)[:, k - 1]
    return k_distances, apart <= k_distances[:, None]


def lof(columns, k, density="reachability"):
    matrix = distances(columns)
    k_distances, near = neighbourhoods(matrix, k)
    terms = {
        "reachability": np.maximum(k_distances[None, :], matrix),
        "k-distance": np.broadcast_to(k_distances, matrix.shape),
        "mean-distance": matrix,
    }[density]
    counts, totals = near.sum(axis=1), (terms * near).sum(axis=1)
    densities = np.where(totals == 0, counts + 1, counts / np.where(totals == 0, 1, totals))
    return (near * densities).sum(axis=1) / counts / densities
