"""``oddrows subspaces``."""

import re
import sys
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oddrows.cli import console
from oddrows.cli.options import OUTPUT, TableOptions, runner_options, source_argument, table_options
from oddrows.compute.progress import watching

if TYPE_CHECKING:
    from oddrows.compute.running import Runner


def _parse_numbers(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    ranges = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,9})(?:-(\d{1,9}))?\s*", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise click.BadParameter(f"{text!r} is not a number, a range or a list, like 1-3,5")
        ranges.append(range(int(match[1]), int(match[2] or match[1]) + 1))
    return chain(*ranges)


@click.command("subspaces")
@source_argument
@click.option("--n-dropped", metavar="1-2", callback=_parse_numbers, help="Columns left out.")
@click.option("--sizes", metavar="1-3", callback=_parse_numbers, help="Columns kept.")
@click.option("--all", "everything", is_flag=True, help="Every subspace.")
@click.option("-k", default=20, show_default=True, help="Neighbours, not counting the row itself.")
@click.option("--threshold", default=2.0, show_default=True, help="The least LOF of an outlier.")
@click.option(
    "--density",
    default="reachability",
    show_default=True,
    type=click.Choice(["reachability", "k-distance", "mean-distance"]),
    help="What a density is the inverse of.",
)
@click.option(
    "--metric",
    default="hamming",
    show_default=True,
    type=click.Choice(["hamming", "mixed"]),
    help="Every column is a category, or numbers and dates are measured.",
)
@click.option("--per-row", is_flag=True, help="One line per row, with its highest LOF.")
@click.option(
    "--out", type=OUTPUT, help="A .csv, .jsonl, .parquet or .xlsx file.  [default: print]"
)
@table_options
@runner_options
def command(
    file: tuple[str, ...],
    everything: bool,
    per_row: bool,
    out: Path | None,
    options: TableOptions,
    runner: "Runner",
    **request: Any,
) -> None:
    """List the rows of FILE with a high local outlier factor (LOF) in chosen sets of columns."""
    if everything + (request["sizes"] is not None) + (request["n_dropped"] is not None) != 1:
        raise click.UsageError("Give one of --n-dropped, --sizes and --all.")

    import polars as pl

    from oddrows.api.search import prepare_search
    from oddrows.compute.atomic import check_outputs, together
    from oddrows.tables.writing import check_format, write_frames

    check_outputs([out], file)
    check_format(out)
    table, kept = options.read(file).without_ragged()
    ids = [] if options.id_column is None else [options.id_column]
    search = prepare_search(table, ignore=[*options.ignore, *ids], types=options.types, **request)
    console.describe_input(table, search.encoded)
    lines = 0

    def for_people(frame: pl.DataFrame) -> pl.DataFrame:
        nonlocal lines
        lines += len(frame)
        shown = [table.column(name).gather(frame["row"]).alias("id") for name in ids]
        shown += [] if table.files is None else [table.files.gather(frame["row"]).alias("file")]
        return frame.with_columns(
            pl.Series("row", kept[frame["row"].to_numpy()] + 1, frame["row"].dtype), *shown
        )

    frames = [search.per_row(runner)] if per_row else search.listing(runner, out)
    # A progress bar would be drawn across lines that stream to the same terminal.
    is_shown = out is None and sys.stdout.isatty()
    with watching(None) if is_shown else nullcontext(), together(table.origin.inputs):
        write_frames(out, map(for_people, frames))
    searched = f"Searched {search.job.lattice.count():,} subspaces"
    console.note(f"{searched}; wrote {lines:,} lines{f' to {out}' if out else ''}.")
