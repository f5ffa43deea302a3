"""From the rows under a header to Tables: what is no part of the data goes, and is named."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from oddrows.tables.building import distinct_names
from oddrows.tables.cells import PADDING, as_text, is_text
from oddrows.tables.formats.layout import Layout, is_figure
from oddrows.tables.joining import stacked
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


def tables_under(layout: Layout, batches: Iterable[Table], source: str) -> Iterator[Table]:
    """Each batch has lines, and one column per name in ``layout``, named by its position."""
    fields: dict[str, int] = {}
    notes = layout.notes
    for batch, is_last in _with_end_marked(batches, source):
        batch, origin = _data_rows(layout, batch, is_last), batch.origin
        if not len(batch):
            continue
        # A column without a name counts from the first batch in which it has a cell.
        new = [
            at
            for at, name in enumerate(layout.names)
            if at not in fields.values() and (name or _is_filled(batch.cells.to_series(at)))
        ]
        if new:
            names, renamed = distinct_names([*fields, *(layout.names[at] for at in new)])
            fields = dict(zip(names, [*fields.values(), *new], strict=True))
            notes += renamed if any(layout.names) else ()
        typed = batch.typed_numbers
        yield replace(
            batch,
            cells=pl.DataFrame({name: batch.cells.to_series(at) for name, at in fields.items()}),
            source=source,
            notes=notes + batch.notes,
            typed_numbers={name: typed[str(at)] for name, at in fields.items() if str(at) in typed},
            origin=replace(origin, fields=fields),
        )


def _with_end_marked(batches: Iterable[Table], source: str) -> Iterator[tuple[Table, bool]]:
    """The last two batches come as one, so that a footer is never split from the rows above it."""
    held: list[Table] = []
    for batch in batches:
        if len(held) == 2:
            yield held.pop(0), False
        held.append(batch)
    if held:
        yield stacked(held, source), True


def _is_filled(cells: pl.Series) -> bool:
    return bool((as_text(cells).str.strip_chars(PADDING) != "").any())


def _data_rows(layout: Layout, batch: Table, is_last: bool) -> Table:
    body, lines, notes = batch.cells, batch.lines, list(batch.notes)
    assert lines is not None
    keep = np.ones(body.height, bool)
    keep[_rows_equal_to(body, [""] * body.width)] = False
    if any(layout.names) and body.width > 1 and len(again := _rows_equal_to(body, layout.names)):
        keep[again] = False
        notes.append(f"Skipped the header where it is repeated, on line {listed(lines[again])}.")
    keep[list(batch.ragged)] = True
    if is_last and len(footer := _footer(body, lines, np.flatnonzero(keep))):
        keep[footer] = False
        notes.append(f"Skipped totals or remarks under the table, on line {listed(lines[footer])}.")
    return replace(batch if keep.all() else batch.take(np.flatnonzero(keep)), notes=tuple(notes))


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
