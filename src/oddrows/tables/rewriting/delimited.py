"""Changing cells of CSV and its relatives."""

import re

import numpy as np
import polars as pl

from oddrows.tables.cells import as_text
from oddrows.tables.formats.dialect import Dialect
from oddrows.tables.rewriting.edits import Edits, Refused, Unfit
from oddrows.tables.rewriting.text import Splice, TextFile
from oddrows.tables.table import Table

# What a spreadsheet would run; +44 20 7946 and -ve call nothing.
_FORMULA = re.compile(r"\s*(?:=.|[-+@].*(?:\w\(|[|!]))", re.DOTALL)


def splices(table: Table, edits: Edits, file: TextFile) -> list[Splice]:
    origin, refused = table.origin, Refused()
    dialect = Dialect(table.source, origin.separator, origin.skips_spaces)
    changes = edits.by_row()
    spans = _row_spans(table, [*edits.removed, *changes], file)
    found = [Splice(*spans[row]) for row in edits.removed]
    for row, texts in changes.items():
        start, end = spans[row]
        cells = list(dialect.cells_in(file.text[start:end], origin.has_backslashes))
        added: dict[int, str] = {}
        for name, text in texts.items():
            with refused.noting(row, name):
                _check(table, row, name, text)
                file.check_letters(text)
                if (at := origin.fields[name]) < len(cells):
                    new = _written(text, cells[at][1].startswith('"'), table, file)
                    found.append(Splice(start + cells[at].start(1), start + cells[at].end(), new))
                elif text:
                    added[at] = _written(text, False, table, file)
        if added:  # The line stops short of these cells.
            empty = _written("", False, table, file)
            rest = [added.get(at, empty) for at in range(len(cells), max(added) + 1)]
            last = start + cells[-1].end()
            found.append(Splice(last, last, origin.separator.join(["", *rest])))
    refused.raise_if_any()
    return found


def _row_spans(table: Table, rows: list[int], file: TextFile) -> dict[int, tuple[int, int]]:
    """A row takes one line, and one more for each break inside its cells."""
    assert table.lines is not None
    chosen = table.cells[np.array(rows, np.int64)]
    breaks = np.zeros(len(rows), np.int64)
    for cells in chosen:
        counts = cells.alias("").cast(pl.String).str.count_matches("\n", literal=True)
        breaks += counts.fill_null(0).to_numpy()
    return {
        row: file.lines(
            int(table.lines[row]), 1 + count + "".join(table.ragged.get(row, ())).count("\n")
        )
        for row, count in zip(rows, breaks.tolist(), strict=True)
    }


def _check(table: Table, row: int, name: str, text: str) -> None:
    if row in table.ragged:
        raise Unfit("its line has more cells than the header, so the column is in doubt")
    # An apostrophe would keep it text, but would be part of the value to every other program.
    if _FORMULA.match(text) and not (as_text(table.column(name)) == text).any():
        raise Unfit("a spreadsheet would run the new value as a formula")


def _written(text: str, was_quoted: bool, table: Table, file: TextFile) -> str:
    origin = table.origin
    if origin.has_backslashes:
        text = re.sub(r"\\(?!N$)", r"\\\\", text)
    is_blank_line = not text and (origin.separator == " " or len(origin.fields) == 1)
    needs_quotes = (
        any(mark in text for mark in (origin.separator, '"', "\r", "\n"))
        or (origin.skips_spaces and text.startswith(" "))
        or is_blank_line
    )
    if not (needs_quotes or was_quoted):
        return text
    quote = '\\"' if origin.has_backslashes else '""'
    return '"' + re.sub(r"\r\n?|\n", file.line_end, text.replace('"', quote)) + '"'
