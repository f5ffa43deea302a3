"""The whole trained detector: a classifier for known outliers, and novelty for the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from oddrows.errors import InputError
from oddrows.latent.arrays import one_blas_thread
from oddrows.latent.classifier import Classifier
from oddrows.latent.features import CategoryCoding, Features, NumberCoding
from oddrows.latent.labelled import Labelled
from oddrows.latent.novelty import Novelty, fit_novelty
from oddrows.latent.reasons import Usual, UsualCategory, usual_values
from oddrows.latent.recipes import MOST_DIMENSIONS, RECIPES, RecipeName, scales_from
from oddrows.latent.search import History, Search, search
from oddrows.profile.schema import UNSEEN, Column, Encoded, Schema
from oddrows.tables.wording import listed

FALSE_ALARM_RATE = 0.005


@dataclass(frozen=True)
class Options:
    recipe: RecipeName = "default"
    max_components: int | None = None
    false_alarm_rate: float = FALSE_ALARM_RATE

    def __post_init__(self) -> None:
        if self.recipe not in RECIPES:
            raise InputError(f"unknown recipe {self.recipe!r}; choose from {listed(RECIPES)}")
        most = self.max_components
        if most is not None and not (isinstance(most, Integral) and 2 <= most <= MOST_DIMENSIONS):
            raise InputError(f"the largest q must be a whole number from 2 to {MOST_DIMENSIONS}")
        if not (isinstance(self.false_alarm_rate, Real) and 0 < self.false_alarm_rate < 1):
            raise InputError("the false-alarm rate must be above 0 and below 1")


@dataclass(frozen=True, eq=False)
class Detector:
    options: Options
    schema: Schema
    classifier: Classifier
    novelty: Novelty
    usual: tuple[Usual, ...]
    """Per column, what normal rows have."""
    among_outliers: tuple[Usual, ...]
    """And what the known outliers have."""
    history: History
    notes: tuple[str, ...]

    def __post_init__(self) -> None:
        columns, codings = self.schema.columns, self.novelty.features.codings
        described = self.usual, self.among_outliers
        lengths = {len(part) for part in (*described, codings, self.classifier.features.codings)}
        agree = (all(map(_agree, columns, usual, codings)) for usual in described)
        if lengths != {len(columns)} or not all(agree):
            raise ValueError("the parts of a detector describe different columns")


def _agree(column: Column, usual: Usual, coding: object) -> bool:
    if isinstance(usual, UsualCategory) and isinstance(coding, CategoryCoding):
        known = all(UNSEEN < level < len(column.labels) for level in coding.levels)
        return column.kind == "category" and known and len(usual.shares) == len(column.labels) > 0
    is_category = isinstance(usual, UsualCategory) or isinstance(coding, CategoryCoding)
    return not is_category and column.kind != "category"


def fit_detector(
    labelled: Labelled,
    options: Options,
    rng: np.random.Generator,
    n_jobs: int | None,
    on_progress: Callable[[float], None],
) -> tuple[Detector, Search]:
    """Fit to rows of both classes. The search also holds the baseline that it was up against."""
    recipe = RECIPES[options.recipe]
    if (most := options.max_components) is not None:
        recipe = replace(recipe, most_dimensions=int(most))
    encoded, normal = labelled.encoded, labelled.take(~labelled.is_outlier)
    with one_blas_thread():
        on_progress(0.0)
        features = scales_from(labelled, rng)
        novelty = fit_novelty(normal, features, options.false_alarm_rate, rng, n_jobs)
        found = search(labelled, recipe, rng, n_jobs, on_progress)
    outliers = labelled.take(labelled.is_outlier)
    usual = [_describe(part, found.classifier.features) for part in (normal, outliers)]
    notes = (*_unreadable_notes(encoded), *found.notes, *_rate_notes(novelty, options))
    parts = encoded.schema, found.classifier, novelty, usual[0], usual[1], found.history, notes
    return Detector(options, *parts), found


def _describe(part: Labelled, features: Features) -> tuple[Usual, ...]:
    suspects = [
        coding.suspects if isinstance(coding, NumberCoding) else () for coding in features.codings
    ]
    columns = zip(part.encoded.schema.columns, part.encoded.values, suspects, strict=True)
    return tuple(
        usual_values(column, values[part.rows], part.counts, exact)
        for column, values, exact in columns
    )


def _unreadable_notes(encoded: Encoded) -> list[str]:
    counts = [
        f"{len(rows):,} in {encoded.schema.columns[position].name}"
        for position, rows in encoded.unreadable.items()
    ]
    note = f"Cells that are infinite or unreadable were treated as missing: {listed(counts)}."
    return [note] if counts else []


def _rate_notes(novelty: Novelty, options: Options) -> list[str]:
    if novelty.false_alarm_rate <= options.false_alarm_rate:
        return []
    return [
        f"There are too few different normal rows to set the novelty cut at "
        f"{100 * options.false_alarm_rate:g}% false alarms: expect up to "
        f"{novelty.false_alarm_rate:.1%}."
    ]
