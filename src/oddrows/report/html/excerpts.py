"""The few rows that a report shows, with their cells as written.

Of a column of ids or free text only the suspect cells are shown, and of an ignored one none.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddrows.findings.outcome import Outcome
from oddrows.profile.display import format_value
from oddrows.report.wording import Piece, compared, cut, short_names

_MOST_COLUMNS = 24
_LONGEST_OTHER_CELL = 28
_LONGEST_LINE = 36
_HIDDEN = "(not shown)"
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

    @property
    def columns_off_paper(self) -> int:
        return self.columns_not_shown + sum("extra" in each.style for each in self.headings)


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
        key_columns: Sequence[str],
        odd_cells: Mapping[int, Mapping[str, str]],
        beside: int = 0,
    ) -> Excerpt:
        """``key_columns`` come first. ``odd_cells`` has the columns to mark in each row, each with
        what it may be a slip for. ``beside`` is the width of anything else on the lines."""
        table, columns = self.outcome.table, [*key_columns, *self._typed]
        columns = list(dict.fromkeys(columns))
        shown = columns[:_MOST_COLUMNS]
        texts = {name: self._cells(name, rows) for name in shown}
        for name in set(shown) - {*self._typed, self.outcome.encoded.schema.id_column}:
            is_odd = (name in odd_cells.get(row, ()) for row in rows)
            texts[name] = [
                t if odd else _HIDDEN for t, odd in zip(texts[name], is_odd, strict=True)
            ]
        ids = self.outcome.ids(rows)
        if table.files is not None:
            ids = [{"file": table.files[row], **own} for row, own in zip(rows, ids, strict=True)]

        def cell(index: int, at: str) -> Cell:
            text, is_odd = texts[at][index], at in odd_cells.get(rows[index], ())
            if is_odd or at in key_columns:
                return Cell(compared(text, odd_cells[rows[index]][at] if is_odd else ""), is_odd)
            return Cell((Piece(cut(text, _LONGEST_OTHER_CELL)),), False)

        lines = tuple(
            Line(
                int(self.outcome.judged.placed(np.array(row))) + self.first_row,
                None if table.lines is None else int(table.lines[row]),
                cut(", ".join(ids[index].values()), 2 * _LONGEST_OTHER_CELL) if ids[0] else None,
                tuple(cell(index, at) for at in shown),
            )
            for index, row in enumerate(rows)
        )
        id_width = max(len(line.id or "") for line in lines)
        numbers = {
            each.name for each in self.outcome.encoded.schema.columns if each.kind == "number"
        }
        headings = _headings(
            numbers, texts, key_columns, self.characters_in_print - id_width - beside
        )
        headings = tuple(each._replace(name=self.names[each.name]) for each in headings)
        return Excerpt(headings, lines, ", ".join(ids[0]) or None, len(columns) - len(shown))

    @cached_property
    def names(self) -> dict[str, str]:
        return short_names([*self.outcome.table.columns, *self._typed])

    @cached_property
    def _typed(self) -> dict[str, int]:
        return {column.name: at for at, column in enumerate(self.outcome.encoded.schema.columns)}

    def _cells(self, name: str, rows: Sequence[int]) -> list[str]:
        """As written, but for the endless decimals of computed numbers."""
        if name not in self.outcome.table.cells:
            return [""] * len(rows)
        texts = self._texts(name, rows)
        if (position := self._typed.get(name)) is None:
            return texts
        column = self.outcome.encoded.schema.columns[position]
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
    numbers: set[str], texts: Mapping[str, list[str]], key_columns: Sequence[str], room: int
) -> tuple[Heading, ...]:
    headings: list[Heading] = []
    used = 0
    for at, cells in texts.items():
        longest, is_key = max(map(len, cells)), at in key_columns
        used += (
            min(
                max(longest, len(at)),
                _LONGEST_LINE if is_key else _LONGEST_OTHER_CELL,
            )
            + 3
        )
        styles = {
            "key": is_key,
            "number": at in numbers,
            "long": is_key and longest > _LONGEST_LINE,
            "extra": used > room and not (is_key and len(headings) < 3),
        }
        headings.append(Heading(at, " ".join(filter(styles.get, styles))))
    return tuple(headings)
