"""The report of a training."""

from oddrows.latent.performance import plausible_range
from oddrows.latent.summary import TrainingSummary
from oddrows.report.pages import render
from oddrows.report.training_plots import latent_map, precision_recall, search_plots
from oddrows.report.wording import file_name, left_out_by_reason


def render_training(summary: TrainingSummary) -> str:
    held_out, either = summary.held_out, summary.held_out.either
    return render(
        "training.html",
        training=summary,
        source=file_name(summary.source),
        left_out=left_out_by_reason(summary.schema),
        caught_range=plausible_range(either.caught, either.outliers),
        alarm_range=plausible_range(either.false_alarms, either.normal_rows),
        map=latent_map(held_out.picture),
        curves=precision_recall(held_out),
        search=search_plots(summary.history),
    )
