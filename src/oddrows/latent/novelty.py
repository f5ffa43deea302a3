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
    cut: float = 1.0
    """The error above which a row is novel."""
    false_alarm_rate: float = 1.0
    """The share of new normal rows that is expected above the cut, at most."""

    def __post_init__(self) -> None:
        require_shape(self.spreads, self.features.width)
        require_shape(self.map.centre, self.features.width)
        if not (0 < self.cut < np.inf and (self.spreads > 0).all()):
            raise ValueError("the scales of the novelty model are not positive numbers")

    def expected(self, features: np.ndarray) -> np.ndarray:
        """The features that normal rows at the same latent points have."""
        return self.map.reconstruct(self.map.place(features / self.spreads)) * self.spreads

    def contributions(self, features: np.ndarray) -> np.ndarray:
        """Each column's share of the score. The logarithm lets several wrong columns outweigh one
        that is very wrong, as columns with heavy tails often are in normal rows."""
        errors = features / self.spreads
        errors -= self.map.reconstruct(self.map.place(errors))
        errors *= errors
        return np.log(1 + self.features.per_column(errors)) / self.cut

    def scores(
        self, columns: Columns, rows: np.ndarray | None = None, n_jobs: int | None = None
    ) -> np.ndarray:
        """The error as a multiple of the cut: above 1 is novel."""
        return self.features.apply(
            lambda features: self.contributions(features).sum(axis=1), columns, rows, n_jobs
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
    spreads = np.sqrt(pool.var(axis=0) + _SMALLEST_SPREAD**2)
    dimensions = min(max(len(columns) // _COLUMNS_PER_DIMENSION, 1), _MOST_DIMENSIONS)
    latent_map = fit_gplvm(_varied_rows(pool / spreads, rng), dimensions, _GPLVM, rng).map

    novelty = Novelty(features, spreads, latent_map)
    errors = novelty.scores(columns, normal.rows, n_jobs)
    cut = max(
        _conformal_cut(errors[held_out], false_alarm_rate),
        np.quantile(errors, 1 - false_alarm_rate, weights=normal.counts, method="inverted_cdf"),
    )
    reachable = max(false_alarm_rate, 1 / (len(held_out) + 1))
    return replace(novelty, cut=float(cut * (1 + _SLACK) + _SLACK), false_alarm_rate=reachable)


def _varied_rows(pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A sample that favours rows far from the mean, so that rare kinds of normal row are in it."""
    if len(pool) <= _FITTED_ROWS:
        return pool
    distances = squared_norms(pool - pool.mean(axis=0))
    chances = distances + distances.mean() + _SLACK
    return pool[rng.choice(len(pool), _FITTED_ROWS, replace=False, p=chances / chances.sum())]


def _conformal_cut(errors: np.ndarray, rate: float) -> float:
    """What a new row exceeds with a chance of at most ``rate``; the largest of too few errors."""
    rank = min(math.ceil((len(errors) + 1) * (1 - rate)), len(errors))
    return float(np.sort(errors)[rank - 1]) if rank else 0.0
