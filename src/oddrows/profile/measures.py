"""Cells as numbers or dates."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddrows.profile.dates import TICKS_PER_DAY, native_days, parse_dates
from oddrows.profile.numbers import parse_numbers
from oddrows.profile.schema import Column
from oddrows.tables.cells import Texts, as_text, texts_of

LARGEST = 1e150
"""Larger numbers are unreadable, like infinity: their squares could not be summed."""


@dataclass(frozen=True, eq=False)
class Measures:
    """A column's values, NaN where missing or unreadable, and the rows that are unreadable."""

    values: np.ndarray
    unreadable: np.ndarray

    @property
    def readable(self) -> int:
        return len(self.values) - int(np.isnan(self.values).sum())


def is_native_date(cells: pl.Series) -> bool:
    return cells.dtype in (pl.Date, pl.Datetime)


def read_measures(cells: pl.Series, column: Column, found: Texts | None = None) -> Measures:
    """Read each cell, on its own, as ``column`` says. ``found`` spares grouping them again."""
    if column.kind == "date" and is_native_date(cells):
        return Measures(native_days(cells, column.has_fractions), np.empty(0, np.int64))
    if ticks := TICKS_PER_DAY.get(column.style):
        counted = read_measures(cells, Column(column.name, "number"), found)
        return Measures(counted.values / ticks, counted.unreadable)
    if column.kind == "number" and (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
        # The float32 0.1 is written 0.1 in a file, which is not what widening it would give.
        exact = as_text(cells) if cells.dtype == pl.Float32 else cells
        values = exact.cast(pl.Float64).to_numpy(writable=True)
        return _checked(values, ~np.isnan(values), slice(None))
    found = found or texts_of(cells)
    if column.kind == "date":
        values = parse_dates(found.texts, column)
    else:
        values = parse_numbers(found.texts, column.style, (column.prefix, column.suffix))
    return _checked(values, found.present, found.of_row)


def _checked(values: np.ndarray, present: np.ndarray, of_row: np.ndarray | slice) -> Measures:
    usable = (values <= LARGEST) & (values >= -LARGEST)
    bad = present & ~usable
    if not bad.any():
        return Measures(values[of_row], np.empty(0, np.int64))
    return Measures(np.where(usable, values, np.nan)[of_row], np.flatnonzero(bad[of_row]))
