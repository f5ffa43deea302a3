"""Changing cells of an xlsx workbook.

A library that loads and saves a workbook drops what it does not model: openpyxl loses shapes,
parts of charts, and every formula's saved result. So only the XML of the changed cells is
replaced, and every other part of the archive is copied.
"""

import datetime
import re
import zipfile
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from typing import IO
from xml.sax.saxutils import quoteattr

import polars as pl

from oddrows.errors import InputError
from oddrows.tables.formats.sheet_survey import Archive, column_letters
from oddrows.tables.rewriting.edits import Edits, Refused, Unfit
from oddrows.tables.rewriting.sheet_map import Element, SheetMap
from oddrows.tables.sheet_cells import MOST_CHARACTERS, escaped
from oddrows.tables.table import Table

_BOOK, _CHAIN = "xl/workbook.xml", "xl/calcChain.xml"
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]?\d{1,2})?", re.ASCII)
_DURATION = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)", re.ASCII)
_FORMULA = re.compile(rb"<(?:\w+:)?(?:f|formula\d?|hyperlink|worksheetSource)[\s>/]")
_NAME = re.compile(rb"""<(?:\w+:)?definedName\s(?![^>]*["']_xlnm\.)""")
_ROW_NUMBER = re.compile(rb"""(<(?:\w+:)?(?:row|c)\b[^<>]*?\sr=["'][A-Za-z]*)(\d+)""")

_Splice = tuple[int, int, str]


def rewrite_workbook(table: Table, edits: Edits, data: bytes, new: IO[bytes]) -> tuple[str, ...]:
    if not data.startswith(b"PK"):
        raise InputError(f"cannot change {table.source}, which is the old xls; save it as xlsx")
    archive = Archive(data, table.source)
    parts = {name: archive.zip.read(name) for name in archive.zip.namelist()}
    if any(name.startswith("_xmlsignatures") for name in parts):
        raise InputError(f"cannot change {table.source}: that would break its digital signature")
    own, notes = archive.parts[table.origin.sheet], []
    has_formulas = any(_FORMULA.search(xml) for name, xml in parts.items() if name.endswith(".xml"))
    sheet = _Sheet(table, edits, parts[own], parts[_BOOK])
    moves_rows = not (has_formulas or sheet.map.is_tied or _NAME.search(parts[_BOOK]))
    parts[own] = sheet.changed(moves_rows)
    if edits.removed and not moves_rows:
        notes.append(
            "The removed rows were emptied and hidden, so that what refers to cells stays right."
        )
        _drop_calculation_chain(parts)
    if has_formulas and (edits.changes or edits.removed):
        parts[_BOOK] = _recalculating(parts[_BOOK])
        notes.append("Formulas show their old results until a spreadsheet opens the workbook.")
    with zipfile.ZipFile(new, "w") as copy:
        for about in archive.zip.infolist():
            if about.filename in parts:
                copy.writestr(about, parts[about.filename], compresslevel=3)
    return tuple(notes)


