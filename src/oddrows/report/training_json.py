"""A training's summary, as the object that ``train --json`` prints."""

from dataclasses import asdict
from typing import Any

from oddrows.latent.performance import Performance
from oddrows.latent.summary import TrainingSummary


def training_object(summary: TrainingSummary) -> dict[str, Any]:
    held_out, history = summary.held_out, summary.history
    return {
        "source": summary.source,
        "rows": sum(summary.normal_values.values()) + sum(summary.outlier_values.values()),
        "label": summary.label,
        "normal": summary.normal_values,
        "outliers": summary.outlier_values,
        "recipe": summary.recipe,
        "q": history.chosen,
        "time": summary.schema.roles.time,
        "held_out": {
            "since": held_out.periods[-1] if held_out.periods else None,
            "flagged": _figures(held_out.either)
            | {"tpr_range": held_out.caught_range, "fpr_range": held_out.alarm_range},
            "classifier": _figures(held_out.classifier),
            "novelty": _figures(held_out.novelty),
            "plain_svm": _figures(held_out.plain),
        },
        "search": {
            "plain_svm": _figures(history.baseline),
            "steps": [{"q": step.q} | _figures(step.performance) for step in history.steps],
        },
        "left_out": summary.schema.left_out,
        "notes": summary.notes,
    }


def _figures(result: Performance) -> dict[str, Any]:
    counts = {name: round(rows) for name, rows in asdict(result).items()}
    shares = ("tpr", "fpr", "accuracy", "f1", "average_precision")
    return counts | {name: getattr(result, name) for name in shares}
