"""Deciding what one column is, from its name and its cells in any order."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np
import polars as pl

from oddrows.errors import InputError
from oddrows.profile import dates, numbers
from oddrows.profile.categories import fit_categories
from oddrows.profile.kinds import KIND_OF_TYPE, STYLES
from oddrows.profile.measures import Measures, is_native_date, read_measures
from oddrows.profile.schema import Column, Style
from oddrows.profile.spelling import Spelling
from oddrows.profile.whole_numbers import epoch_style, role_of
from oddrows.tables.cells import Texts, as_text, distinct, is_text, texts_of
from oddrows.tables.wording import shortened

READABLE_SHARE = 0.9
"""Of a number or date column's cells. Down to the next share if the others hardly repeat."""
READABLE_SHARE_WITH_TYPOS = 0.75

_PAST_A_LIMIT = r"^\s*[<>≤≥]=? ?\d"  # As a laboratory reports what it cannot measure.

IDENTIFIER, FREE_TEXT, CONSTANT, EMPTY = "identifier", "free text", "constant", "empty"


@dataclass(frozen=True, eq=False)
class Guess:
    """A typed column and its values, or the reason to leave it out."""

    column: Column | None = None
    values: np.ndarray = field(default_factory=lambda: np.empty(0))
    unreadable: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    left_out: str = ""
    spelling: Spelling = field(default_factory=lambda: Spelling(""))
    is_partly_numbers: bool = False
    """It has too much other text to be read as numbers, which the user may not expect."""


def _is_whole(values: np.ndarray) -> bool:
    return not (np.floor(values) < values).any()


