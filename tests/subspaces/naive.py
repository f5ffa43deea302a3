"""The definitions, word for word, on a full matrix of distances."""

import numpy as np

from oddrows.subspaces.grid import fit_scale


def measure(columns, fitted=None):
    """Distances from all rows to the fitted ones, and one spread, in steps of the finest grid.

    Float columns are numbers.
    """
    total, finest = 0, 1
    for column in columns:
        if column.dtype.kind == "f":
            scale, missing = fit_scale(column[:fitted]), np.isnan(column)
            steps = scale.steps(column)
            apart = abs(steps[:, None] - steps[:fitted])
            varies = np.ptp(steps[:fitted]) > 0
            total += apart / scale.resolution if varies else 1.0 * (apart > 0)
            total += missing[:, None] != missing[:fitted]
            finest = max(finest, scale.resolution if varies else 1)
        else:
            total += 1.0 * (column[:, None] != column[:fitted])
    return total * finest, finest


def distances(columns):
    return measure(columns)[0]


def neighbourhoods(matrix, k):
    """The k-distances, and who is whose neighbour."""
    apart = matrix.copy()
    np.fill_diagonal(apart[: matrix.shape[1]], np.inf)
    k_distances = np.sort(apart, axis=1)[:, k - 1]
    return k_distances, apart <= k_distances[:, None]


def borrowed_k_distance(apart, k_distances, k, spread):
    """For a repeated row, from its distances to all fitted rows."""
    different = np.sort(apart[apart > 0])
    if len(different) < k:
        return spread / 16
    theirs = k_distances[apart == different[k - 1]]
    return np.ceil(np.where(theirs == 0, different[k - 1], theirs).mean())


def lof(columns, k, density="reachability", fitted=None):
    """Rows after the first ``fitted`` are new, and are scored against those."""
    matrix, spread = measure(columns, fitted)
    k_distances, near = neighbourhoods(matrix, k)
    k_distances = k_distances[:fitted]
    borrowed = np.zeros(len(k_distances))
    if spread > 1:
        for row in np.flatnonzero(k_distances == 0):
            borrowed[row] = borrowed_k_distance(matrix[row], k_distances, k, spread)
    terms = {
        "reachability": np.maximum(k_distances, matrix),
        "k-distance": np.broadcast_to(k_distances, matrix.shape),
        "mean-distance": matrix,
    }[density]
    counts, totals = near.sum(axis=1), (np.maximum(terms, borrowed) * near).sum(axis=1)
    densities = np.where(totals == 0, counts + 1, counts / np.where(totals == 0, 1, totals))
    return (near * densities[:fitted]).sum(axis=1) / counts / densities
