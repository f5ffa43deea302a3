"""One column's cells: as text, and as distinct values."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import polars as pl

PADDING = " \t\r\n\x00\x0b\x0c\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"

MISSING_MARKERS = frozenset(
    spelling
    for marker in [
        *["", "-", "--", "---", "\u2013", "\u2014", ".", "..", "?", "\\N", "#N/A", "<NA>"],
        *["NA", "N/A", "N.A.", "NaN", "NaT", "null", "(null)", "nil", "none"],
        *["missing", "unknown", "not available", "not applicable", "(blank)"],
    ]
    for spelling in (marker, marker.lower(), marker.upper(), marker.title(), marker.capitalize())
)
"""What stands for a missing number or date. Among other text these are values like any other."""

ROWS_WORTH_COMPACTING = 10_000

_SAMPLE_SIZE = 200
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Texts:
    """A column's texts and how many rows have each, so that a text is looked at only once."""

    texts: pl.Series
    """Without padding, and "" for an empty cell. Two entries may be equal."""
    counts: np.ndarray
    of_row: np.ndarray | slice
    """Spreads anything computed per text over the rows."""

    @cached_property
    def present(self) -> np.ndarray:
        """Whether each text is more than a marker for a missing value."""
        return ~self.texts.is_in(_MARKERS).to_numpy()

    def rows(self, chosen: np.ndarray) -> int:
        """How many rows have one of the chosen texts."""
        return int(self.counts.sum(where=chosen))

    @cached_property
    def sample(self) -> "Texts":
        """A fair sample of the present cells; all of them in a short column.

        It depends on row order, so it may only rule out what the whole column surely would.
        """
        entries = np.flatnonzero(self.present)
        counts = self.counts[entries]
        if len(entries) > _SAMPLE_SIZE:
            ends = np.cumsum(counts)
            spots = (np.arange(_SAMPLE_SIZE) * _GOLDEN_RATIO % 1 * ends[-1]).astype(np.int64)
            picked, counts = np.unique(np.searchsorted(ends, spots, "right"), return_counts=True)
            entries = entries[picked]
        return Texts(self.texts.gather(entries), counts, slice(None))


_MARKERS = pl.Series(sorted(MISSING_MARKERS)).implode()


def is_categorical(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.Categorical | pl.Enum)


def is_text(cells: pl.Series) -> bool:
    return cells.dtype == pl.String or is_categorical(cells)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells as a person would write them: 3 rather than 3.0, and no time of day at midnight."""
    # polars would take a name such as ^price$ for a pattern.
    return _unnamed_as_text(cells.alias("")).alias(cells.name)


def _unnamed_as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.String).str.to_titlecase()
    if cells.dtype == pl.Time:
        return cells.dt.to_string("%H:%M:%S%.f")
    if isinstance(cells.dtype, pl.Datetime):
        if cells.dtype.time_zone:
            return cells.dt.to_string("%Y-%m-%d %H:%M:%S%.f%:z")
        return cells.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    return cells.cast(pl.String)


def own_categorical() -> pl.Categorical:
    """A type with a dictionary of its own, whose codes therefore run from 0."""
    return pl.Categorical(pl.Categories.random())


def repeats(cells: pl.Series) -> bool:
    """Whether so many cells are equal that grouping them saves time and memory."""
    return cast(int, cells.alias("").approx_n_unique()) <= len(cells) // 4


def texts_of(cells: pl.Series) -> Texts:
    """The texts of a column, grouped unless it is long and grouping would gain nothing."""
    cells = cells.alias("")
    is_long = len(cells) > 5 * ROWS_WORTH_COMPACTING
    if cells.dtype == pl.String and is_long and not repeats(cells[: 2 * ROWS_WORTH_COMPACTING]):
        return Texts(_unpadded(cells), np.broadcast_to(1, len(cells)), slice(None))
    return distinct(cells)


def distinct(cells: pl.Series) -> Texts:
    """The texts of a column, grouped, in no particular order."""
    cells = cells.alias("")
    if cells.dtype in (pl.String, pl.Enum, pl.Null):
        cells = cells.cast(pl.String).cast(own_categorical())
    if isinstance(cells.dtype, pl.Categorical):
        values, positions = cells.dtype.categories.to_series(), cells.to_physical()
    else:
        values = cells.drop_nulls().unique()
        positions = cells.replace_strict(values, np.arange(len(values)), default=None)
    if cells.has_nulls():
        positions = positions.cast(pl.UInt32).fill_null(len(values))
        values = values.extend_constant(None, 1)
    codes = positions.to_numpy().astype(np.int32)
    counts = np.bincount(codes, minlength=len(values))
    if not counts.all():
        codes = (np.cumsum(counts > 0, dtype=np.int32) - 1).take(codes)
        values, counts = values.filter(counts > 0), counts[counts > 0]
    return Texts(_unpadded(as_text(values)), counts, codes)


def _unpadded(texts: pl.Series) -> pl.Series:
    return (texts.fill_null("") if texts.has_nulls() else texts).str.strip_chars(PADDING)
