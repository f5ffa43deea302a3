"""Honest figures: the whole detector, refitted without the rows on which it is judged."""

from collections.abc import Callable, Collection

import numpy as np

from oddrows.compute.progress import report_progress
from oddrows.latent.classifier import Classifier
from oddrows.latent.detector import Detector, Options, fit_detector
from oddrows.latent.features import Columns
from oddrows.latent.labelled import Labelled
from oddrows.latent.performance import measure, precision_recall, weighted_range
from oddrows.latent.recipes import RECIPES
from oddrows.latent.search import Search
from oddrows.latent.splits import plan_splits
from oddrows.latent.summary import Curve, HeldOut, Picture

_POINTS_PER_CLASS = 1_500
_GRID_STEPS = 101
_CURVE_POINTS = 400
_STAGE = "Training"


def evaluate_and_fit(
    labelled: Labelled, options: Options, declared: Collection[str], rng: np.random.Generator
) -> tuple[HeldOut, Detector]:
    """Hold out parts in turn for the figures, and then fit the detector to all rows."""
    plan = plan_splits(labelled, RECIPES[options.recipe].held_out_folds, rng)
    refits = len(plan.splits)

    def fit(rows: Labelled, done: int) -> tuple[Detector, Search]:
        return fit_detector(rows, options, declared, rng, _progress_after(done, refits + 1))

    scores, chosen, pictures = [], [], []
    for done, (fitted, unseen) in enumerate(plan.splits):
        detector, search = fit(labelled.take(fitted), done)
        inputs = detector.inputs(labelled.encoded)
        scores.append(_scores(detector, search, inputs, labelled.rows[unseen]))
        chosen.append(search.history.chosen)
        if not done:
            pictures.append(picture(search.flat, inputs, labelled.take(unseen), rng))
    final, _ = fit(labelled, refits)
    report_progress(_STAGE, 1, 1)

    judged = labelled.take(np.concatenate([unseen for _, unseen in plan.splits]))
    truth = judged.is_outlier, judged.counts
    ours, plain, novelty = np.hstack(scores)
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
        picture=pictures[0],
        chosen=tuple(chosen),
        folds=plan.parts,
        periods=plan.periods,
    )
    return held_out, final


def picture(
    flat: Classifier, columns: Columns, labelled: Labelled, rng: np.random.Generator
) -> Picture:
    """Rows on a two-dimensional map, and the SVM's decision values around them."""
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


def _scores(detector: Detector, search: Search, inputs: Columns, rows: np.ndarray) -> np.ndarray:
    """Those of the classifier, the plain SVM and novelty; above 0 is a flag for each."""
    classifier, where = detector.classifier, (inputs, rows)
    plain = classifier.features.apply(lambda part: search.plain(classifier.weighting(part)), *where)
    return np.stack([classifier.scores(*where), plain[:, 0], detector.novelty.scores(*where) - 1])


def _curve(scores: np.ndarray, judged: Labelled) -> Curve:
    _, precision, recall = precision_recall(scores, judged.is_outlier, judged.counts)
    # Precision only falls between one outlier and the next, which average precision ignores.
    rises = np.flatnonzero(np.diff(recall, prepend=0))
    kept = rises[np.unique(np.linspace(0, len(rises) - 1, _CURVE_POINTS).round().astype(int))]
    return Curve(recall[kept], precision[kept])
