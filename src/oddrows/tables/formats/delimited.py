"""CSV and its relatives.

The ``csv`` module defines what a file means. polars reads each chunk that is regular enough for
the two to agree, which in most files is every one.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
import polars as pl

from oddrows.errors import InputError
from oddrows.tables import limits
from oddrows.tables.building import check_ragged, with_empty_as_null
from oddrows.tables.cells import MISSING_MARKERS
from oddrows.tables.formats.chunks import Text, lines_of
from oddrows.tables.formats.dialect import SEPARATORS, Dialect, Record, find_dialect, unescaped
from oddrows.tables.formats.grid import tables_under
from oddrows.tables.formats.layout import HEAD_ROWS, Layout, find_layout, is_figure
from oddrows.tables.table import Origin, Table

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\n])"?[,;]*\n', re.IGNORECASE | re.ASCII)
_LINES_TO_CLOSE_A_QUOTE = 200
_MOSTLY = 0.9  # Rows between two stray quotes may be dirty too.


def read_delimited(text: Text) -> Iterator[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_LENGTH))
    chunk, line = text.next_chunk(), 1
    separators = SEPARATORS
    if (stated := _SEPARATOR_LINE.match(chunk)) and stated[1].isascii():
        separators, chunk, line = stated[1], chunk[stated.end() :], 2
    dialect = find_dialect(text.source, chunk, separators)
    has_backslashes = dialect.shows_backslashes(chunk)
    head = _head(dialect, unescaped(chunk) if has_backslashes else chunk, line)
    if not head:
        raise InputError(f"{text.source} is empty")
    limits.check_shape(text.source, 1, max(len(record.cells) for record in head))
    layout = find_layout([record.cells for record in head], [record.line for record in head])
    rows = [record.cells for record in head[layout.first_row :]]
    if _has_row_names(layout, rows, dialect.separator):
        note = "Every row has one more cell than the header, so the first was read as its name."
        layout = replace(layout, names=["row_name", *layout.names], notes=(*layout.notes, note))
    if dialect.separator == " ":
        layout = replace(layout, notes=("Took spaces to separate the cells.", *layout.notes))
    text.check_width(len(layout.names))

    first = head[layout.first_row - 1].next_line if layout.first_row else line
    if not any(layout.names):
        first = head[layout.first_row].line
    skipped = sum(map(len, islice(lines_of(chunk), first - line)))
    body = _Body(text, dialect, len(layout.names), rows, first, has_backslashes)
    return tables_under(layout, body.batches(chunk[skipped:]), text.source)


def _head(dialect: Dialect, chunk: str, line: int) -> list[Record]:
    head: list[Record] = []
    try:
        for record in dialect.records(lines_of(chunk), line):
            if any(map(str.strip, record.cells)):
                head.append(record)
                if len(head) == HEAD_ROWS:
                    break
    except InputError:
        if not head:  # Otherwise it is the body's to report, unless only the chunk ended there.
            raise
    return head


def _has_row_names(layout: Layout, rows: list[list[str]], separator: str) -> bool:
    """Whether each row starts with a name that the header leaves out, as R writes them."""
    width = len(layout.names) + 1
    full = [row for row in rows if len(row) == width]
    if not all(layout.names) or len(full) < max(2, len(rows) - 1):
        return False
    columns = list(zip(*full, strict=True))
    if len(set(columns[0])) < len(full) or not any(map(str.strip, columns[-1])):
        return False
    # A comma in every row may as well belong to a cell: 1,50 or "Smith, John".
    return separator != "," or not any(
        (all(map(is_figure, left)) and all(map(str.isdigit, right)))
        or all(cell.startswith(" ") for cell in right)
        for left, right in pairwise(columns)
    )


@dataclass
class _Body:
    """The rows under the header."""

    text: Text
    dialect: Dialect
    width: int
    first_rows: list[list[str]]
    line: int
    has_backslashes: bool
    ragged: list[Record] = field(default_factory=list)

    def batches(self, chunk: str) -> Iterator[Table]:
        while chunk := chunk or self.text.next_chunk():
            self.has_backslashes = self.has_backslashes or self.dialect.shows_backslashes(chunk)
            chunk = self._standard(chunk)
            batch = self._read_regular(chunk)
            if batch is None and (closing := self._lines_to_close_quote(chunk)):
                batch = self._read_regular(chunk := chunk + closing)
            origin = Origin(
                format="delimited",
                separator=self.dialect.separator,
                skips_spaces=self.dialect.skips_spaces,
                has_backslashes=self.has_backslashes,
            )
            yield replace(self._read_any(chunk) if batch is None else batch, origin=origin)
            self.text.report(self.line)
            chunk = ""

    def _standard(self, text: str) -> str:
        return unescaped(text) if self.has_backslashes else text

    def _next_line(self) -> str:
        return self._standard(self.text.next_line())

    def _lines_to_close_quote(self, chunk: str) -> str:
        quotes, lines = chunk.count('"'), list[str]()
        while quotes % 2 and len(lines) < _LINES_TO_CLOSE_A_QUOTE:
            lines.append(self._next_line())
            quotes += lines[-1].count('"')
        return "".join(lines)

    @property
    def _schema(self) -> dict[str, Any]:
        return dict.fromkeys(map(str, range(self.width)), pl.String)

    def _read_regular(self, chunk: str) -> Table | None:
        separator, has_quotes = self.dialect.separator, '"' in chunk
        # polars takes the width from the first line, so that has to be a full one.
        data = f"{separator.join(self._schema)}\n{chunk}".encode()
        octets = np.frombuffer(data, np.uint8)
        if self.dialect.skips_spaces and (f"{separator} ".encode() in data or b"\n " in data):
            return None
        if has_quotes and not _is_well_quoted(octets, separator):
            return None
        try:
            batch = pl.read_csv(
                data,
                separator=separator,
                schema=self._schema,
                quote_char='"' if has_quotes else None,
            )
        except pl.exceptions.PolarsError:
            return None
        line_count = int(np.count_nonzero(octets == ord("\n"))) - 1
        starts = np.arange(self.line, self.line + batch.height, dtype=np.uint32)
        if batch.height != line_count:
            breaks, marks = (
                batch.select(pl.sum_horizontal(pl.all().str.count_matches(mark, literal=True)))
                .to_series()
                .to_numpy()
                for mark in ("\n", separator)
            )
            may_hide_rows = (breaks > 0) & (marks >= _MOSTLY * breaks * (self.width - 1))
            if batch.height + breaks.sum() != line_count or may_hide_rows.any():
                return None
            starts[1:] += np.cumsum(breaks[:-1], dtype=np.uint32)
        self.line += line_count
        return Table(pl.DataFrame(map(with_empty_as_null, batch)) if has_quotes else batch, starts)

    def _read_any(self, chunk: str) -> Table:
        end = self.line + chunk.count("\n")
        lines = chain(lines_of(chunk), iter(self._next_line, ""))
        rows: list[list[str]] = []
        starts, ragged, notes = [], {}, []
        for record in self.dialect.records(lines, self.line, self._are_rows):
            if cells := record.cells:
                if len(cells) > self.width and any(map(str.strip, cells[self.width :])):
                    ragged[len(rows)] = tuple(cells[self.width :])
                    self._count_ragged(record)
                rows.append(cells[: self.width] + [""] * (self.width - len(cells)))
                starts.append(record.line)
            if record.has_stray_quote:
                notes.append(
                    f"Kept the quote on line {record.line} as a character: it would have made one "
                    "cell of the lines after it, which look like rows."
                )
            self.line = record.next_line
            if self.line >= end and record.is_last:
                break
        batch = pl.DataFrame(list(zip(*rows, strict=True)), self._schema, orient="col")
        frame = pl.DataFrame(map(with_empty_as_null, batch))
        return Table(frame, np.array(starts, np.uint32), notes=tuple(notes), ragged=ragged)

    def _count_ragged(self, record: Record) -> None:
        self.ragged.append(record)
        first = self.ragged[0]
        check_ragged(
            len(self.ragged),
            self.text.line_count,
            f"{self.text.source}, line {first.line}",
            f"{len(first.cells):,} cells under a header of {self.width:,}; "
            f"a cell that contains {self.dialect.separator!r} needs quotes",
        )

    def _are_rows(self, lines: list[list[str]]) -> bool:
        """Whether each line has a row's cells, with figures where the first rows have them."""
        rows = [row for row in lines if len(row) == self.width]
        if self.width == 1 or len(rows) < max(2, _MOSTLY * sum(map(any, lines))):
            return False
        known = zip(*(row for row in self.first_rows if len(row) == self.width), strict=True)
        figures = [at for at, cells in enumerate(known) if _share_of_figures(cells) >= _MOSTLY]
        # An address of two lines has a comma or two by chance; it takes more to be sure.
        signs = (len(rows) - 1) * (self.width - 1 + len(figures))
        found = [row[at] for row in rows for at in figures]
        return signs >= (4 if figures else 6) and (not found or _share_of_figures(found) >= _MOSTLY)


def _share_of_figures(cells: tuple[str, ...] | list[str]) -> float:
    filled = [cell.strip() for cell in cells if cell.strip() not in MISSING_MARKERS]
    return sum(map(is_figure, filled)) / max(len(filled), 1)


def _is_well_quoted(octets: np.ndarray, separator: str) -> bool:
    """Whether quotes come in pairs, and each stands at the edge of a cell or beside another."""
    quotes = np.flatnonzero(octets == ord('"'))
    is_edge = np.isin(np.arange(256), list(f'{separator}\n"'.encode()))
    before, after = octets[quotes[::2] - 1], octets[quotes[1::2] + 1]
    return len(quotes) % 2 == 0 and bool(is_edge[before].all() and is_edge[after].all())