@dataclass(frozen=True, eq=False)
class Guesser:
    """Types one column."""

    cells: pl.Series
    keep: bool = False
    """Keep an identifier, free text or a constant."""
    style: Style = ""
    """The style to assume, where the user or the other columns have settled it."""

    def guess(self) -> Guess:
        guess = self._dates_if_any() or self._numbers_if_any()
        if guess is None:
            return self.categories()
        if guess.column and guess.column.kind != "category" and self._is_constant(guess):
            return Guess(left_out=CONSTANT)
        return guess

    def declared(self, type_name: str) -> Guess:
        """The column as the user says it is."""
        kind = KIND_OF_TYPE[type_name]
        style = cast(Style, type_name) if type_name in STYLES else self.style
        told = replace(self, keep=True, style=style)
        if kind == "category":
            return told.categories()
        guess, measures = told._dates() if kind == "date" else told._numbers()
        if len(measures.unreadable) and not measures.readable:
            example = shortened(str(self.cells[int(measures.unreadable[0])]))
            raise InputError(
                f"column {self.cells.name!r} cannot be a {kind}: "
                f"none of its cells, such as {example!r}, is one"
            )
        return guess

    def time(self) -> Guess:
        """The column that the user says is the time: a date if it can be, or else a number."""
        guess = replace(self, keep=True).guess()
        return (
            guess if guess.column and guess.column.kind != "category" else self.declared("number")
        )

    def categories(self) -> Guess:
        if not self.keep and (reason := self._why_never_repeated()):
            return Guess(left_out=reason)
        is_grouped = isinstance(self._found.of_row, np.ndarray)
        labels, codes = fit_categories(self._found if is_grouped else distinct(self.cells))
        if len(labels) == 1 and not self.keep:
            return Guess(left_out=CONSTANT if labels[0] else EMPTY)
        return Guess(Column(self.cells.name, "category", labels), codes)

    @cached_property
    def _found(self) -> Texts:
        return texts_of(self.cells)

    @property
    def _is_text(self) -> bool:
        return is_text(self.cells)

    def _is_constant(self, guess: Guess) -> bool:
        return not self.keep and bool(guess.values.min() == guess.values.max())

    def _why_never_repeated(self) -> str:
        """Text that mostly occurs once has no usual value to differ from."""
        found = self._found
        rows = found.rows(found.present)
        if 2 * len(found.texts) <= rows:
            return ""
        texts = found.texts.filter(found.present)
        different = texts.hash().n_unique()
        if not (2 * different > rows >= 20 or different == rows >= 5):
            return ""
        spaces = texts.str.count_matches(" ", literal=True).to_numpy()
        return (
            FREE_TEXT
            if np.average(spaces, weights=found.counts[found.present]) >= 1
            else IDENTIFIER
        )

    def _dates_if_any(self) -> Guess | None:
        if self._is_text:
            if not dates.looks_like_dates(self._found):
                return None
        elif not is_native_date(self.cells) and not self._has_eight_digits():
            return None
        guess, measures = self._dates()
        return guess if self._is_mostly_readable(measures) else None

    def _has_eight_digits(self) -> bool:
        """Whether numbers might be dates such as 20240131."""
        if not self.cells.dtype.is_numeric():
            return False
        middle = self.cells.cast(pl.Float64).fill_nan(None).median()
        return isinstance(middle, float) and 19e6 < middle < 21e6

    def _dates(self) -> tuple[Guess, Measures]:
        spelling = Spelling(self.style if KIND_OF_TYPE.get(self.style) == "date" else "")
        if self._is_text and not spelling.style:
            spelling = dates.find_date_order(self._found)
        column = Column(self.cells.name, "date", style=spelling.style, has_fractions=True)
        if self._is_text:
            column = replace(column, first_year=dates.find_century(self._found, column))
        return self._measured(column, spelling)

    def _numbers_if_any(self) -> Guess | None:
        if self._is_text:
            if not numbers.looks_numeric(self._found) or self._is_written_as_codes():
                return None
        elif not self.cells.dtype.is_numeric():
            return None
        guess, measures = self._numbers()
        if not self._is_mostly_readable(measures):
            is_partly = measures.readable > len(measures.unreadable) and not _is_whole(guess.values)
            return replace(self.categories(), is_partly_numbers=True) if is_partly else None
        if guess.spelling.is_open or not (
            _is_whole(guess.values[:100]) and _is_whole(guess.values)
        ):
            return guess
        return self._whole_numbers(guess)

    def _whole_numbers(self, guess: Guess) -> Guess | None:
        """The guess if these are quantities; None if they are categories."""
        different, counts = np.unique(guess.values[~np.isnan(guess.values)], return_counts=True)
        if style := epoch_style(self.cells.name, different):
            column = Column(self.cells.name, "date", style=style)
            return replace(guess, column=column, values=guess.values / dates.TICKS_PER_DAY[style])
        # Past 2**53 neighbours merge, and what is written out in full there is no measurement.
        if abs(different[len(different) // 2]) > 2**53 and not self.cells.dtype.is_float():
            return None if not self._is_text or self._share(r"^\d+$") > 0.5 else guess
        role = role_of(self.cells.name, different, counts)
        if role == "identifier":
            return guess if self.keep else Guess(left_out=IDENTIFIER)
        return None if role == "code" else guess

    def _is_written_as_codes(self) -> bool:
        """Nobody pads a quantity to 01234, or writes +4412345678 for one."""
        padded = self._share(r"^(?:0\d+|\+\d[\d ]{8,})$")
        return padded * self._found.rows(self._found.present) > 1.5 and padded > 0.01

    def _share(self, pattern: str) -> float:
        found = self._found
        return found.rows(found.texts.str.contains(pattern).to_numpy()) / found.rows(found.present)

    def _numbers(self) -> tuple[Guess, Measures]:
        spelling = Spelling(self.style if KIND_OF_TYPE.get(self.style) == "number" else "")
        unit = numbers.find_unit(self._found) if self._is_text else ("", "")
        if self._is_text and not spelling.style:
            spelling = numbers.find_decimal_mark(self._found, unit)
        # The point is the default, so that text and native numbers give the same column.
        style: Style = "decimal-comma" if spelling.style == "decimal-comma" else ""
        return self._measured(Column(self.cells.name, "number", (), style, *unit), spelling)

    def _measured(self, column: Column, spelling: Spelling) -> tuple[Guess, Measures]:
        measures = read_measures(self.cells, column, self._found if self._is_text else None)
        return Guess(column, measures.values, measures.unreadable, spelling=spelling), measures

    def _is_mostly_readable(self, measures: Measures) -> bool:
        readable, others = measures.readable, len(measures.unreadable)
        if not readable or readable < READABLE_SHARE_WITH_TYPOS * (readable + others):
            return False
        if readable >= READABLE_SHARE * (readable + others) or not self._is_text:
            return True
        # Typos differ from each other; boats "A" to "D" among boats 1 to 16 do not.
        texts = as_text(self.cells.gather(measures.unreadable))
        texts = texts.filter(~texts.str.contains(_PAST_A_LIMIT))
        return 2 * texts.n_unique() >= len(texts)
