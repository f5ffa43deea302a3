"""CSV and its relatives.

The ``csv`` module defines what a file means. polars reads each chunk that is regular enough for
the two to agree, which in most files is every one.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import polars as pl

from oddrows.compute.progress import report_progress
from oddrows.errors import InputError
from oddrows.tables import limits
from oddrows.tables.building import join_batches, with_empty_as_null
from oddrows.tables.formats.chunks import STAGE, lines_of, next_chunk, next_line
from oddrows.tables.formats.grid import table_under
from oddrows.tables.formats.layout import HEAD_ROWS, find_layout, is_figure
from oddrows.tables.table import Table

_SEPARATORS = "\t;,|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\n])"?[,;]*\n', re.IGNORECASE | re.ASCII)
_LINES_TO_CLOSE_A_QUOTE = 200


@dataclass(frozen=True)
class _Record:
    cells: list[str]
    line: int
    next_line: int


@dataclass(frozen=True)
class _Dialect:
    source: str
    separator: str
    skips_spaces: bool

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.skips_spaces, strict=strict
        )

    def records(self, lines: Iterable[str], line: int) -> Iterator[_Record]:
        """Parse ``lines``, the first of which is number ``line``."""
        taken: list[str] = []

        def noted() -> Iterator[str]:
            for text in lines:
                taken.append(text)
                yield text

        try:
            for cells in self.reader(noted()):
                # A stray quote is harmless within a line, but must not swallow the lines after it.
                if len(taken) > 1 or (cells and cells[-1].endswith("\n")):
                    list(self.reader(taken, strict=True))
                yield _Record(cells, line, line + len(taken))
                line += len(taken)
                taken.clear()
        except csv.Error as error:
            place = f"{self.source}, line {line}"
            if len(taken) == 1 and "limit" in str(error):
                raise limits.cell_too_long(place) from error
            raise InputError(f"{place}: a quote is opened and never properly closed") from error


def read_delimited(text: IO[str], source: str, line_count: int) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_LENGTH))
    chunk, line = next_chunk(text, source), 1
    separators = _SEPARATORS
    if (stated := _SEPARATOR_LINE.match(chunk)) and stated[1].isascii():
        separators, chunk, line = stated[1], chunk[stated.end() :], 2
    dialect = _find_dialect(source, chunk, separators)
    head = _head(dialect, chunk, line)
    if not head:
        raise InputError(f"{source} is empty")
    limits.check_shape(source, 1, max(len(record.cells) for record in head))
    layout = find_layout([record.cells for record in head], [record.line for record in head])
    limits.check_shape(source, line_count - 1, len(layout.names))

    first = head[layout.first_row - 1].next_line if layout.first_row else line
    if not any(layout.names):
        first = head[layout.first_row].line
    skipped = sum(map(len, islice(lines_of(chunk), first - line)))
    body = _Body(text, dialect, len(layout.names), first, line_count)
    cells = join_batches(source, body.batches(chunk[skipped:]))
    return table_under(layout, cells, np.concatenate(body.lines), source)


def _head(dialect: _Dialect, chunk: str, line: int) -> list[_Record]:
    head: list[_Record] = []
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


def _find_dialect(source: str, chunk: str, separators: str) -> _Dialect:
    opening = [line for line in islice(lines_of(chunk), 3 * HEAD_ROWS) if line.strip()]
    text = "".join(opening)
    dialects = [
        _Dialect(source, separator, _has_padded_quotes(text, separator))
        for separator in separators
        if separator in text or len(separators) == 1
    ]
    if len(dialects) == 1 and (len(separators) == 1 or dialects[0].separator == ","):
        return dialects[0]
    fits = [_fit(dialect, opening) for dialect in dialects]
    return dialects[fits.index(max(fits))] if any(fits) else _Dialect(source, ",", False)


def _has_padded_quotes(text: str, separator: str) -> bool:
    """Whether cells are written as in: "a", "b"."""
    mark = re.escape(separator)
    return re.search(rf'{mark} +"[^{mark}"\n]', text) is not None


def _fit(dialect: _Dialect, lines: list[str]) -> float:
    """How much like a table the lines are in this dialect; 0 if they are a single column."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(dialect.reader(lines), HEAD_ROWS))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # Many lines of remarks may come before a short table.
    ends_regularly = len(rows) >= 3 and len(rows[-1]) == len(rows[-2]) == len(rows[-3]) > 1
    if not widths or (2 * widths.total() < len(rows) and not ends_regularly):
        return 0
    width, regular = widths.most_common(1)[0]
    first = next(row for row in rows if len(row) == width)
    has_names = not any(cell[:1].isdigit() or is_figure(cell) or '"' in cell for cell in first)
    return (regular + widths.total()) / len(rows) + has_names / 2 + (1 - 1 / width) / 2


