"""``oddrows scan``."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from oddrows.cli.console import describe_input, note
from oddrows.cli.options import OUTPUT, TableOptions, runner_options, table_options
from oddrows.cli.results import ResultOptions, false_alarm_option, result_options

if TYPE_CHECKING:
    from oddrows.compute.running import Runner


@click.command("scan")
@click.argument("file")
@result_options
@click.option("--save", type=OUTPUT, metavar="MODEL", help="Keep what was learned, for `score`.")
@false_alarm_option
@table_options
@runner_options
def command(
    file: str,
    wanted: ResultOptions,
    save: Path | None,
    false_alarm: float,
    options: TableOptions,
    runner: "Runner",
) -> None:
    """Find the odd rows of FILE, and say why they are odd.

    FILE is CSV or TSV (gzipped too), xlsx, Parquet, JSON Lines or ARFF; - is standard input.
    """
    from oddrows.api.scan import scan_encoded
    from oddrows.profile.encoding import encode
    from oddrows.tables.writing import check_format

    accepted = wanted.prepare([file], save)
    table = options.read(file)
    check_format(wanted.out, len(table))
    encoded = encode(table, needs_typed=False, **options.typing)
    describe_input(table, encoded)
    result = scan_encoded(table, encoded, false_alarm, accepted, runner)
    if (wanted.out or wanted.report) and result.model.ranking.note:
        note(result.model.ranking.note)
    wanted.deliver(result, save)
