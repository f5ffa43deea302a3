"""Novelty: how badly a GPLVM of the normal rows reconstructs a row."""

import math
from dataclasses import dataclass, replace

import numpy as np

from oddrows.latent.arrays import require_shape, sample
from oddrows.latent.features import Columns, Features
from oddrows.latent.fitting import Settings, fit_gplvm
from oddrows.latent.labelled import Labelled
from oddrows.latent.mapping import LatentMap
from oddrows.latent.rbf import squared_norms

_GPLVM = Settings(n_inducing=80, max_iter=30, back_constraint="kernel")
_MOST_DIMENSIONS = 10
_COLUMNS_PER_DIMENSION = 3
_FITTED_ROWS = 2_000
_CELLS_TO_CHOOSE_FROM = 4_000_000
# Without a floor, one rare flag would outweigh everything else in a row.
_SMALLEST_SPREAD = 0.1
# Rows that tie with the cut, but for rounding, are not above it.
_SLACK = 1e-6


@dataclass(frozen=True, eq=False)
class Novelty:
    features: Features
    spreads: np.ndarray
    map: LatentMap
    bounds: np.ndarray
    """The least and greatest of each column's first feature, which is a number's value."""
    ordinary: np.ndarray
    """Per column, the error that nine in ten normal rows stay under."""
    lone_weight: float = 1.0
    """Puts the error of a row's worst column on the scale of the sum over its columns."""
    cut: float = 1.0
    """The error above which a row is novel."""
    false_alarm_rate: float = 1.0
    """The share of new normal rows that is expected above the cut, at most."""

    def __post_init__(self) -> None:
        require_shape(self.spreads, self.features.width)
        require_shape(self.map.centre, self.features.width)
        require_shape(self.bounds, 2, len(self.features.codings))
        require_shape(self.ordinary, len(self.features.codings))
        if not (0 < self.cut < np.inf > self.lone_weight >= 0 and (self.spreads > 0).all()):
            raise ValueError("the scales of the novelty model are not positive numbers")

    def expected(self, features: np.ndarray) -> np.ndarray:
        """The features that normal rows at the same latent points have."""
        return self.map.reconstruct(self.map.place(features / self.spreads)) * self.spreads

    def errors(self, features: np.ndarray) -> np.ndarray:
        """Per row and column. The logarithm lets several wrong columns outweigh one that is very
        wrong, as heavy tails often are; only what lies past all normal rows counts in full."""
        residuals = features / self.spreads
        values = residuals[:, self.features.starts[:-1]]
        residuals -= self.map.reconstruct(self.map.place(residuals))
        residuals *= residuals
        overshoot = np.abs(values - values.clip(*self.bounds))
        return np.log(1 + self.features.per_column(residuals)) + overshoot

    def blame(self, features: np.ndarray, typical: np.ndarray) -> np.ndarray:
        """Per row and column, the error beyond the ordinary. A misplaced row is also reconstructed
        wrongly where it has the ``typical`` row's values, and those are seldom the cause."""
        oddness = self.features.per_column(((features - typical) / self.spreads) ** 2)
        return (self.errors(features) - self.ordinary).clip(1e-9) * oddness.clip(0.05, 1)

    def combine(self, errors: np.ndarray) -> np.ndarray:
        """Each row's score, as a multiple of the cut: above 1 is novel. The worst column also
        counts by itself, or in a wide table the others' noise would drown it."""
        return np.maximum(errors.sum(axis=1), self.lone_weight * errors.max(axis=1)) / self.cut

    def scores(
        self, columns: Columns, rows: np.ndarray | None = None, n_jobs: int | None = None
    ) -> np.ndarray:
        return self.features.apply(
            lambda features: self.combine(self.errors(features)), columns, rows, n_jobs
        )


def fit_novelty(
    normal: Labelled,
    features: Features,
    false_alarm_rate: float,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Novelty:
    """Fit to half of the normal rows, and set the cut on the other half."""
    columns = normal.encoded.values
    # Often repeated rows tend to fall in the fitted half, which errs towards fewer false alarms.
    order = np.argsort(rng.random(len(normal)) / normal.counts)
    fitted, held_out = np.array_split(order, 2)
    most = max(_FITTED_ROWS, _CELLS_TO_CHOOSE_FROM // features.width)
    pool = features(columns, normal.rows[sample(fitted, most, rng)])
    novelty = _uncalibrated(features, pool, false_alarm_rate, rng)

    scores = novelty.scores(columns, normal.rows, n_jobs)
    cut = max(
        _conformal_cut(scores[held_out], false_alarm_rate),
        np.quantile(scores, 1 - false_alarm_rate, weights=normal.counts, method="inverted_cdf"),
    )
    reachable = max(false_alarm_rate, 1 / (len(held_out) + 1))
    return replace(novelty, cut=float(cut * (1 + _SLACK) + _SLACK), false_alarm_rate=reachable)


def _uncalibrated(
    features: Features, pool: np.ndarray, false_alarm_rate: float, rng: np.random.Generator
) -> Novelty:
    columns = len(features.codings)
    spreads = np.sqrt(pool.var(axis=0) + _SMALLEST_SPREAD**2)
    dimensions = min(max(columns // _COLUMNS_PER_DIMENSION, 1), _MOST_DIMENSIONS)
    latent_map = fit_gplvm(_varied_rows(pool / spreads, rng), dimensions, _GPLVM, rng).map
    bounds = (np.stack([pool.min(axis=0), pool.max(axis=0)]) / spreads)[:, features.starts[:-1]]
    novelty = Novelty(features, spreads, latent_map, bounds, np.zeros(columns))
    errors = novelty.errors(pool)
    lone_weight = np.quantile(errors.sum(axis=1), 1 - false_alarm_rate) / (errors.max() + _SLACK)
    ordinary = np.quantile(errors, 0.9, axis=0)
    return replace(novelty, ordinary=ordinary, lone_weight=float(lone_weight))


def _varied_rows(pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A sample that favours rows far from the mean, so that rare kinds of normal row are in it."""
    if len(pool) <= _FITTED_ROWS:
        return pool
    distances = squared_norms(pool - pool.mean(axis=0))
    chances = distances + distances.mean() + _SLACK
    return pool[rng.choice(len(pool), _FITTED_ROWS, replace=False, p=chances / chances.sum())]


def _conformal_cut(scores: np.ndarray, rate: float) -> float:
    """What a new row exceeds with a chance of at most ``rate``; the largest of too few scores."""
    rank = min(math.ceil((len(scores) + 1) * (1 - rate)), len(scores))
    return float(np.sort(scores)[rank - 1]) if rank else 0.0
