"""LIBSVM's C-SVC: fitted, cross-validated, and kept as arrays."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from oddrows.latent.arrays import in_threads
from oddrows.latent.labelled import Labelled
from oddrows.latent.performance import Performance, best_cut, measure
from oddrows.latent.rbf import RbfSum

_MOST_ITERATIONS = 200_000
# With few outliers the best cut is mostly noise, so the SVM's own stays unless it is clearly worse.
_F1_WORTH_A_NEW_CUT = 0.05


@dataclass(frozen=True)
class SvmSettings:
    penalty: float
    """LIBSVM's C."""
    sharpness: float | None
    """Gamma times the points' total variance; None for LIBSVM's gamma of 1 / dimensions."""
    balanced: bool = False
    """Whether the two classes weigh the same in all."""
    movable_cut: bool = True
    outlier_weight: float = 1.0
    """The most normal rows that an outlier counts for; never more than would balance them."""


@dataclass(frozen=True, eq=False)
class Validated:
    """An SVM of all the points, whose positive values are flags, and its cross-validation."""

    decision: RbfSum
    performance: Performance
    cut: float
    """How far the cut was moved from the SVM's own."""


def fit_svm(points: np.ndarray, labelled: Labelled, settings: SvmSettings) -> RbfSum:
    """The decision function, positive for outliers."""
    return _fit(points, labelled, settings, _gamma(points, labelled.counts, settings))


def validate_svm(
    points: np.ndarray,
    labelled: Labelled,
    folds: np.ndarray,
    settings: SvmSettings,
    n_jobs: int | None,
) -> Validated:
    """Fit to all the points and to each fold's complement. With one fold, nothing is held out."""
    gamma = _gamma(points, labelled.counts, settings)

    def without(fold: int) -> RbfSum:
        return _fit(points[folds != fold], labelled.take(folds != fold), settings, gamma)

    held_out = range(folds.max() + 1) if folds.any() else ()
    with warnings.catch_warnings():
        # Stopped early, the SVM is still usable, and the cross-validation shows how good it is.
        warnings.simplefilter("ignore", ConvergenceWarning)
        whole, *parts = in_threads(without, [-1, *held_out], n_jobs)
    scores = np.empty(len(points))
    for fold, decision in enumerate(parts or [whole]):
        scores[folds == fold] = decision(points[folds == fold])[:, 0]

    truth = labelled.is_outlier, labelled.counts
    performance = measure(scores, *truth)
    if settings.movable_cut:
        cut = best_cut(scores, *truth)
        moved = measure(scores, *truth, cut)
        if performance.floods or moved.f1 > performance.f1 + _F1_WORTH_A_NEW_CUT:
            return Validated(replace(whole, offset=whole.offset - cut), moved, cut)
    return Validated(whole, performance, 0.0)


def _gamma(points: np.ndarray, counts: np.ndarray, settings: SvmSettings) -> float:
    if settings.sharpness is None:
        return 1 / points.shape[1]
    centred = points - np.average(points, axis=0, weights=counts)
    variance = float(np.average(centred**2, axis=0, weights=counts).sum())
    return settings.sharpness / (variance if variance > 1e-20 else 1.0)


def _fit(points: np.ndarray, labelled: Labelled, settings: SvmSettings, gamma: float) -> RbfSum:
    weights, classes = labelled.counts, labelled.is_outlier.astype(int)
    if settings.balanced:
        weights = weights * len(weights) / (2 * np.bincount(classes, weights)[classes])
    normal, outliers = np.bincount(classes, weights)
    weights = weights * np.where(classes, np.clip(normal / outliers, 1, settings.outlier_weight), 1)
    svm = SVC(C=settings.penalty, gamma=gamma, max_iter=_MOST_ITERATIONS, random_state=0)
    svm.fit(points, classes, sample_weight=weights)
    return RbfSum(svm.support_vectors_, gamma, svm.dual_coef_.T.copy(), svm.intercept_.copy())
