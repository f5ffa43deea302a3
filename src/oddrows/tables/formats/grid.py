"""From the rows under a header to a Table: what is no part of the data goes, and is named."""

import re

import numpy as np
import polars as pl

from oddrows.tables.building import distinct_names, no_rows
from oddrows.tables.cells import PADDING, as_text, is_text
from oddrows.tables.formats.layout import Layout, is_figure
from oddrows.tables.table import Table
from oddrows.tables.wording import listed

_TOTAL = re.compile(
    r"(grand |overall |sub-?)?"
    r"(totals?|sum|average|mean|summe|gesamt|totaal|totale|合计|总计|合計|итого)"
    r":?( \(.*\))?",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"```|\x1a|\(?\d+ rows?( affected| selected)?[.)]?")
_MOST_FOOTER_ROWS = 10


def table_under(layout: Layout, body: pl.DataFrame, lines: np.ndarray, source: str) -> Table:
    """``body`` has one column per name in ``layout``, and its rows start on ``lines``."""
    notes = list(layout.notes)
    keep = np.ones(body.height, bool)
    keep[_rows_equal_to(body, [""] * body.width)] = False
    if any(layout.names) and body.width > 1 and len(again := _rows_equal_to(body, layout.names)):
        keep[again] = False
        notes.append(f"Skipped the header where it is repeated, on line {listed(lines[again])}.")
    if len(footer := _footer(body, lines, np.flatnonzero(keep))):
        keep[footer] = False
        notes.append(f"Skipped totals or remarks under the table, on line {listed(lines[footer])}.")
    if not keep.any():
        raise no_rows(source)
    if not keep.all():
        body, lines = body.filter(keep), lines[keep]

    columns = [
        (name, cells)
        for name, cells in zip(layout.names, body, strict=True)
        if name or (as_text(cells).str.strip_chars(PADDING) != "").any()
    ]
    names, renamed = distinct_names(name for name, _ in columns)
    if any(layout.names):
        notes += renamed
    frame = pl.DataFrame({name: cells for name, (_, cells) in zip(names, columns, strict=True)})
    return Table(frame, lines, source, tuple(notes))


def _rows_equal_to(body: pl.DataFrame, texts: list[str]) -> np.ndarray:
    """Each column narrows the search, so that usually only the first is read."""
    rows = np.arange(body.height)
    for cells, text in zip(body, texts, strict=True):
        candidates = cells if len(rows) == body.height else cells.gather(rows)
        rows = rows[(as_text(candidates).str.strip_chars(PADDING).fill_null("") == text).to_numpy()]
        if not len(rows):
            break
    return rows


def _footer(body: pl.DataFrame, lines: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The last rows, if they hold a total, or remarks that a blank line sets apart."""
    rows = rows[-_MOST_FOOTER_ROWS - 1 :]
    last = [[str(cell).strip() for cell in row if cell is not None] for row in body[rows].rows()]
    last = [[cell for cell in row if cell] or [""] for row in last]
    start = len(rows)
    for at in range(len(rows) - 1, 0, -1):
        cells = last[at]
        is_remark = len(cells) == 1 and body.width > 2 and not is_figure(cells[0])
        if _is_total(body, cells) or (len(cells) == 1 and _CLOSING.fullmatch(cells[0])):
            start = at
        elif not is_remark:
            break
        elif lines[rows[at]] > lines[rows[at - 1]] + 1 + "".join(last[at - 1]).count("\n"):
            start = at
    return rows[start:]


def _is_total(body: pl.DataFrame, cells: list[str]) -> bool:
    if len(cells) < 2 or not _TOTAL.fullmatch(cells[0]) or not all(map(is_figure, cells[1:])):
        return False
    # Where other rows say "Total" too, it is a value like any other.
    texts = (column for column in body if is_text(column))
    return sum((as_text(column) == cells[0]).sum() for column in texts) <= 1
