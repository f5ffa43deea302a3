"""An SVM with the RBF kernel: fitted, cross-validated, and kept as arrays."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from oddrows.compute.threads import map_in_threads
from oddrows.latent.labelled import Labelled
from oddrows.latent.newton import Basis, solve
from oddrows.latent.performance import Performance, choose_cut, measure
from oddrows.latent.rbf import RbfSum

_MOST_ITERATIONS = 200_000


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
    landmarks: int | None = None
    """The squared hinge loss on so many landmarks; None for LIBSVM's hinge loss on all points."""


@dataclass(frozen=True, eq=False)
class Validated:
    """An SVM of all the points, whose positive values are flags, and its cross-validation."""

    decision: RbfSum
    performance: Performance
    cut: float
    """How far the cut was moved from the SVM's own."""


def landmark_order(is_outlier: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The entries at random, but the classes in turn, so that any first few hold both."""
    shuffled = rng.permutation(len(is_outlier))
    labels = is_outlier[shuffled]
    turns = np.where(labels, labels.cumsum(), (~labels).cumsum())
    return shuffled[np.argsort(turns, kind="stable")]


def support_first(
    points: np.ndarray, labelled: Labelled, settings: SvmSettings, rng: np.random.Generator
) -> np.ndarray:
    """An order for landmarks: a first SVM's support vectors, then the points nearest its margin.
    Where there are few support vectors, the SVM on these landmarks is all but the exact one."""
    order = landmark_order(labelled.is_outlier, rng)
    if settings.landmarks is None:
        return order
    values = fit_svm(points, labelled, settings, order)(points)[:, 0]
    margins = np.where(labelled.is_outlier, values, -values)
    return order[np.argsort(np.maximum(margins[order], 1), kind="stable")]


def fit_svm(
    points: np.ndarray, labelled: Labelled, settings: SvmSettings, order: np.ndarray
) -> RbfSum:
    """The decision function, positive for outliers. The first in ``order`` are the landmarks."""
    return _fit(points, labelled, np.zeros(len(points), int), settings, order)[0]


def validate_svm(
    points: np.ndarray,
    labelled: Labelled,
    folds: np.ndarray,
    settings: SvmSettings,
    order: np.ndarray,
) -> Validated:
    """Fit to all the points and to each fold's complement. With one fold, nothing is held out."""
    whole, scores = _fit(points, labelled, folds, settings, order)
    truth = labelled.is_outlier, labelled.counts
    cut = choose_cut(scores, *truth) if settings.movable_cut else 0.0
    return Validated(replace(whole, offset=whole.offset - cut), measure(scores, *truth, cut), cut)


def _fit(
    points: np.ndarray,
    labelled: Labelled,
    folds: np.ndarray,
    settings: SvmSettings,
    order: np.ndarray,
) -> tuple[RbfSum, np.ndarray]:
    """The SVM of all points, and each point's value under the SVM without its fold."""
    gamma, signs = _gamma(points, labelled.counts, settings), 2.0 * labelled.is_outlier - 1
    costs = _costs(labelled, settings)
    held_out = [folds == fold for fold in range(folds.max() + 1)] if folds.any() else []
    if settings.landmarks is None:
        return _by_libsvm(points, signs, costs, gamma, held_out)
    basis = Basis(points, points[order[: settings.landmarks]], gamma)
    whole = solve(basis.features, signs, costs)
    scores = whole.values.copy()
    for is_held in held_out:
        scores[is_held] = solve(basis.features, signs, costs * ~is_held, whole).values[is_held]
    return basis.function(whole.weights), scores


def _by_libsvm(
    points: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    gamma: float,
    held_out: list[np.ndarray],
) -> tuple[RbfSum, np.ndarray]:
    # Importing scikit-learn takes longer than the default recipe needs for a small table.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVC

    def without(is_held: np.ndarray) -> RbfSum:
        svm = SVC(gamma=gamma, max_iter=_MOST_ITERATIONS, random_state=0)
        svm.fit(points[~is_held], signs[~is_held], sample_weight=costs[~is_held])
        return RbfSum(svm.support_vectors_, gamma, svm.dual_coef_.T.copy(), svm.intercept_.copy())

    with warnings.catch_warnings():
        # Stopped early, the SVM is still usable, and the cross-validation shows how good it is.
        warnings.simplefilter("ignore", ConvergenceWarning)
        whole, *parts = map_in_threads(without, [np.zeros(len(points), bool), *held_out])
    scores = whole(points)[:, 0]
    for is_held, decision in zip(held_out, parts, strict=True):
        scores[is_held] = decision(points[is_held])[:, 0]
    return whole, scores


def _gamma(points: np.ndarray, counts: np.ndarray, settings: SvmSettings) -> float:
    if settings.sharpness is None:
        return 1 / points.shape[1]
    shares = counts / counts.sum()
    variance = float((shares @ (points - shares @ points) ** 2).sum())
    return settings.sharpness / (variance if variance > 1e-20 else 1.0)


def _costs(labelled: Labelled, settings: SvmSettings) -> np.ndarray:
    weights, classes = labelled.counts, labelled.is_outlier.astype(int)
    if settings.balanced:
        weights = weights * len(weights) / (2 * np.bincount(classes, weights)[classes])
    normal, outliers = np.bincount(classes, weights)
    weights = weights * np.where(classes, np.clip(normal / outliers, 1, settings.outlier_weight), 1)
    return settings.penalty * weights
