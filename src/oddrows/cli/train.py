"""``oddrows train``."""

from pathlib import Path
from typing import Any

import click

from oddrows.cli import console
from oddrows.cli.options import OUTPUT, TableOptions, jobs_option, source_argument, table_options
from oddrows.cli.results import json_option


@click.command("train")
@source_argument
@click.option("--label", required=True, metavar="COL", help="The column that holds the labels.")
@click.option(
    "--normal",
    required=True,
    multiple=True,
    metavar="VALUE",
    help="The label of normal rows; any other marks an outlier. Repeatable.",
)
@click.option(
    "--save",
    "model_path",
    required=True,
    type=OUTPUT,
    metavar="MODEL",
    help="Write the model here.",
)
@click.option("--report", type=OUTPUT, metavar="F.html", help="Write a report with pictures.")
@click.option(
    "--recipe",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="'paper' uses the settings and protocol of Tian and Gu as written.",
)
@click.option(
    "--max-q",
    "max_components",
    type=int,
    metavar="Q",
    help="The most latent dimensions to try.  [default: 16; paper: 7]",
)
@click.option(
    "--false-alarm-rate",
    type=float,
    metavar="P",
    help="The share of normal rows that may be called novel.  [default: at most 0.005]",
)
@click.option(
    "--time",
    metavar="COL",
    help="When each row happened; the figures come from later rows.  [default: detected]",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="For folds and samples.  [default: 0]",
)
@json_option
@jobs_option
@table_options
def command(
    file: tuple[str, ...],
    label: str,
    normal: tuple[str, ...],
    model_path: Path,
    report: Path | None,
    time: str | None,
    seed: int,
    as_json: bool,
    jobs: int | None,
    options: TableOptions,
    **settings: Any,
) -> None:
    """Learn a detector from a labelled table, and say how good it is.

    The model flags rows that are like the labelled outliers, and rows that are unlike any normal
    one. Apply it with: oddrows score MODEL FILE
    """
    from oddrows.api.training import save_trained, train, training_data, write_training_report
    from oddrows.cli.training_text import show_training
    from oddrows.compute.atomic import check_outputs, together
    from oddrows.latent.detector import Options

    check_outputs([model_path, report], file)
    chosen = Options(**{name: value for name, value in settings.items() if value is not None})
    table, _ = options.read(file).without_ragged()
    data = training_data(table, label, normal, time=time, **options.typing)
    console.describe_input(table, data.encoded)
    model, summary = train(data, chosen, seed, jobs)
    with together(table.origin.inputs):
        save_trained(model, model_path)
        if report is not None:
            write_training_report(summary, report)
    if as_json:
        from oddrows.report import machine
        from oddrows.report.training_json import training_object

        console.show(machine.as_json("train", **training_object(summary)))
    else:
        show_training(summary)
    console.note(
        f"Saved the model to {model_path}" + (f" and the report to {report}." if report else ".")
    )
