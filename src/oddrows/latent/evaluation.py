"""Honest figures: the whole detector, refitted without the rows on which it is judged."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import precision_recall_curve

from oddrows.compute.progress import report_progress
from oddrows.errors import InputError
from oddrows.latent.classifier import Classifier
from oddrows.latent.detector import Detector, Options, fit_detector
from oddrows.latent.labelled import Labelled
from oddrows.latent.performance import measure, weighted_range
from oddrows.latent.recipes import RECIPES
from oddrows.latent.search import Search
from oddrows.latent.summary import Curve, HeldOut, Picture

_FOLDS = 5
# With this many different rows of each class held out, another refit would add little.
_ENOUGH_ROWS = 400
_POINTS_PER_CLASS = 1_500
_GRID_STEPS = 101
_CURVE_POINTS = 400
_STAGE = "Training"


def evaluate_and_fit(
    labelled: Labelled, options: Options, rng: np.random.Generator, n_jobs: int | None
) -> tuple[HeldOut, Detector]:
    """Hold out folds in turn for the figures, and then fit the detector to all rows."""
    folds = labelled.folds(_FOLDS, rng)
    count = int(folds.max()) + 1
    if count < 2:
        raise InputError(
            "training needs at least 2 different outlier rows and 2 different normal rows, "
            "so that one can be held out; without labels, use oddrows scan"
        )
    rarer = np.bincount(labelled.is_outlier).min()
    refits = min(count, RECIPES[options.recipe].held_out_folds, -(-count * _ENOUGH_ROWS // rarer))

    def fit(rows: Labelled, done: int) -> tuple[Detector, Search]:
        return fit_detector(rows, options, rng, n_jobs, _progress_after(done, refits + 1))

    scores, searches = np.empty((3, len(labelled))), []
    for fold in range(refits):
        detector, search = fit(labelled.take(folds != fold), fold)
        scores[:, folds == fold] = _scores(detector, search, labelled.take(folds == fold), n_jobs)
        searches.append(search)
    final, _ = fit(labelled, refits)
    report_progress(_STAGE, 1, 1)

    judged = labelled.take(folds < refits)
    truth = judged.is_outlier, judged.counts
    ours, plain, novelty = scores[:, folds < refits]
    either = measure(np.maximum(ours, novelty), *truth)
    held_out = HeldOut(
        classifier=measure(ours, *truth),
        plain=measure(plain, *truth),
        novelty=measure(novelty, *truth),
        either=either,
        caught_range=weighted_range(either.tpr, judged.counts[judged.is_outlier]),
        alarm_range=weighted_range(either.fpr, judged.counts[~judged.is_outlier]),
        classifier_curve=_curve(ours, judged),
        plain_curve=_curve(plain, judged),
        picture=picture(searches[0].flat, labelled.take(folds == 0), rng),
        chosen=tuple(search.history.chosen for search in searches),
        folds=count,
    )
    return held_out, final


def picture(flat: Classifier, labelled: Labelled, rng: np.random.Generator) -> Picture:
    """Rows on a two-dimensional map, and the SVM's decision values around them."""
    columns = labelled.encoded.values
    shown = labelled.sample_of_each(labelled.is_outlier, _POINTS_PER_CLASS, rng)
    points = flat.features.apply(flat.points, columns, shown.rows)
    margin = 0.06 * np.ptp(points, axis=0) + 1e-3
    x, y = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, _GRID_STEPS).T
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    decisions = flat.decision(grid).reshape(_GRID_STEPS, _GRID_STEPS)
    performance = measure(flat.scores(columns, labelled.rows), labelled.is_outlier, labelled.counts)
    return Picture(points, shown.is_outlier, x, y, decisions, performance)


def _progress_after(done: int, fits: int) -> Callable[[float], None]:
    return lambda share: report_progress(_STAGE, done + 0.99 * share, fits)


def _scores(detector: Detector, search: Search, unseen: Labelled, n_jobs: int | None) -> np.ndarray:
    """Those of the classifier, the plain SVM and novelty; above 0 is a flag for each."""
    classifier, where = detector.classifier, (unseen.encoded.values, unseen.rows, n_jobs)
    plain = classifier.features.apply(lambda part: search.plain(classifier.emphasis(part)), *where)
    return np.stack([classifier.scores(*where), plain[:, 0], detector.novelty.scores(*where) - 1])


def _curve(scores: np.ndarray, judged: Labelled) -> Curve:
    precision, recall, _ = precision_recall_curve(
        judged.is_outlier, scores, sample_weight=judged.counts, drop_intermediate=True
    )
    # The last point is a convention, not a measurement.
    kept = np.unique(np.linspace(0, len(recall) - 2, _CURVE_POINTS).round().astype(int))[::-1]
    return Curve(recall[kept], precision[kept])
