"""``oddrows explain``."""

import click

from oddrows.cli.console import describe_input
from oddrows.cli.options import TableOptions, table_options
from oddrows.cli.results import false_alarm_option, show_lines, text_width


@click.command("explain")
@click.argument("file")
@click.option("--row", type=int, required=True, metavar="N", help="A data row, counted from 1.")
@false_alarm_option
@table_options
def command(file: str, row: int, false_alarm: float, options: TableOptions) -> None:
    """Show everything that is unusual about one row of FILE, flagged or not."""
    from oddrows.api.explanation import check_row
    from oddrows.api.scan import scan_encoded
    from oddrows.compute.running import Runner
    from oddrows.profile.encoding import encode

    table = options.read(file)
    check_row(row, len(table), first_row=1)
    encoded = encode(table, needs_typed=False, **options.typing)
    describe_input(table, encoded)
    explanation = scan_encoded(table, encoded, false_alarm, [], Runner()).explain(row - 1)
    show_lines(explanation._lines(first_row=1, width=text_width()))
