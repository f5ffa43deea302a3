"""Where some rows and cells stand in a sheet's XML, and what else in it points at cells."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from xml.parsers import expat

from oddrows.tables.formats.sheet_survey import column_number

_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*+>""")
_ENOUGH_CELLS = 200  # To tell the type and style that a column usually has.
# All else that a sheet may hold is tied to the places of its cells.
_UNTIED = {
    *("worksheet", "sheetPr", "tabColor", "outlinePr", "pageSetUpPr", "dimension", "sheetViews"),
    *("sheetView", "pane", "selection", "sheetFormatPr", "cols", "col", "sheetData", "t", "r"),
    *("rPr", "rPh", "b", "i", "u", "sz", "color", "rFont", "family", "scheme", "charset"),
    *("phoneticPr", "autoFilter", "printOptions", "pageMargins", "pageSetup", "headerFooter"),
    *("oddHeader", "oddFooter", "sheetProtection"),
}


@dataclass
class Element:
    name: str
    """With its prefix."""
    attributes: dict[str, str]
    start: int
    end: int = 0
    inside: int = 0
    """Where its start tag ends."""
    formula: dict[str, str] | None = None
    cells: dict[int, "Element"] = field(default_factory=dict)
    """Of a row, by column from 1."""


class SheetMap:
    def __init__(
        self, xml: bytes, rows: Collection[int], columns: Collection[int], first_row: int
    ) -> None:
        """Rows and columns count from 1. The data starts on ``first_row``."""
        self.rows: dict[int, Element] = {}
        self.usual: dict[int, Counter[tuple[str, str]]] = defaultdict(Counter)
        """Per column, the types and styles of its first filled cells."""
        self.merged: list[tuple[range, range]] = []
        self.array_formulas: list[tuple[range, range]] = []
        self.is_tied = False
        """Whether anything would point at the wrong cell if rows moved."""
        self._xml, self._wanted, self._first_row = xml, rows, first_row
        self._unsure = set(columns)
        self._row = self._column = 0
        self._cell: dict[str, str] = {}
        self._open: list[Element] = []
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.Parse(xml, True)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        if tag == "c":
            if self._open or self._unsure:
                self._cell, letters = attributes, attributes.get("r", "").rstrip("0123456789")
                self._column = column_number(letters) or self._column + 1
            if self._open:
                self._open[0].cells[self._column] = self._opened(name, attributes)
        elif tag in ("v", "is"):
            if self._column in self._unsure and self._row >= self._first_row:
                usual = self.usual[self._column]
                usual[self._cell.get("t", "n"), self._cell.get("s", "")] += 1
                if usual.total() >= _ENOUGH_CELLS:
                    self._unsure.remove(self._column)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
            if self._row in self._wanted:
                self.rows[self._row] = self._opened(name, attributes)
        elif tag not in _UNTIED:
            self.is_tied = True
            if tag == "f" and self._open:
                self._open[-1].formula = attributes
            if tag == "mergeCell":
                self.merged.append(_area(attributes["ref"]))
            elif tag == "f" and attributes.get("t") in ("array", "dataTable"):
                self.array_formulas.append(_area(attributes["ref"]))

    def _opened(self, name: str, attributes: dict[str, str]) -> Element:
        start = self._parser.CurrentByteIndex
        self._open.append(Element(name, attributes, start, inside=self._tag_end(start)))
        self._parser.EndElementHandler = self._end
        return self._open[-1]

    def _end(self, name: str) -> None:
        if name == (element := self._open[-1]).name:
            is_empty = self._xml[element.inside - 2 : element.inside] == b"/>"
            element.end = (
                element.inside if is_empty else self._tag_end(self._parser.CurrentByteIndex)
            )
            self._open.pop()
            if not self._open:
                self._parser.EndElementHandler = None

    def _tag_end(self, start: int) -> int:
        return _TAG.match(self._xml, start).end()  # type: ignore[union-attr]


def _area(reference: str) -> tuple[range, range]:
    """The rows and columns of a range such as B2:C9."""
    corners = re.findall(r"([A-Za-z]+)\$?(\d+)", reference)
    (left, top), (right, bottom) = corners[0], corners[-1]
    return range(int(top), int(bottom) + 1), range(column_number(left), column_number(right) + 1)
