"""A training's summary, as it appears on a terminal."""

import textwrap

from oddrows.cli.console import printable, show
from oddrows.latent.performance import Performance
from oddrows.latent.summary import TrainingSummary
from oddrows.tables.wording import listed

_WIDTH = 80
_ROW = "  {:<30}{:>10}{:>10}{:>10}{:>16}"


def show_training(summary: TrainingSummary) -> None:
    for name, values in (("Normal", summary.normal_values), ("Outliers", summary.outlier_values)):
        rows = sum(values.values())
        _paragraph(f"{name}: {rows:,} rows with {summary.label} = {listed(values, 5)}.")
    _show_search(summary)
    _show_held_out(summary)
    if summary.notes:
        show()
    for note in summary.notes:
        _paragraph(f"Note: {note}", indent="  ")


def _show_search(summary: TrainingSummary) -> None:
    history = summary.history
    title = "The paper's protocol" if summary.recipe == "paper" else "Choosing q"
    _heading(f"{title}: {history.folds}-fold cross-validation of the SVM, which flatters")
    _row("plain SVM, all features", history.baseline)
    for step in history.steps:
        mark = " (chosen)" if step.q == history.chosen else ""
        _row(f"GPLVM + SVM, q = {step.q}{mark}", step.performance)


def _show_held_out(summary: TrainingSummary) -> None:
    held_out, either = summary.held_out, summary.held_out.either
    rows = either.outliers + either.normal_rows
    kind = "later" if held_out.periods else "held-out"
    _heading(f"What to expect: {rows:,.0f} {kind} rows, unseen by every step")
    _row("plain SVM, all features", held_out.plain)
    _row("GPLVM + SVM", held_out.classifier)
    _row("novelty alone", held_out.novelty)
    _row("either, as oddrows score flags", held_out.either)
    low, high = held_out.caught_range
    show()
    if held_out.periods:
        _paragraph(
            f"These are the rows with {summary.schema.roles.time} from {held_out.periods[-1]} on, "
            "each judged by a model of earlier rows only."
        )
    _paragraph(
        f"It caught {either.caught:,.0f} of {either.outliers:,.0f} held-out outliers (TPR; "
        f"plausibly {low:.0%} to {high:.0%}) and flagged {either.false_alarms:,.0f} of "
        f"{either.normal_rows:,.0f} normal rows (FPR). The saved model is refitted on all rows."
    )


def _heading(title: str) -> None:
    show()
    show(title, bold=True)
    show(_ROW.format("", "accuracy", "TPR", "FPR", "avg. precision"), dim=True)


def _row(name: str, result: Performance) -> None:
    shares = f"{result.accuracy:.2%}", f"{result.tpr:.1%}", f"{result.fpr:.2%}"
    show(_ROW.format(name, *shares, f"{result.average_precision:.3f}"))


def _paragraph(text: str, indent: str = "") -> None:
    show(textwrap.fill(printable(text), _WIDTH, subsequent_indent=indent, break_on_hyphens=False))