@dataclass
class _Body:
    """The rows under the header."""

    text: IO[str]
    dialect: _Dialect
    width: int
    line: int
    line_count: int
    lines: list[np.ndarray] = field(default_factory=list)

    def batches(self, chunk: str) -> Iterator[pl.DataFrame]:
        while chunk := chunk or next_chunk(self.text, self.dialect.source):
            batch = self._read_regular(chunk)
            if batch is None and (closing := self._lines_to_close_quote(chunk)):
                batch = self._read_regular(chunk := chunk + closing)
            yield self._read_any(chunk) if batch is None else batch
            report_progress(STAGE, self.line, self.line_count)
            chunk = ""

    def _lines_to_close_quote(self, chunk: str) -> str:
        quotes, lines = chunk.count('"'), list[str]()
        while quotes % 2 and len(lines) < _LINES_TO_CLOSE_A_QUOTE:
            lines.append(next_line(self.text, self.dialect.source))
            quotes += lines[-1].count('"')
        return "".join(lines)

    @property
    def _schema(self) -> dict[str, Any]:
        return dict.fromkeys(map(str, range(self.width)), pl.String)

    def _read_regular(self, chunk: str) -> pl.DataFrame | None:
        separator, has_quotes = self.dialect.separator, '"' in chunk
        # polars takes the width from the first line, so that has to be a full one.
        data = f"{separator.join(self._schema)}\n{chunk}".encode()
        octets = np.frombuffer(data, np.uint8)
        if self.dialect.skips_spaces or (has_quotes and not _is_well_quoted(octets, separator)):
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
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            ends = batch.select(breaks.cum_sum()).to_series().to_numpy()
            if not len(ends) or batch.height + ends[-1] != line_count:
                return None
            starts[1:] += ends[:-1].astype(np.uint32)
        self.lines.append(starts)
        self.line += line_count
        return with_empty_as_null(batch) if has_quotes else batch

    def _read_any(self, chunk: str) -> pl.DataFrame:
        end = self.line + chunk.count("\n")
        rest = iter(lambda: next_line(self.text, self.dialect.source), "")
        rows, starts = [], []
        for record in self.dialect.records(chain(lines_of(chunk), rest), self.line):
            if record.cells:
                rows.append(self._fitted(record))
                starts.append(record.line)
            self.line = record.next_line
            if self.line >= end:
                break
        self.lines.append(np.array(starts, np.uint32))
        batch = pl.DataFrame(list(zip(*rows, strict=True)), self._schema, orient="col")
        return with_empty_as_null(batch)

    def _fitted(self, record: _Record) -> list[str]:
        cells = record.cells
        if any(map(str.strip, cells[self.width :])):
            raise InputError(
                f"{self.dialect.source}, line {record.line}: {len(cells):,} cells under a header "
                f"of {self.width:,}; a cell that contains {self.dialect.separator!r} needs quotes"
            )
        return cells[: self.width] + [""] * (self.width - len(cells))


def _is_well_quoted(octets: np.ndarray, separator: str) -> bool:
    """Whether quotes come in pairs, and each stands at the edge of a cell or beside another."""
    quotes = np.flatnonzero(octets == ord('"'))
    is_edge = np.isin(np.arange(256), list(f'{separator}\n"'.encode()))
    before, after = octets[quotes[::2] - 1], octets[quotes[1::2] + 1]
    return len(quotes) % 2 == 0 and bool(is_edge[before].all() and is_edge[after].all())
