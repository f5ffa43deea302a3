"""What the cells that are no plain numbers say about a column of numbers.

They may be its own way to write things (1.4M, <0.5, a word for "not measured"), a sign that it
holds codes (01A), or dirt. The first two repeat in form, and dirt does not.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from oddrows.profile import units
from oddrows.profile.measures import INFINITY, is_marked
from oddrows.profile.numbers import affixes_of, is_currency
from oddrows.profile.schema import DURATIONS, Column
from oddrows.tables.cells import Texts

_USUAL_WORD = 0.05
"""The share of cells from which a word is the column's way to say that it has no number."""
_USUAL_FORM = 0.02
"""The same for what takes more than a slip to write, such as R+4.2 or 01A."""
_USUAL_UNITS = 0.1
"""The share in other units from which a column has no single one."""
_FAILURES = re.compile(r"^inf|err|invalid|fail|undefined|object", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Leftovers:
    """The texts that could not be read, in a column with ``filled`` cells."""

    found: Texts
    filled: int

    def explained(self, column: Column) -> Column:
        """``column`` with the markers and further units that are usual in it."""
        if self.found.counts.sum() < min(3, _USUAL_FORM * self.filled):
            return column
        if column.kind == "date" or column.style in DURATIONS:
            return replace(column, markers=tuple(self._words(_USUAL_WORD)))
        markers = sorted({*self._words(_USUAL_WORD), *self._beginnings(), *self._infinities()})
        return replace(column, markers=tuple(markers), units=self._units(column))

    @property
    def are_codes(self) -> bool:
        """Whether these are labels like any other among whole numbers: boat C, district 1A, 4+."""
        if len(self._words(_USUAL_FORM, least=3)) >= 3:
            return True
        afters = self._affixes["after"].fill_null("")
        measured = [after for after in afters.unique() if len(after) != 1 or not after.isalpha()]
        is_measure = afters.is_in([after for after in measured if units.unit_of(after)])
        # A slip is one stray character, where ticket CA 2144 has several.
        is_prefixed = self.found.texts.str.contains(r"^\pL[\pL./ ]+\d")
        if self.found.rows(is_prefixed.to_numpy()) > 0.1 * self.filled:
            return True
        is_code = self.found.texts.str.contains(r"^[^<>≤≥]*\d") & ~is_measure
        shapes = self.found.texts.str.replace_all(r"\d+", "9").str.replace_all(r"\pL+", "A")
        by_shape = self._rows_by(shapes.set(~is_code, None))
        if not by_shape:
            return False
        shape = max(sorted(by_shape), key=by_shape.__getitem__)
        rows, different = by_shape[shape], (shapes == shape).sum()
        is_common = rows >= max(8, _USUAL_FORM * self.filled, 0.8 * by_shape.total())
        return bool(is_common and rows >= 4 * different)

    def example(self, marker: str) -> str:
        """The commonest text that one of a column's markers stands for."""
        marked = is_marked(Column("", "number", markers=(marker,)), self.found.texts)
        rows = self._rows_by(self.found.texts.set(pl.Series(~marked), None))
        return max(sorted(rows), key=rows.__getitem__)

    def _rows_by(self, keys: pl.Series) -> Counter[str]:
        frame = pl.DataFrame({"key": keys, "rows": np.ascontiguousarray(self.found.counts)})
        return Counter(dict(frame.drop_nulls().group_by("key").sum().iter_rows()))

    @cached_property
    def _affixes(self) -> pl.DataFrame:
        return affixes_of(self.found.texts)

    def _words(self, share: float, least: int = 10) -> list[str]:
        rows = self._rows_by(self.found.texts.str.extract(r"^\pL[\pL .'/-]*$", 0))
        return sorted(
            word
            for word, count in rows.items()
            if count >= max(least, share * self.filled) and not _FAILURES.search(word)
        )

    def _beginnings(self) -> list[str]:
        """A laboratory's limits, however few, and signs such as ~ and R+ if many have them."""
        rows = self._rows_by(
            self.found.texts.str.extract(r"^([<>≤≥~]|[A-Za-z]{1,6}[-+.~])[= ]*\.?\d")
        )
        return [
            f"{start}#"
            for start, count in rows.items()
            if count >= (3 if start in "<>≤≥" else max(20, _USUAL_FORM * self.filled))
        ]

    def _infinities(self) -> list[str]:
        rows = self._rows_by(self.found.texts.str.extract(f"(?i)^{INFINITY}$", 0))
        return ["inf"] if rows.total() >= max(3, 0.01 * self.filled) else []

    def _units(self, column: Column) -> dict[str, float]:
        is_money = is_currency(column.prefix) or is_currency(column.suffix)
        own = units.unit_of(column.suffix)
        afters = self._affixes["after"].str.strip_chars()
        if is_currency(column.suffix):
            afters = afters.str.strip_suffix(column.suffix.strip()).str.strip_chars()
        rows = self._rows_by(afters)
        usual = _USUAL_UNITS * self.filled
        if own is None:
            # On their own, m is more often metres, and B a seat.
            telling = sum(
                count
                for after, count in rows.items()
                if after in units.MAGNITUDES and (is_money or after not in {"m", "mm", *"BbTt"})
            )
            return dict(units.MAGNITUDES) if telling >= (usual / 5 if is_money else usual) else {}
        factors = {
            after: units.converted(1, unit, own)
            for after in sorted(rows)
            if (unit := units.unit_of(after)) and unit.dimension == own.dimension
            if unit.zero == own.zero
        }
        return factors if sum(rows[after] for after in factors) >= usual else {}
