"""A joint model of related numbers, and the cells in each row that it cannot do with.

The idea is that of cellMCD (Raymaekers and Rousseeuw 2024): treat doubtful cells as missing.
The model is Student's t, so that the blame goes to the cell without which its row is likeliest.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from oddrows.compute.records import check_array

_FREEDOM = 30
"""This and the rounds were chosen on the benchmark's first four tables, and matter little."""
_DOUBTFUL = 3.0
"""Standard deviations from which a row has a cell taken out."""
_MOST_TAKEN_OUT = 5
_ROUNDS = 3
_RIDGE = 1e-5
_PRIOR_ROWS = 0.3
"""Per column, rows' worth of independence, which steadies a fit to few rows."""


class Residuals(NamedTuple):
    """Each cell against the other cells of its row that are neither missing nor taken out."""

    residuals: np.ndarray
    variances: np.ndarray
    filled: np.ndarray
    """With predictions in place of those cells."""
    distances: np.ndarray
    """Per row, the squared Mahalanobis distance of the others."""


class Peeled(NamedTuple):
    fit: Residuals
    absent: np.ndarray
    """Missing or taken out."""
    blame: np.ndarray
    """For a cell that was taken out, the chance that it is the one at fault; otherwise 0."""


@dataclass(frozen=True, eq=False)
class Gaussian:
    means: np.ndarray
    covariance: np.ndarray
    spreads: np.ndarray
    """Of each column's standardised residuals, from their 80th percentile."""

    def __post_init__(self) -> None:
        size = self.means.size
        check_array(self.covariance, np.float64, (size, size))
        for array in (self.means, self.spreads):
            check_array(array, np.float64, (size,))

    @classmethod
    def fit(cls, scores: np.ndarray, correlations: np.ndarray) -> Self:
        """By expectation and maximisation, from a start that need not be tight."""
        count, size = scores.shape
        model = cls(np.zeros(size), correlations, np.ones(size))
        for _ in range(_ROUNDS):
            fit, absent, _ = model.peel(scores)
            weights = (_FREEDOM + size) / (_FREEDOM + fit.distances)
            weights /= weights.sum()
            shift = weights @ fit.filled
            centred = (fit.filled - shift) * np.sqrt(weights)[:, None]
            unseen = (fit.variances * absent).mean(axis=0)
            unseen += _PRIOR_ROWS * size / count / np.diag(model.precision)
            sizes = np.sort(np.abs(fit.residuals) / np.sqrt(fit.variances), axis=0)
            at = (0.8 * (~np.isnan(scores)).sum(axis=0)).astype(np.int64)
            spreads = np.nan_to_num(sizes[at, np.arange(size)] / 1.2816, nan=1.0)
            covariance = centred.T @ centred + np.diag(unseen)
            model = cls(model.means + shift, covariance, np.clip(spreads, 0.3, 3))
        return model

    @cached_property
    def precision(self) -> np.ndarray:
        return np.linalg.inv(self.covariance + _RIDGE * np.eye(len(self.means)))

    def peel(self, scores: np.ndarray) -> Peeled:
        """In each row, take out the cell that explains most, and look again."""
        centred, absent = scores - self.means, np.isnan(scores)
        fit, blame = self.given(centred, absent), np.zeros(scores.shape)
        rows, some = np.arange(len(scores)), fit
        for _ in range(min(len(self.means) // 2, _MOST_TAKEN_OUT)):
            squares = np.where(absent[rows], 0, some.residuals**2 / some.variances)
            odd = (squares > (_DOUBTFUL * self.spreads) ** 2).any(axis=1)
            rows, squares = rows[odd], squares[odd]
            if not len(rows):
                break
            present = (~absent[rows]).sum(axis=1, keepdims=True)
            rest = np.maximum(fit.distances[rows, None] - squares, 0)
            merits = log_slip_density(scores[rows]) + np.log(fit.variances[rows]) / 2
            merits -= (_FREEDOM + present - 1) / 2 * np.log1p(rest / _FREEDOM)
            merits[squares < 4 * self.spreads**2] = -np.inf
            cells = rows, merits.argmax(axis=1)
            blame[cells] = 1 / np.exp(merits - merits.max(axis=1, keepdims=True)).sum(axis=1)
            absent[cells] = True
            some = self.given(centred[rows], absent[rows])
            for whole, part in zip(fit, some, strict=True):
                whole[rows] = part
        return Peeled(fit, absent, blame)

    def given(self, centred: np.ndarray, absent: np.ndarray) -> Residuals:
        """One small matrix is inverted for each pattern of absent cells."""
        precision, diagonal = self.precision, np.diag(self.precision)
        filled = np.where(absent, 0, centred)
        pulls = filled @ precision
        variances = np.tile(1 / diagonal, (len(filled), 1))
        counts = absent.sum(axis=1)
        keys = absent @ 2.0 ** np.arange(len(diagonal))
        for count in np.flatnonzero(np.bincount(counts)[1:]) + 1:
            rows = np.flatnonzero(counts == count)
            _, firsts, pattern = np.unique(keys[rows], return_index=True, return_inverse=True)
            at = np.nonzero(absent[rows[firsts]])[1].reshape(-1, count)
            corner = precision[at[:, :, None], at[:, None]]
            inverse, lines = 1 / corner if count == 1 else np.linalg.inv(corner), precision[at]
            left = 1 / np.maximum(diagonal - np.einsum("pac,pac->pc", inverse @ lines, lines), 1e-6)
            np.put_along_axis(left, at, np.einsum("paa->pa", inverse), axis=1)
            variances[rows], cells = left[pattern], (rows[:, None], at[pattern])
            filled[cells] = -np.einsum("rab,rb->ra", inverse[pattern], pulls[cells])
        pulls[counts > 0] = filled[counts > 0] @ precision
        residuals = np.where(absent, centred - filled, pulls * variances)
        distances = np.maximum(np.einsum("rc,rc->r", pulls, filled), 0)
        return Residuals(residuals, variances, filled, distances)


def log_slip_density(scores: np.ndarray) -> np.ndarray:
    """A wrong value is another row's, or one time in ten anything, by a wide Cauchy density."""
    squares = scores**2
    return np.log(0.359 * np.exp(-squares / 2) + 0.0955 / (9 + squares))
