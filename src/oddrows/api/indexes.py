"""A pandas frame's own index, which names its rows."""

from typing import Any

import numpy as np
import polars as pl

from oddrows.findings.frames import output_names
from oddrows.tables.frames import as_table


def index_of(data: Any) -> pl.DataFrame | None:
    """None for any other table, and for an index that only counts the rows."""
    index: Any = getattr(data, "index", None)
    if not type(index).__module__.startswith("pandas"):
        return None
    if index.names == [None] and index.dtype.kind == "i" and (index == np.arange(len(index))).all():
        return None
    levels = as_table(data.iloc[:, :0].reset_index(allow_duplicates=True)).cells
    names = output_names(levels.columns, [str(name) for name in data.columns])
    return pl.DataFrame(dict(zip(names.values(), levels, strict=True)))