class _Sheet:
    def __init__(self, table: Table, edits: Edits, xml: bytes, book: bytes) -> None:
        assert table.lines is not None
        self.table, self.edits, self.xml, self.lines = table, edits, xml, table.lines.tolist()
        rows = {self.lines[row] for row in (*edits.removed, *edits.by_row())}
        columns = [table.origin.fields[name] + 1 for name in edits.by_column()]
        self.map = SheetMap(xml, rows, columns, self.lines[0])
        is_1904 = re.search(rb"""date1904=["'](?:1|true)""", book)
        self.epoch = datetime.datetime(1904, 1, 1) if is_1904 else datetime.datetime(1899, 12, 30)

    def changed(self, moves_rows: bool) -> bytes:
        splices, refused = list[_Splice](), Refused()
        for (row, name), text in self.edits.changes.items():
            with refused.noting(row, name):
                splices.append(self._changed_cell(self.lines[row], name, text))
        for row in self.edits.removed:
            with refused.noting(row):
                element = self.map.rows[self.lines[row]]
                splices.append(
                    (element.start, element.end, "" if moves_rows else self._emptied(row))
                )
        refused.raise_if_any()
        xml = b"".join(self._spliced(splices))
        if not (moves_rows and (gone := [self.lines[row] for row in self.edits.removed])):
            return xml
        return _ROW_NUMBER.sub(
            lambda found: b"%s%d" % (found[1], int(found[2]) - bisect_left(gone, int(found[2]))),
            xml,
        )

    def _spliced(self, splices: list[_Splice]) -> Iterator[bytes]:
        def in_order(splice: _Splice) -> tuple[int, int, int, str]:
            # New cells at one place go by their references, which sort by length and letters.
            reference = re.search(r' r="(\w+)"|$', splice[2])[1] or ""  # type: ignore[index]
            return splice[0], splice[1], len(reference), reference

        position = 0
        for start, end, text in sorted(splices, key=in_order):
            yield self.xml[position:start] + text.encode()
            position = end
        yield self.xml[position:]

    def _changed_cell(self, line: int, name: str, text: str) -> _Splice:
        row, column = self.map.rows[line], self.table.origin.fields[name] + 1
        old = row.cells.get(column)
        is_computed = any(line in rows and column in at for rows, at in self.map.array_formulas)
        if is_computed or (old and old.formula is not None):
            raise Unfit("the cell holds a formula")
        for rows, columns in self.map.merged:
            if line in rows and column in columns and (len(rows) > 1 or column != columns[0]):
                raise Unfit("the cell is merged with others")
        if len(text) > MOST_CHARACTERS:
            raise Unfit(f"a cell holds at most {MOST_CHARACTERS:,} characters")
        own = old.attributes if old else {}
        usual = self.map.usual[column].most_common(1)
        kind, usual_style = usual[0][0] if usual else ("s", "")
        prefix, style = row.name.removesuffix("row"), own.get("s", "" if old else usual_style)
        attributes = {"r": f"{column_letters(column)}{line}"}
        if (value := self._value(name, text, kind)) is not None:
            # What was text or empty has no format that shows a date as one.
            was_number = old and own.get("t", "n") == "n" and old.end > old.inside
            style = usual_style if not was_number and value != text else style
            attributes |= {"t": "b"} if kind == "b" else {}
            content = f"<{prefix}v>{value}</{prefix}v>"
        elif text:
            attributes["t"], inside = "inlineStr", escaped(pl.Series([text])).item()
            content = (
                f'<{prefix}is><{prefix}t xml:space="preserve">{inside}</{prefix}t></{prefix}is>'
            )
        else:
            content = ""
        cell = _element(f"{prefix}c", attributes | ({"s": style} if style else {}), content)
        if old:
            return old.start, old.end, cell
        place = max((each.end for at, each in row.cells.items() if at < column), default=row.inside)
        return place, place, cell

    def _value(self, name: str, text: str, kind: str) -> str | None:
        """What to store for a text in a column of numbers, dates or booleans, if it is one."""
        if kind == "b":
            return {"true": "1", "false": "0"}.get(text.lower())
        if kind != "n":
            return None
        if _NUMBER.fullmatch(text):
            return text
        if self._holds_numbers(name):
            return None
        if clock := _DURATION.fullmatch(text):
            return repr((int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])) / 86_400)
        with suppress(ValueError):
            time = datetime.datetime.fromisoformat(text)
            if time.tzinfo is None and time.year > max(self.epoch.year - 1, 1900):
                return repr((time - self.epoch) / datetime.timedelta(days=1)).removesuffix(".0")
        return None

    def _holds_numbers(self, name: str) -> bool:
        """As opposed to dates or durations, which a sheet stores as numbers too."""
        cells, numbers = self.table.column(name), self.table.typed_numbers.get(name)
        return cells.dtype.is_numeric() if numbers is None else 2 * numbers.sum() > cells.count()

    def _emptied(self, position: int) -> str:
        line = self.lines[position]
        row = self.map.rows[line]
        areas = [
            *self.map.array_formulas,
            *(area for area in self.map.merged if area[0][0] == line),
        ]
        if any(line in rows and len(rows) > 1 for rows, _ in areas) or any(
            cell.formula and cell.formula.get("t") == "shared" and "ref" in cell.formula
            for cell in row.cells.values()
        ):
            raise Unfit("other rows share its formula or its merged cell")
        cells = "".join(map(_blank, row.cells.values()))
        return _element(row.name, row.attributes | {"hidden": "1"}, cells)


def _blank(cell: Element) -> str:
    kept = {key: value for key, value in cell.attributes.items() if key in ("r", "s")}
    return _element(cell.name, kept, "")


def _element(name: str, attributes: dict[str, str], content: str) -> str:
    tag = " ".join([name, *(f"{key}={quoteattr(value)}" for key, value in attributes.items())])
    return f"<{tag}>{content}</{name}>" if content else f"<{tag}/>"


def _drop_calculation_chain(parts: dict[str, bytes]) -> None:
    """It lists the cells with formulas. Excel makes a new one, but calls a stale one damage."""
    if parts.pop(_CHAIN, None) is not None:
        for name in ("[Content_Types].xml", "xl/_rels/workbook.xml.rels"):
            parts[name] = re.sub(rb"<[^<>]*calcChain\.xml[^<>]*/>", b"", parts[name])


def _recalculating(book: bytes) -> bytes:
    """The workbook's settings, with the request to compute every formula on opening."""
    book = re.sub(rb"""\sfullCalcOnLoad=["'][^"']*["']""", b"", book)
    book, found = re.subn(rb"<(?:\w+:)?calcPr\b", rb'\g<0> fullCalcOnLoad="1"', book)
    if found:
        return book
    before = (
        rb"</(\w+:|)(?:sheets|functionGroups|externalReferences|definedNames)>"
        rb"|<(\w+:|)definedNames\s*/>"
    )
    *_, last = re.finditer(before, book)
    settings = b'<%scalcPr fullCalcOnLoad="1"/>' % (last[1] or last[2] or b"")
    return book[: last.end()] + settings + book[last.end() :]
