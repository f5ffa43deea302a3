"""``oddrows explain``."""

import click

from oddrows.cli.options import TableOptions, source_argument, table_options
from oddrows.cli.results import show_lines, text_width
from oddrows.cli.scanning import ScanOptions, scan_options


@click.command("explain")
@source_argument
@click.option("--row", type=int, required=True, metavar="N", help="A data row, counted from 1.")
@scan_options
@table_options
def command(file: tuple[str, ...], row: int, how: ScanOptions, options: TableOptions) -> None:
    """Show everything that is unusual about one row of FILE, flagged or not."""
    from oddrows.api.explanation import check_row
    from oddrows.compute.running import Runner

    table = options.read(file)
    check_row(row, len(table), first_row=1)
    explanation = how.scan(table, options, [], Runner()).explain(row - 1)
    show_lines(explanation._lines(first_row=1, width=text_width()))
