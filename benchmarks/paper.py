"""The experiment of Tian and Gu: ten samples of 1,900 normal and 100 attack rows from KDD99."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold

from benchmarks._kdd99 import (
    FIGURES,
    METHODS,
    judged,
    mean_figures,
    on_all_cores,
    paper_sample,
    read_kdd99,
    scores_of,
)
from benchmarks.common import print_table
from oddrows import GPLVMSVC
from oddrows.latent.performance import Performance

PUBLISHED_TPR = (0.88, 0.99, 0.97, 1, 1, 1, 0.99, 1, 1, 1)
SEEDS = range(len(PUBLISHED_TPR))
RECIPE = "paper's recipe and protocol"
RAW_SVM = "its baseline, an unscaled SVM"
PLOT = Path("build", "latent-space.png")


@dataclass(frozen=True)
class Result:
    folds: Performance
    """From ten folds of the sample."""
    rest: Performance | None = None
    """Fitted on the sample, and judged on all other rows of the file."""
    q: float | None = None


def main() -> None:
    results = {**paper_recipe(SEEDS), **{name: refitted(name, SEEDS) for name in METHODS}}
    print_results(results)
    plot_latent_spaces()


def paper_recipe(seeds: Iterable[int]) -> dict[str, list[Result]]:
    ours, baselines = zip(*on_all_cores(_as_the_paper, seeds), strict=True)
    return {RECIPE: list(ours), RAW_SVM: list(baselines)}


def refitted(method: str, seeds: Iterable[int]) -> list[Result]:
    """Stratified ten-fold cross-validation, with every step refitted in each fold."""
    return on_all_cores(partial(_cross_validate, method), seeds)


def print_results(results: dict[str, list[Result]]) -> None:
    def cell(result: Result) -> str:
        folds, q = result.folds, "" if result.q is None else f", q={result.q:g}"
        return f"{folds.accuracy:.2%}, {folds.tpr:.2f}, {folds.fpr:.2%}{q}"

    print_table(
        "Each sample: accuracy, TPR, FPR and q (the median over the folds)",
        ["sample", "published TPR, at FPR 0", *results],
        (
            [seed + 1, PUBLISHED_TPR[seed], *(cell(of[seed]) for of in results.values())]
            for seed in SEEDS
        ),
    )
    published = ["as published (q about 2 to 7)", "", f"{np.mean(PUBLISHED_TPR):.3f}", "0%", ""]
    means = ([name, *mean_figures(one.folds for one in of)] for name, of in results.items())
    print_table("Mean of the ten samples, ten folds each", ["", *FIGURES], [published, *means])
    print_table(
        "Mean of the ten samples, each judged on the file's other 71,237 rows",
        ["", *FIGURES],
        (
            [name, *mean_figures(one.rest for one in of)]
            for name, of in results.items()
            if of[0].rest
        ),
    )


def plot_latent_spaces() -> None:
    """The ninth sample in two dimensions, as in the paper's Figure 2."""
    from matplotlib.figure import Figure

    rows, is_attack = _sample(8)
    figure = Figure(figsize=(11, 5), layout="constrained")
    for axes, recipe in zip(figure.subplots(1, 2), ("paper", "default"), strict=True):
        points = GPLVMSVC(recipe=recipe, max_components=2).fit(rows, is_attack).latent_points(rows)
        axes.scatter(*points[~is_attack].T, s=8, color="#2a6f97", alpha=0.5, label="normal")
        axes.scatter(*points[is_attack].T, s=30, color="#c1440e", marker="x", label="attack")
        axes.set_title(f"{recipe} recipe, q = 2, fitted rows")
        axes.legend()
    PLOT.parent.mkdir(exist_ok=True)
    figure.savefig(PLOT, dpi=110)
    print(f"\nThe latent spaces of sample 9 are in {PLOT}.")


def _sample(seed: int):
    (frame, labels), rows = read_kdd99(), paper_sample(seed)
    return frame.iloc[rows], labels[rows] != "normal"


def _on_the_rest(model, seed: int) -> Performance:
    frame, labels = read_kdd99()
    rest = np.delete(np.arange(len(frame)), paper_sample(seed))
    return judged(scores_of(model, frame.iloc[rest]), labels[rest] != "normal")


def _as_the_paper(seed: int) -> tuple[Result, Result]:
    model = GPLVMSVC(recipe="paper", n_jobs=1).fit(*_sample(seed))
    history = model.history_
    [chosen] = (step for step in history.steps if step.q == history.chosen)
    return Result(chosen.performance, _on_the_rest(model, seed), chosen.q), Result(history.baseline)


def _cross_validate(method: str, seed: int) -> Result:
    rows, is_attack = _sample(seed)
    scores, chosen = np.empty(len(rows)), []
    for train, test in StratifiedKFold(10, shuffle=True, random_state=seed).split(rows, is_attack):
        model = METHODS[method]().fit(rows.iloc[train], is_attack[train])
        scores[test] = scores_of(model, rows.iloc[test])
        chosen += [model.n_components_] if isinstance(model, GPLVMSVC) else []
    rest = _on_the_rest(METHODS[method]().fit(rows, is_attack), seed)
    return Result(judged(scores, is_attack), rest, np.median(chosen) if chosen else None)
