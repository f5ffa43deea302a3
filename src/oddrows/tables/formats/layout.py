"""Finding the header among the first rows of a file or sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest

from oddrows.tables.building import header_name
from oddrows.tables.cells import MISSING_MARKERS

HEAD_ROWS = 100
"""How many rows, not counting blank ones, are looked at."""

_FIGURE = re.compile(r"[-+(\u2212]?[$€£¥]? ?[.,]?\d[\d.,:/ '%T+eE)-]*")
_MOST_COLUMNS = 200


@dataclass(frozen=True)
class Layout:
    """Where a table begins."""

    names: list[str]
    """As written; all "" if there is no header."""
    first_row: int
    """The position of the first row after the header."""
    notes: tuple[str, ...]


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number or a date, rather than a name."""
    return _FIGURE.fullmatch(cell) is not None


def find_layout(rows: Sequence[Sequence[str]], lines: Sequence[int]) -> Layout:
    """Find the header among ``rows``, which are not blank and start on ``lines``."""
    cells = [[cell.strip() for cell in row[:_MOST_COLUMNS]] for row in rows]
    at = _first_full_row(cells)
    for upper in range(max(at - 1, 0), min(at + 1, len(cells) - 2)):
        if names := _names_of_two_rows(rows, cells, lines, upper):
            note = f"Took lines {lines[upper]} and {lines[upper + 1]} together as the header."
            # pandas puts the name of the index on a third row.
            third = [header_name(cell) for cell in rows[upper + 2]]
            if list(map(bool, third)) == [not name for name in names]:
                return Layout(list(map(max, names, third)), upper + 3, (note,))
            return Layout(names, upper + 2, (note,))
    while at + 1 < len(cells) and _is_above_header(cells, lines, at):
        at += 1
    if _Row(cells, at).is_data():
        if at == 0 or lines[at] > lines[at - 1] + 1:
            note = f"Found no header: line {lines[at]} looks like data, and was read as a row."
            return Layout([""] * _width(rows[at:]), at, (note,))
        at -= 1
    notes = [f"Took line {lines[at]} as the header, and skipped what is above it."] if at else []
    names = [header_name(cell) for cell in rows[at]]
    if at + 1 < len(cells) and _Row(cells, at + 1).is_units():
        notes.append(f"Skipped line {lines[at + 1]}, which looks like a row of units.")
        at += 1
    return Layout(names, at + 1, tuple(notes))


