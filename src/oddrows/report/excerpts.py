"""The few rows that a report shows, with their cells as written.

Only analysed columns and the id are ever read, so a column that was left out cannot leak.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from oddrows.findings.outcome import Outcome
from oddrows.profile.display import format_value
from oddrows.profile.schema import Column
from oddrows.report.wording import Piece, compared, cut
from oddrows.tables.wording import counted

_MOST_COLUMNS = 24
_LONGEST_OTHER_CELL = 28
_LONGEST_LINE = 36
_ENDLESS = re.compile(r"-?\d+\.\d{10,}(e.*)?")


class Cell(NamedTuple):
    pieces: tuple[Piece, ...]
    is_odd: bool


class Heading(NamedTuple):
    name: str
    style: str
    """Any of: ``key``, what the excerpt is about; ``number``; ``long``, to be wrapped; ``extra``,
    left out on paper, which cannot scroll."""


class Line(NamedTuple):
    number: int
    file_line: int | None
    id: str | None
    cells: tuple[Cell, ...]


@dataclass(frozen=True)
class Excerpt:
    headings: tuple[Heading, ...]
    lines: tuple[Line, ...]
    id_name: str | None
    columns_not_shown: int


@dataclass(frozen=True, eq=False)
class Excerpter:
    outcome: Outcome
    first_row: int
    all_rows: Sequence[int]
    """Those of every excerpt to come, since reading a column costs the same for one row or many."""
    characters_in_print: int = 60
    """How wide a table may be on paper; by default, one beside a picture."""
    _read: dict[str, dict[int, str]] = field(default_factory=dict)

    def excerpt(
        self,
        rows: Sequence[int],
        key_columns: Sequence[int],
        odd_cells: Mapping[int, Collection[int]],
        usual: Mapping[int, str] | None = None,
    ) -> Excerpt:
        """``key_columns`` come first. ``odd_cells`` has the columns to mark in each row, and
        ``usual`` what they would normally hold."""
        columns, table = self.outcome.encoded.schema.columns, self.outcome.table
        shown = list(dict.fromkeys([*key_columns, *range(len(columns))]))[:_MOST_COLUMNS]
        texts = {at: self._cells(at, rows) for at in shown}
        ids = self._texts(self.id_name, rows) if self.id_name is not None else None

        def cell(index: int, at: int) -> Cell:
            text, is_odd = texts[at][index], at in odd_cells.get(rows[index], ())
            if is_odd or at in key_columns:
                return Cell(compared(text, (usual or {}).get(at, "") * is_odd), is_odd)
            return Cell((Piece(cut(text, _LONGEST_OTHER_CELL)),), False)

        lines = tuple(
            Line(
                row + self.first_row,
                None if table.lines is None else int(table.lines[row]),
                None if ids is None else cut(ids[index], 2 * _LONGEST_OTHER_CELL),
                tuple(cell(index, at) for at in shown),
            )
            for index, row in enumerate(rows)
        )
        id_width = max(len(line.id or "") for line in lines)
        headings = _headings(columns, texts, key_columns, self.characters_in_print - id_width)
        return Excerpt(headings, lines, self.id_name, len(columns) - len(shown))

    @property
    def id_name(self) -> str | None:
        name = self.outcome.encoded.schema.id_column
        return name if name is not None and name in self.outcome.table.cells else None

    def _cells(self, position: int, rows: Sequence[int]) -> list[str]:
        """As written, but for the endless decimals of computed numbers."""
        column = self.outcome.encoded.schema.columns[position]
        texts = self._texts(column.name, rows)
        if column.kind != "number":
            return texts
        numbers = self.outcome.encoded.values[position][rows].tolist()
        return [
            (_ENDLESS.fullmatch(text) and format_value(column, number)) or text
            for text, number in zip(texts, numbers, strict=True)
        ]

    def _texts(self, name: str, rows: Sequence[int]) -> list[str]:
        if name not in self._read:
            cells = self.outcome.table.text(name, self.all_rows)
            self._read[name] = dict(zip(self.all_rows, cells, strict=True))
        return [self._read[name][row] for row in rows]


def _headings(
    columns: Sequence[Column], texts: Mapping[int, list[str]], key_columns: Sequence[int], room: int
) -> tuple[Heading, ...]:
    headings: list[Heading] = []
    used = 0
    for at, cells in texts.items():
        longest, is_key = max(map(len, cells)), at in key_columns
        used += (
            min(
                max(longest, len(columns[at].name)),
                _LONGEST_LINE if is_key else _LONGEST_OTHER_CELL,
            )
            + 3
        )
        styles = {
            "key": is_key,
            "number": columns[at].kind == "number",
            "long": is_key and longest > _LONGEST_LINE,
            "extra": used > room and not (is_key and len(headings) < 3),
        }
        headings.append(Heading(columns[at].name, " ".join(filter(styles.get, styles))))
    return tuple(headings)


def counted_rows(outcome: Outcome, count: int) -> str:
    return counted(count, "row" if outcome.fitted else "new row")
