"""The report of a training."""

from oddrows.latent.summary import TrainingSummary
from oddrows.report.html.pages import render
from oddrows.report.html.training_plots import latent_map, precision_recall, search_plots
from oddrows.report.wording import file_name, left_out_by_reason


def render_training(summary: TrainingSummary) -> str:
    held_out = summary.held_out
    return render(
        "training.html",
        training=summary,
        source=file_name(summary.source),
        left_out=left_out_by_reason(summary.schema.left_out),
        caught_range=held_out.caught_range,
        alarm_range=held_out.alarm_range,
        map=latent_map(held_out.picture),
        curves=precision_recall(held_out),
        search=search_plots(summary.history),
    )