def _width(rows: Sequence[Sequence[str]]) -> int:
    """That of the longest row, unless that one alone is longer than all the others."""
    widths = sorted(map(len, rows))
    return widths[-2] if len(widths) > 10 and widths[0] == widths[-2] else widths[-1]


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _first_full_row(cells: list[list[str]]) -> int:
    usual = sorted(map(_filled, cells))[(len(cells) - 1) * 3 // 4]
    for at, row in enumerate(cells):
        # A header may lack the name of its first column, as a data frame's index does.
        names = _filled(row) + (not row[0] and _filled(row) == usual - 1)
        if 2 * names > usual and not row[0].startswith("```"):
            return at
    return 0


def _names_of_two_rows(
    rows: Sequence[Sequence[str]], cells: list[list[str]], lines: Sequence[int], at: int
) -> list[str] | None:
    """Names from groups above and their members below, where neither row names every column.

    Survey tools write a question above its choices, and pandas a column above its statistics.
    """
    pairs = [
        (header_name(above), header_name(below))
        for above, below in zip_longest(rows[at], rows[at + 1], fillvalue="")
    ]
    groups = [above for above, _ in pairs]
    for position, (above, below) in enumerate(pairs[1:], 1):
        if not above and below and pairs[position - 1][1]:
            groups[position] = groups[position - 1]
    sizes = Counter(filter(None, groups))
    # "Response" under a single question adds nothing.
    names = [
        group if sizes[group] == 1 else f"{group} {below}".strip()
        for group, (_, below) in zip(groups, pairs, strict=True)
    ]
    lower = [below for above, below in pairs if above or below]
    filled = [name for name in names if name]
    is_header = (
        2 <= len(sizes) < sizes.total()
        and lines[at + 1] == lines[at] + 1
        and not (all(lower) and len(set(lower)) == len(lower))
        and len(set(filled)) == len(filled)
        and _Row(cells, at + 1).is_subheader()
    )
    return names if is_header else None


def _is_above_header(cells: list[list[str]], lines: Sequence[int], at: int) -> bool:
    """Whether a row is the export's details or names for groups, and a better header follows."""
    for later in range(at + 1, min(at + 12, len(cells))):
        candidate = _Row(cells, later)
        if candidate.is_names():
            # Among nothing but words, the evidence for a second header is weaker.
            more = len(set(cells[later]) - {""}) - len(set(cells[at]) - {""})
            if more >= (1 if candidate.over_figures else 2) and not candidate.is_units(
                strictly=True
            ):
                return True
            # A title can be as wide as a narrow table; a blank line sets it apart.
            if _filled(cells[at]) <= 2 and lines[later] > lines[later - 1] + 1:
                return not candidate.is_units(strictly=True)
        if _filled(cells[later]) > 2:
            break
    return False


@dataclass(frozen=True)
class _Row:
    """One row, compared with the rows below it."""

    cells: list[list[str]]
    at: int

    @cached_property
    def _below(self) -> list[tuple[str, Counter[str]]]:
        """Each filled cell, with the values that its column has further down."""
        columns = zip_longest(*self.cells[self.at : self.at + 40], fillvalue="")
        return [
            (column[0], Counter(cell for cell in column[1:] if cell not in MISSING_MARKERS))
            for column in columns
            if column[0] not in MISSING_MARKERS
        ]

    @cached_property
    def over_figures(self) -> list[str]:
        return [
            cell
            for cell, below in self._below
            if sum(count for text, count in below.items() if is_figure(text)) > 0.8 * below.total()
        ]

    def _may_name(self) -> bool:
        """Words only, and not a line with more cells than the lines around it."""
        above, row = self.cells[self.at - 1], self.cells[self.at]
        longest_below = max(map(len, self.cells[self.at + 1 : self.at + 6]), default=0)
        return not (any(map(is_figure, row)) or len(above) == longest_below < _filled(row))

    def is_names(self) -> bool:
        if not self._may_name():
            return False
        if any(below[cell] for cell, below in self._below):
            return False
        repeating = sum(3 * len(below) < below.total() for _, below in self._below)
        return bool(self.over_figures) or repeating >= 2

    def is_subheader(self) -> bool:
        """Words only, which in two columns or more are unlike the cells below them."""
        if not self._may_name():
            return False
        unlike = sum(
            not below[cell] and 3 * len(below) < below.total() for cell, below in self._below
        )
        return max(unlike, len(self.over_figures)) >= 2

    def is_units(self, strictly: bool = False) -> bool:
        """Short words above the figures. One could be a dirty cell, which has to stay."""
        if not "".join(self.cells[self.at]).strip("-=\u2013\u2014"):
            return True  # An underline, or "no unit" throughout.
        if not self.is_names() or any(len(cell) > 16 for cell, _ in self._below):
            return False
        is_bracketed = all(cell[0] + cell[-1] in ("()", "[]") for cell, _ in self._below)
        units = [cell for cell in self.over_figures if not cell[0].isdigit()]
        if strictly:
            return is_bracketed or _filled(self.cells[self.at]) < _filled(self.cells[self.at - 1])
        return (
            is_bracketed
            or len(units) >= 2
            or len(units) == len(self._below) < len(self.cells[self.at])
        )

    def is_data(self) -> bool:
        row, later = self.cells[self.at], self.cells[self.at + 1 :]
        if not any(map(is_figure, row)):
            if len(set(row)) == len(row) and max(map(len, row)) <= 2:
                return False  # Columns a, b and c may well hold the letters a, b and c.
            recurs = [below[cell] > 0 for cell, below in self._below]
            return len(recurs) > 2 and sum(recurs) > 0.7 * len(recurs) and row not in later
        figures = self.over_figures
        if not figures or not all(map(is_figure, figures)) or _is_series(figures):
            return False
        words = [(cell, below) for cell, below in self._below if not is_figure(cell)]
        return (
            not words
            or any(below[cell] for cell, below in words)
            or any(
                not figure.isdigit() and not re.fullmatch(r"[\d/:-]+", figure) for figure in figures
            )
        )


def _is_series(figures: list[str]) -> bool:
    """Whether figures run like names: 0, 1, 2, or years, months or wavelengths."""
    if len(figures) == 1:
        return figures == ["0"]
    if all(figure.isdigit() and len(figure) < 10 for figure in figures):
        steps = {int(after) - int(before) for before, after in pairwise(figures)}
        if len(steps) == 1 and steps != {0} and (len(figures) > 2 or steps == {1}):
            return True
    keys = [(len(figure), figure) for figure in figures]
    return len(keys) >= 5 and all(before < after for before, after in pairwise(keys))
