"""One column's cells: as text, and as distinct values."""

from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass(frozen=True, eq=False)
class Distinct:
    """A column's different texts, so that each is looked at only once."""

    texts: pl.Series
    """Without padding, so two entries may be equal; "" for an empty cell."""
    counts: np.ndarray
    of_row: np.ndarray
    """Each row's position in ``texts``."""


def as_text(cells: pl.Series) -> pl.Series:
    """Cells as a person would write them: 3 rather than 3.0, and no time of day at midnight."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.String).str.to_titlecase()
    if cells.dtype == pl.Datetime:
        text = cells.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        if cells.dtype.time_zone:  # type: ignore[attr-defined]
            return text + cells.dt.to_string("%:z")
        return text.str.strip_suffix(" 00:00:00")
    return cells.cast(pl.String)


def distinct(cells: pl.Series) -> Distinct:
    """The different values among ``cells``, in no particular order."""
    values = cells.drop_nulls().unique()
    texts = as_text(values).fill_null("")
    if cells.dtype == pl.String:
        of_row = cells.cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(len(values))
    else:
        positions = pl.int_range(len(values), dtype=pl.Int32, eager=True)
        of_row = cells.to_physical().replace_strict(
            values.to_physical(), positions, default=len(values), return_dtype=pl.Int32
        )
    if cells.null_count():
        texts = pl.concat([texts, pl.Series([""])])
    rows = of_row.to_numpy()
    return Distinct(texts.str.strip_chars(), np.bincount(rows, minlength=len(texts)), rows)
