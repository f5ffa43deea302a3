"""Changing values of an ARFF file."""

import io
import re
from collections.abc import Iterator

import polars as pl

from oddrows.tables.formats.arff import Attribute, content_lines, read_attributes, value_spans
from oddrows.tables.rewriting.edits import Edits, Refused, Unfit
from oddrows.tables.rewriting.text import Splice, TextFile
from oddrows.tables.table import Table

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def splices(table: Table, edits: Edits, file: TextFile) -> list[Splice]:
    assert table.lines is not None
    header = io.StringIO(file.text[file.lines(1)[0] : file.lines(table.lines[0])[0]], newline=None)
    attributes, refused = read_attributes(content_lines(header), table.source), Refused()
    found = [Splice(*file.lines(table.lines[row])) for row in edits.removed]
    for row, texts in edits.by_row().items():
        start, end = file.lines(table.lines[row])
        line = file.text[start:end].rstrip()
        values = {}
        for name, text in texts.items():
            with refused.noting(row, name):
                if row in table.ragged:
                    raise Unfit("its line has more values than there are attributes")
                file.check_letters(text)
                at = table.origin.fields[name]
                values[at] = _declared(text, attributes[at])
        for first, last, new in _in_line(line, len(attributes), values):
            found.append(Splice(start + first, start + last, new))
    refused.raise_if_any()
    return found


def _in_line(line: str, width: int, values: dict[int, str]) -> Iterator[Splice]:
    spans, _ = value_spans(line, width)
    if not line.lstrip().startswith("{"):
        yield from (
            Splice(*spans[at], _quoted(text, line[slice(*spans[at])]))
            for at, text in values.items()
        )
        return
    indices = [int(line[start:end]) for start, end in spans[1:-1:2]]
    is_empty = not indices
    for at, text in sorted(values.items()):
        if at in indices:
            span = spans[2 + 2 * indices.index(at)]
            yield Splice(*span, _quoted(text, line[slice(*span)]))
        elif later := [place for place, index in enumerate(indices) if index > at]:
            start = spans[1 + 2 * later[0]][0]
            yield Splice(start, start, f"{at} {_quoted(text)}, ")
        else:
            end = spans[-2][1]
            yield Splice(end, end, f"{'' if is_empty else ', '}{at} {_quoted(text)}")
            is_empty = False


def _declared(text: str, attribute: Attribute) -> str:
    """Weka refuses a whole file for one value that breaks its attribute's declaration."""
    if not text:
        return text
    if attribute.is_numeric and not _NUMBER.fullmatch(text):
        raise Unfit("the attribute is declared to be numeric")
    if (labels := attribute.labels) is not None and text not in labels:
        raise Unfit("the attribute does not declare that value")
    if form := attribute.date_format:
        for iso in ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d"):
            if (time := pl.Series([text]).str.to_datetime(iso, strict=False)).is_not_null().all():
                return time.dt.to_string(form).item()
    return text


def _quoted(text: str, old: str = "") -> str:
    if not text:
        return "?"
    quote = old[:1] if old[:1] in ("'", '"') else ""
    if not quote and text != "?" and not re.search(r"""[\s,'"%{}\\]""", text):
        return text
    quote = quote or "'"
    return quote + text.translate(str.maketrans(_ESCAPES | {quote: f"\\{quote}"})) + quote
