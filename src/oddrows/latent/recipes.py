"""Two ways to take the paper's five steps: ours, and the paper's own as written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from oddrows.latent.arrays import sample
from oddrows.latent.constraints import KernelShape
from oddrows.latent.features import Features, fit_raw_features, with_suspect_numbers
from oddrows.latent.fitting import Settings
from oddrows.latent.labelled import Labelled
from oddrows.latent.performance import Performance
from oddrows.latent.svm import SvmSettings, fit_svm, landmark_order
from oddrows.latent.weighting import Weighting, fit_weighting, no_weighting

RecipeName = Literal["default", "paper"]

MOST_DIMENSIONS = 64

_ROWS_PER_CLASS = 2_000
# Rows are sampled by their margin: far on the wrong side, on the wrong side, within it, or clear.
_MARGINS = (-0.6, 0.0, 1.0)
_ROWS_PER_STRATUM = 600
_MAPPED_ROWS_PER_CLASS = 500
_PAPER_ROWS = 2_000
# A sharper constraint would place the few outliers better than it can place new ones.
_SMOOTH = KernelShape(landmarks=64, sharpness=0.05)
_PILOT = SvmSettings(penalty=1.0, sharpness=0.5, balanced=True, landmarks=64)
# Twice as many added 0.004 to the average precision of 17 tables, at nearly thrice the cost.
_LANDMARKS = 128


@dataclass(frozen=True, eq=False)
class Prepared:
    """The outcome of step 1: the rows on which the search works, as numbers."""

    features: Features
    weighting: Weighting
    labelled: Labelled
    mapped: np.ndarray
    """The entries of ``labelled`` that the GPLVM is fitted to."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Recipe:
    prepare: Callable[[Labelled, Features, np.random.Generator], Prepared]
    gplvm: Settings
    svms: tuple[SvmSettings, ...]
    """Candidates. The first is used unless another is clearly better on all features."""
    folds: int
    dimensions: Sequence[int]
    most_dimensions: int
    merits: Callable[[Performance], tuple[float, ...]]
    """A q wins if no merit is below the plain SVM's, and their sum is above it."""
    discounts_luck: bool
    """Whether it must be above by more than luck gives with so few outliers."""
    hurries: bool
    """Whether only the least and greatest q are tried where the columns say next to nothing."""
    rescales: bool
    """Whether latent space is stretched so that its distances resemble those between rows."""
    held_out_folds: int
    """How many refits ``train`` may spend on its headline figures."""


def _prepare(labelled: Labelled, features: Features, rng: np.random.Generator) -> Prepared:
    columns = labelled.encoded.values
    working = labelled.sample_of_each(labelled.is_outlier, _ROWS_PER_CLASS, rng)
    features = with_suspect_numbers(features, working.encoded, working.rows, working.is_outlier)
    sampled = features(columns, working.rows)
    weighting = fit_weighting(sampled, working.is_outlier, rng)
    notes = []
    if len(working) < len(labelled):
        # Only rows near the boundary shape an SVM, and a first one shows which those are.
        pilot = fit_svm(
            weighting(sampled), working, _PILOT, landmark_order(working.is_outlier, rng)
        )
        scores = features.apply(lambda part: pilot(weighting(part)), columns, labelled.rows)
        margins = np.where(labelled.is_outlier, scores[:, 0], -scores[:, 0])
        strata = 2 * np.digitize(margins, _MARGINS) + labelled.is_outlier
        working = labelled.sample_of_each(strata, _ROWS_PER_STRATUM, rng)
        notes.append(
            f"The SVMs learned from a weighted sample of {len(working):,} of the "
            f"{len(labelled):,} different rows, drawn mostly from near the boundary."
        )
    # Equal room for both classes, so that the map has dimensions to spare for the rare one.
    classes = (np.flatnonzero(working.is_outlier == label) for label in (False, True))
    mapped = np.concatenate([sample(rows, _MAPPED_ROWS_PER_CLASS, rng) for rows in classes])
    return Prepared(features, weighting, working, mapped, tuple(notes))


def _prepare_as_paper(labelled: Labelled, _scaled: Features, rng: np.random.Generator) -> Prepared:
    labelled, notes = labelled.uncollapsed(), []
    if len(labelled) > _PAPER_ROWS:
        outliers, normal = (np.flatnonzero(labelled.is_outlier == label) for label in (True, False))
        share = round(_PAPER_ROWS * len(outliers) / len(labelled))
        outliers = sample(outliers, min(max(share, 10), _PAPER_ROWS - 10), rng)
        chosen = np.concatenate([outliers, sample(normal, _PAPER_ROWS - len(outliers), rng)])
        notes.append(
            f"The paper's recipe used a random sample of its own size: {len(chosen):,} of the "
            f"{len(labelled):,} rows."
        )
        labelled = labelled.take(chosen)
    features = fit_raw_features(labelled.encoded, labelled.rows)
    everything = np.arange(len(labelled))
    return Prepared(features, no_weighting(features.width), labelled, everything, tuple(notes))


RECIPES: dict[str, Recipe] = {
    "default": Recipe(
        prepare=_prepare,
        # Chosen on twenty labelled tables. Twice the iterations and half as many inducing points
        # again gave the same average precision.
        gplvm=Settings(n_inducing=32, max_iter=12, back_constraint="kernel", kernel=_SMOOTH),
        svms=(
            SvmSettings(penalty=2.0, sharpness=0.5, outlier_weight=2.0, landmarks=_LANDMARKS),
            SvmSettings(penalty=0.3, sharpness=0.1, outlier_weight=2.0, landmarks=_LANDMARKS),
            SvmSettings(penalty=2.0, sharpness=2.0, outlier_weight=2.0, landmarks=_LANDMARKS),
        ),
        folds=5,
        dimensions=(2, 4, 8, 16, 32),
        most_dimensions=16,
        merits=lambda performance: (performance.f1, performance.average_precision),
        discounts_luck=True,
        hurries=True,
        rescales=True,
        held_out_folds=5,
    ),
    "paper": Recipe(
        prepare=_prepare_as_paper,
        gplvm=Settings(100, 200, "mlp", approximation="fitc", optimizer="scg", start="toolbox"),
        svms=(SvmSettings(penalty=1.0, sharpness=None, movable_cut=False),),
        folds=10,
        dimensions=range(2, MOST_DIMENSIONS),
        most_dimensions=7,
        merits=lambda performance: (performance.accuracy,),
        discounts_luck=False,
        hurries=False,
        rescales=False,
        held_out_folds=1,
    ),
}
