"""Everything that training has to tell, as plain data for the terminal and the report."""

from dataclasses import dataclass

import numpy as np

from oddrows.latent.performance import Performance
from oddrows.latent.search import History
from oddrows.profile.schema import Schema


@dataclass(frozen=True, eq=False)
class Curve:
    """At most a few hundred points of a precision-recall curve, by rising recall."""

    recall: np.ndarray
    precision: np.ndarray


@dataclass(frozen=True, eq=False)
class Picture:
    """The two-dimensional map of the first refit, whatever its q, with the rows held out of it."""

    points: np.ndarray
    """Shape (rows, 2): the fold's different rows, sampled down to 1,500 of each class."""
    is_outlier: np.ndarray
    grid_x: np.ndarray
    grid_y: np.ndarray
    decisions: np.ndarray
    """The SVM's value at ``(grid_x[j], grid_y[i])`` is ``decisions[i, j]``; above 0 is a flag."""
    performance: Performance
    """Of this two-dimensional SVM, on all the fold's rows."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Figures from rows that had no part in any step of the model that judged them."""

    classifier: Performance
    """GPLVM + SVM."""
    plain: Performance
    """The SVM on all features."""
    novelty: Performance
    either: Performance
    """Flagged by the classifier or as novel, which is what ``oddrows score`` does."""
    caught_range: tuple[float, float]
    alarm_range: tuple[float, float]
    """What the TPR and FPR of ``either`` plausibly are. Copies of a row add no certainty."""
    classifier_curve: Curve
    plain_curve: Curve
    picture: Picture
    chosen: tuple[int, ...]
    """The q of each refit."""
    folds: int
    """The table was cut into this many; ``len(chosen)`` of them were held out in turn."""
    periods: tuple[str, ...]
    """Where each part was judged by a model of earlier rows: its first time, the latest first."""


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    source: str
    label: str
    normal_values: dict[str, int]
    outlier_values: dict[str, int]
    """The label's values and their numbers of rows, commonest first."""
    schema: Schema
    features: int
    """The number of those that the columns became, and that the GPLVM maps."""
    recipe: str
    held_out: HeldOut
    history: History
    """The search of the saved model, which is fitted on all rows."""
    false_alarm_rate: float
    """The share of normal rows that the saved model is expected to call novel, at most."""
    notes: tuple[str, ...]
    """Every adjustment that was made, as sentences for the user."""
