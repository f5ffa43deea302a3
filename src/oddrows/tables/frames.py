"""Data frames and arrays in, and the same kind of frame out."""

from typing import Any

import numpy as np
import polars as pl

from oddrows.errors import InputError
from oddrows.tables.table import Table


def as_table(data: Any) -> Table:
    """A pandas or polars frame, a pyarrow table or a 2-D array, as a Table."""
    if isinstance(data, Table):
        return data
    if _library(data) == "pandas":
        return Table(pl.from_pandas(data.rename(columns=str)))
    if _library(data) in ("polars", "pyarrow"):
        return Table(pl.DataFrame(data))
    array = np.asarray(data)
    if array.ndim != 2:
        raise InputError("a table needs rows and columns")
    return Table(pl.DataFrame({str(i): c.tolist() for i, c in enumerate(array.T)}, strict=False))


def frame_like(data: Any, frame: pl.DataFrame) -> Any:
    """``frame`` in the library that ``data`` is from; polars for a Table or an array."""
    if _library(data) == "pandas":
        return frame.to_pandas()
    return frame.to_arrow() if _library(data) == "pyarrow" else frame


def _library(data: Any) -> str:
    return type(data).__module__.partition(".")[0]
