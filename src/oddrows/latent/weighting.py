"""Weighing features by what they say about the label.

A GPLVM spends its few dimensions on whatever varies most. Without this step, a rare class that
differs in two columns of fifty would not survive the reduction.
"""

from dataclasses import dataclass

import numpy as np

from oddrows.latent.arrays import require_shape
from oddrows.latent.trees import tree_importance

_BINS = 64
_SMOOTHING_BINS = 3.0
_PRIOR_ROWS = 3.0
_EVIDENCE_SCALE = 0.25
_MOST_FEATURES = 128
_IMPORTANCE_KEPT = 0.995


@dataclass(frozen=True, eq=False)
class Weighting:
    """Some features, then the *evidence* of some: the smoothed log odds of the label at the
    feature's value. Each is multiplied by its weight."""

    kept: np.ndarray
    weights: np.ndarray
    curved: np.ndarray
    """The features whose evidence is used."""
    ranges: np.ndarray
    """For each of those, the values at the first and last bin."""
    curves: np.ndarray
    """And the weighted evidence at each bin."""

    def __post_init__(self) -> None:
        if any(part.dtype.kind != "i" or part.ndim != 1 for part in (self.kept, self.curved)):
            raise ValueError("the positions of features are not whole numbers")
        require_shape(self.weights, len(self.kept))
        require_shape(self.ranges, len(self.curved), 2)
        require_shape(self.curves, len(self.curved), _BINS)
        if not (self.ranges[:, 0] < self.ranges[:, 1]).all():
            raise ValueError("the range of a feature is empty")

    @property
    def sources(self) -> np.ndarray:
        """The feature from which each output comes."""
        return np.concatenate([self.kept, self.curved])

    def __call__(self, features: np.ndarray) -> np.ndarray:
        bins = _bins(features.T[self.curved], self.ranges)
        bins += _BINS * np.arange(len(bins))[:, None]
        outputs = np.empty((len(self.kept) + len(bins), len(features)))
        np.multiply(features.T[self.kept], self.weights[:, None], out=outputs[: len(self.kept)])
        self.curves.take(bins, out=outputs[len(self.kept) :], mode="clip")
        return outputs.T


def no_weighting(width: int) -> Weighting:
    nothing = np.arange(0)
    return Weighting(
        np.arange(width), np.ones(width), nothing, np.empty((0, 2)), np.empty((0, _BINS))
    )


def fit_weighting(
    features: np.ndarray, is_outlier: np.ndarray, rng: np.random.Generator
) -> Weighting:
    """Weights come from how much a small forest of randomised trees relies on each output."""
    lowest, highest = features.min(axis=0), features.max(axis=0)
    # By range: a constant's standard deviation can round to more than zero.
    varying = np.flatnonzero(highest > lowest)
    if not len(varying):
        return no_weighting(features.shape[1])
    curved = np.flatnonzero(((features > lowest) & (features < highest)).any(axis=0))
    ranges = np.column_stack([lowest, highest])[curved]
    curves = _EVIDENCE_SCALE * _log_odds(_bins(features.T[curved], ranges), is_outlier)

    outputs = Weighting(varying, np.ones(len(varying)), curved, ranges, curves)(features)
    importance = 1e-12 + tree_importance(outputs, is_outlier, rng)
    # Half way, in the exponent, between each output's own scale and a variance of its importance.
    weights = importance**0.25 / np.sqrt(np.maximum(outputs.std(axis=0), 1e-3))
    order = np.argsort(-importance, kind="stable")
    enough = 1 + np.searchsorted(importance[order].cumsum(), _IMPORTANCE_KEPT * importance.sum())
    chosen = np.sort(order[: min(enough, _MOST_FEATURES)])
    plain, evidence = chosen[chosen < len(varying)], chosen[chosen >= len(varying)]
    curve = evidence - len(varying)
    weighted_curves = curves[curve] * weights[evidence, None]
    return Weighting(varying[plain], weights[plain], curved[curve], ranges[curve], weighted_curves)


def _bins(by_feature: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    positions = by_feature - ranges[:, :1]
    positions *= _BINS / np.diff(ranges)
    return positions.clip(0, _BINS - 1, out=positions).astype(np.intp)


def _log_odds(bins: np.ndarray, is_outlier: np.ndarray) -> np.ndarray:
    steps = np.arange(_BINS) / _SMOOTHING_BINS
    closeness = np.exp(-0.5 * (steps - steps[:, None]) ** 2)

    def log_count(members: np.ndarray) -> np.ndarray:
        counts = [np.bincount(of_feature, members, _BINS) for of_feature in bins]
        return np.log(np.reshape(counts, (-1, _BINS)) @ closeness + _PRIOR_ROWS * members.mean())

    return log_count(is_outlier) - log_count(~is_outlier)
