"""Steps 2 to 4 of the paper: reduce, cross-validate, and raise q until the plain SVM is beaten."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oddrows.latent.classifier import Classifier
from oddrows.latent.features import Features
from oddrows.latent.fitting import fit_gplvm
from oddrows.latent.labelled import Labelled
from oddrows.latent.performance import Performance, luck
from oddrows.latent.rbf import RbfSum
from oddrows.latent.recipes import Recipe
from oddrows.latent.svm import SvmSettings, Validated, support_first, validate_svm

_PRECISION_WORTH_ANOTHER_SVM = 0.02
_ROUNDING = 1e-9
_CUT_WORTH_A_NOTE = 0.25


@dataclass(frozen=True)
class Step:
    """The cross-validation of the SVM in ``q`` latent dimensions."""

    q: int
    performance: Performance


@dataclass(frozen=True)
class History:
    """The search over q. Its figures made the choice, so they flatter what was chosen."""

    baseline: Performance
    """The same SVM on all features, in the same folds."""
    steps: tuple[Step, ...]
    chosen: int
    won: bool
    """Whether the chosen q beat the baseline, or was flawless. If not, it was the best tried."""
    folds: int
    svm: SvmSettings


@dataclass(frozen=True, eq=False)
class Search:
    classifier: Classifier
    flat: Classifier
    """The one in two dimensions, for a picture."""
    plain: RbfSum
    """The baseline, on the weighted features."""
    history: History
    notes: tuple[str, ...]


def search(
    labelled: Labelled,
    features: Features,
    recipe: Recipe,
    rng: np.random.Generator,
    on_progress: Callable[[float], None],
) -> Search:
    prepared = recipe.prepare(labelled, features, rng)
    labelled = prepared.labelled
    data = prepared.weighting(prepared.features(labelled.encoded.values, labelled.rows))
    folds = labelled.folds(recipe.folds, rng)
    order = support_first(data, labelled, recipe.svms[0], rng)

    def validate(points: np.ndarray, settings: SvmSettings) -> Validated:
        return validate_svm(points, labelled, folds, settings, order)

    svm, baseline = _best_plain_svm(recipe, lambda settings: validate(data, settings))
    most = min(recipe.most_dimensions, max(data.shape[1], 2))
    ladder = [*(q for q in recipe.dimensions if q < most), most]
    if recipe.hurries and baseline.performance.is_like_guessing:
        del ladder[1:-1]
    margin = len(recipe.merits(baseline.performance)) * luck(labelled.is_outlier)
    margin *= recipe.discounts_luck
    tried: dict[int, tuple[Classifier, Validated]] = {}
    for q in ladder:

        def on_iteration(iteration: int) -> None:
            on_progress((1 + len(tried) + iteration / recipe.gplvm.max_iter) / (1 + len(ladder)))

        latent_map = fit_gplvm(data[prepared.mapped], q, recipe.gplvm, rng, on_iteration).map
        latent = latent_map.place(data)
        metric = np.eye(q)
        if recipe.rescales:
            metric = _metric(latent[prepared.mapped], data[prepared.mapped])
        result = validate(latent @ metric, svm)
        stages = prepared.features, prepared.weighting, latent_map, metric, result.decision
        tried[q] = Classifier(*stages), result
        if won := _beats(result.performance, baseline.performance, recipe, margin):
            break

    steps = tuple(Step(q, result.performance) for q, (_, result) in tried.items())
    chosen = q if won else _best(steps, recipe, margin)
    history = History(baseline.performance, steps, chosen, won, int(folds.max()) + 1, svm)
    notes = (*prepared.notes, *_adjustments(history, recipe, tried[chosen][1].cut))
    return Search(tried[chosen][0], tried[ladder[0]][0], baseline.decision, history, notes)


def _best_plain_svm(
    recipe: Recipe, validate: Callable[[SvmSettings], Validated]
) -> tuple[SvmSettings, Validated]:
    """Settings are tuned for the baseline and then used for every q, so the contest is fair."""
    best, result = recipe.svms[0], validate(recipe.svms[0])
    for settings in recipe.svms[1:]:
        needed = result.performance.average_precision + _PRECISION_WORTH_ANOTHER_SVM
        if needed < 1 and (other := validate(settings)).performance.average_precision > needed:
            best, result = settings, other
    return best, result


def _best(steps: tuple[Step, ...], recipe: Recipe, margin: float) -> int:
    """Of those within noise of the highest merit, the q that discards least. A low one that leads
    by a row or two has mostly been lucky."""
    merits = {step.q: sum(recipe.merits(step.performance)) for step in steps}
    leader = max(merits, key=merits.__getitem__)
    return max((q for q in merits if merits[q] > merits[leader] - margin), default=leader)


def _metric(latent: np.ndarray, data: np.ndarray) -> np.ndarray:
    """The linear map under which distances between latent points best resemble those between
    their rows. The GPLVM itself gives a minor dimension as much room as a major one."""
    loadings = np.linalg.lstsq(latent - latent.mean(axis=0), data - data.mean(axis=0), 1e-6)[0]
    variances, directions = np.linalg.eigh(loadings @ loadings.T)
    return (directions * np.sqrt(variances.clip(0)))[:, ::-1].copy()


def _beats(result: Performance, baseline: Performance, recipe: Recipe, margin: float) -> bool:
    merits = recipe.merits(result)
    gains = np.subtract(merits, recipe.merits(baseline))
    flawless = min(merits) > 1 - _ROUNDING
    return bool(flawless or (gains.min() > -_ROUNDING and gains.sum() > margin + _ROUNDING))


def _adjustments(history: History, recipe: Recipe, cut: float) -> list[str]:
    notes = []
    if history.folds == 1:
        notes.append(
            "One class has a single distinct row, so q was chosen without cross-validation."
        )
    elif history.folds < recipe.folds:
        notes.append(
            f"One class has only {history.folds} different rows, so q was chosen in "
            f"{history.folds} folds instead of {recipe.folds}."
        )
    if not history.won:
        clearly, ties = (
            (" clearly", " (the largest, in a near tie)") if recipe.discounts_luck else ("", "")
        )
        notes.append(
            f"No q up to {history.steps[-1].q} beat the SVM on all features{clearly}; "
            f"the best one{ties}, q = {history.chosen}, was kept."
        )
    if abs(cut) > _CUT_WORTH_A_NOTE:
        notes.append(
            "The SVM's own cut balanced misses and false alarms badly, so it was moved towards the "
            "best F1 in cross-validation. A score above 0 is still a flag."
        )
    return notes
