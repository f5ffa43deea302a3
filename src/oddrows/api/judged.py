"""The verdicts of a trained model, as ``oddrows score`` accepts, writes and prints them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from oddrows.findings.accepting import Accepted, matching
from oddrows.findings.frames import output_names
from oddrows.report.summary import verdict
from oddrows.report.terminal.lines import Line, place, wrapped
from oddrows.tables.table import Table
from oddrows.tables.wording import counted
from oddrows.tables.writing import write_frames


def without_accepted(judged: pl.DataFrame, table: Table, accepted: list[Accepted]) -> pl.DataFrame:
    """Unflag the rows that have all the values of a line."""
    flagged = judged["flagged"].to_numpy().copy()
    rows = np.flatnonzero(flagged)
    for _, which in matching(accepted, table, rows):
        flagged[rows[which]] = False
    return judged.with_columns(flagged=pl.Series(flagged))


def write_judged(path: Path, judged: pl.DataFrame, table: Table, kept: list[str]) -> None:
    names = output_names(kept, judged.columns)
    judged = judged.hstack([table.column(name).alias(names[name]) for name in kept])
    write_frames(path, [judged])


def judged_lines(
    judged: pl.DataFrame, table: Table, id_column: str | None, top: int, width: int
) -> Iterator[Line]:
    flagged = judged.filter("flagged").sort(
        "score", "novelty", descending=True, maintain_order=True
    )
    yield Line(f"{verdict(len(flagged), counted(len(table)))}.", "bold")
    for row, reason in flagged.head(top).select("row", "reason").iter_rows():
        yield Line()
        has_id = id_column is not None and id_column in table.columns
        ids = {name: table.text(name, [row - 1])[0] for name in [str(id_column)] * has_id}
        yield from wrapped(f"row {place(table, ids, row - 1, 1)}", width, style="bold")
        yield from wrapped(reason, width, "  ", "  ")
    if len(flagged) > top:
        yield from (Line(), Line(f"{counted(len(flagged) - top, 'more row')} not shown."))
