"""A fitted classifier: columns to features, features to a latent point, that to a decision."""

from dataclasses import dataclass

import numpy as np

from oddrows.latent.arrays import require_shape
from oddrows.latent.features import Columns, Features
from oddrows.latent.mapping import LatentMap
from oddrows.latent.placing import Placer
from oddrows.latent.rbf import RbfSum
from oddrows.latent.weighting import Weighting

_PATH_STEPS = 6


@dataclass(frozen=True, eq=False)
class Classifier:
    features: Features
    weighting: Weighting
    map: LatentMap
    metric: np.ndarray
    """Turns latent points into the SVM's coordinates."""
    decision: RbfSum
    """Positive for outliers."""

    def __post_init__(self) -> None:
        sources, dimensions = self.weighting.sources, self.map.dimensions
        require_shape(self.map.centre, len(sources))
        require_shape(self.metric, dimensions, dimensions)
        in_range = ((sources >= 0) & (sources < self.features.width)).all()
        constrained = not isinstance(self.map.encoder, Placer)
        if not (in_range and constrained and self.decision.shape == (dimensions, 1)):
            raise ValueError("the stages of a classifier do not fit together")

    def points(self, features: np.ndarray) -> np.ndarray:
        return self.map.place(self.weighting(features)) @ self.metric

    def decide(self, features: np.ndarray) -> np.ndarray:
        return self.decision(self.points(features))[:, 0]

    def scores(self, columns: Columns, rows: np.ndarray | None = None) -> np.ndarray:
        return self.features.apply(self.decide, columns, rows)

    def contributions(self, features: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Each column's share of the rise in the decision value from one ``reference`` row to each
        row: the gradient, integrated along the straight path between them."""
        origin = self.weighting(reference)
        change = self.weighting(features) - origin
        gradient = np.zeros_like(change)
        for step in (np.arange(_PATH_STEPS) + 0.5) / _PATH_STEPS:
            between = origin + step * change
            points = self.map.place(between) @ self.metric
            slopes = self.decision.pull_back(points, np.ones((len(points), 1)))
            gradient += self.map.pull_back(between, slopes @ self.metric.T)
        owners = np.searchsorted(self.features.starts, self.weighting.sources, side="right") - 1
        membership = owners[:, None] == np.arange(len(self.features.codings))
        return (gradient * change / _PATH_STEPS) @ membership
