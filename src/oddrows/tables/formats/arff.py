"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import polars as pl

from oddrows.errors import InputError
from oddrows.tables.building import check_ragged, distinct_names, table_of
from oddrows.tables.cells import as_text
from oddrows.tables.converting import Converted
from oddrows.tables.formats.chunks import Text
from oddrows.tables.limits import check_shape
from oddrows.tables.table import Origin, Table

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = rf"{_QUOTED}|[^\s,{{}}%]+"
_ATTRIBUTE = re.compile(rf"@attribute\s+({_VALUE})\s*(\S.*)", re.IGNORECASE)
_TOKEN = re.compile(rf"{_VALUE}|[{{}}]|%.*")
_BETWEEN_COMMAS = re.compile(rf"(?:^|,)\s*+((?:{_QUOTED})|[^,]*?)(?=\s*(?:,|$))")
_NOT_PLAIN = re.compile(r"""['"%{\s]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# The letters of Java's SimpleDateFormat, longest first.
_DATE_CODES = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%-m",
    "dd": "%d",
    "d": "%-d",
    "HH": "%H",
    "H": "%-H",
    "hh": "%I",
    "h": "%-I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%3f",
    "a": "%p",
    "EEEE": "%A",
    "EEE": "%a",
    "DDD": "%j",
    "%": "%%",
}
_BATCH_CELLS = 1_000_000

_Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    """As declared, such as ``numeric`` or ``{yes, no}``."""

    @property
    def labels(self) -> list[str] | None:
        """The values of a nominal attribute."""
        if not self.kind.startswith("{"):
            return None
        inside = re.match(rf"\{{((?:{_QUOTED}|[^}}])*+)", self.kind)[1]  # type: ignore[index]
        pattern = _BETWEEN_COMMAS if "," in inside else re.compile(f"({_VALUE})")
        return [unquoted(label) or "?" for label in pattern.findall(inside)]

    @property
    def is_numeric(self) -> bool:
        return self.kind.lower().startswith(("numeric", "real", "integer"))

    @property
    def omitted(self) -> str | None:
        """What a sparse row means by leaving this cell out."""
        return "0" if self.is_numeric else next(iter(self.labels or []), None)

    @property
    def date_format(self) -> str | None:
        """A declared format of dates, for ``strptime``; None if it has letters unknown here."""
        if not (match := re.match(rf"date\s+({_VALUE})", self.kind, re.IGNORECASE)):
            return None
        pieces = re.findall(r"'[^']*'|y+|M+|d+|H+|h+|m+|s+|S+|E+|D+|.", unquoted(match[1]) or "")
        if any(piece.isalpha() and piece not in _DATE_CODES for piece in pieces):
            return None
        return "".join(_DATE_CODES.get(piece, piece.strip("'")) for piece in pieces)


def read_arff(text: Text) -> Iterator[Table]:
    lines = content_lines(iter(text.next_line, ""))
    attributes = read_attributes(lines, text.source)
    check_shape(text.source, 1, len(attributes))
    names, notes = distinct_names(attribute.name for attribute in attributes)
    nominal = frozenset(name for name, each in zip(names, attributes, strict=True) if each.labels)
    origin = Origin(format="arff", fields={name: at for at, name in enumerate(names)})
    parser = _Parser(text, [attribute.omitted for attribute in attributes])
    while batch := list(islice(lines, _BATCH_CELLS // len(names))):
        rows = [parser.row(number, line) for number, line in batch]
        ragged = {
            at: tuple(cell or "" for cell in row[len(names) :])
            for at, row in enumerate(rows)
            if len(row) > len(names)
        }
        columns = map(_column, attributes, zip(*rows, strict=False))
        yield table_of(
            dict(zip(names, columns, strict=True)),
            text.source,
            np.array([number for number, _ in batch]),
            notes=notes + ("Left out the weights of the rows.",) * parser.has_weights,
            declared_categories=nominal,
            ragged=ragged,
            origin=origin,
        )
        text.report(batch[-1][0])


def content_lines(lines: Iterator[str]) -> _Lines:
    numbered = enumerate(map(str.strip, lines), 1)
    return ((number, line) for number, line in numbered if line and line[0] != "%")


def read_attributes(lines: _Lines, source: str) -> list[Attribute]:
    attributes: list[Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if match := _ATTRIBUTE.match(line):
            if match[2].lower().startswith("relational"):
                raise InputError(f"{source}, line {number}: relational attributes are not a table")
            attributes.append(Attribute(unquoted(match[1]) or "", match[2]))
    raise InputError(f"{source} lacks the @attribute lines or the @data line of an ARFF file")


def unquoted(token: str) -> str | None:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", lambda mark: _ESCAPES.get(mark[1], mark[1]), token[1:-1]) or None
    return None if token in ("?", "") else token


def value_spans(line: str, width: int) -> tuple[list[tuple[int, int]], bool]:
    """Where a line's values stand, and whether a weight follows. Sparse lines keep their braces.

    Weka parts values by commas or spaces. Where that gives another count than ``width``, only
    commas do, as in files with an empty cell or with unquoted spaces.
    """
    tokens = [token for token in _TOKEN.finditer(line) if token[0][0] != "%"]
    has_weight = len(tokens) > 3 and (tokens[-3][0], tokens[-1][0]) == ("{", "}")
    tokens = tokens[:-3] if has_weight else tokens
    if tokens and len(tokens) != width and tokens[0][0] != "{" and "," in line:
        end = len(line.rstrip()) if line.rstrip().endswith(",") else tokens[-1].end()
        cells = list(_BETWEEN_COMMAS.finditer(line[:end]))
        if len(cells) >= width:
            return [cell.span(1) for cell in cells], has_weight
    return [token.span() for token in tokens], has_weight


@dataclass
class _Parser:
    text: Text
    omitted: list[str | None]
    has_weights: bool = False
    ragged_lines: list[int] = field(default_factory=list)

    def row(self, number: int, line: str) -> list[str | None]:
        width = len(self.omitted)
        if not _NOT_PLAIN.search(line) and len(plain := line.split(",")) == width:
            return list(map(unquoted, plain)) if "?" in line or "" in plain else plain  # type: ignore[return-value]
        spans, has_weight = value_spans(line, width)
        self.has_weights |= has_weight
        tokens = [line[start:end] for start, end in spans]
        place, cause = f"{self.text.source}, line", f"expected {width} values, properly quoted"
        if line[0] == "{":
            row = self._sparse(tokens)
        else:
            row = list(map(unquoted, tokens))
            row = row if any(row[width:]) else row[:width]
        if len(row) < width:
            raise InputError(f"{place} {number}: {cause}")
        if len(row) > width:
            self.ragged_lines.append(number)
            count, first = len(self.ragged_lines), self.ragged_lines[0]
            check_ragged(count, self.text.line_count, f"{place} {first}", cause)
        return row

    def _sparse(self, tokens: list[str]) -> list[str | None]:
        """The whole row; none if the line is broken."""
        row = list(self.omitted)
        if tokens[-1] != "}" or len(tokens) % 2:
            return []
        for index, value in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
            if not (index.isdecimal() and len(index) < 9 and int(index) < len(row)):
                return []
            row[int(index)] = unquoted(value)
        return row


def _column(attribute: Attribute, values: tuple[str | None, ...]) -> Converted:
    """Cells that break their attribute's declaration stay as written, to be found."""
    texts = pl.Series(values, dtype=pl.String)
    if attribute.is_numeric:
        return Converted(texts, texts.cast(pl.Float64, strict=False).is_not_null().to_numpy())
    if (form := attribute.date_format) and "%-d" in form.replace("%d", "%-d"):
        try:
            times = texts.str.to_datetime(form, strict=False)
        except pl.exceptions.PolarsError:  # Such as hours without minutes.
            return Converted(texts)
        return Converted(as_text(times).zip_with(times.is_not_null(), texts))
    return Converted(texts)
