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
    levels = as_table(index.to_frame(index=False, allow_duplicates=True)).cells
    names = [
        new if old is not None else "index" if index.nlevels == 1 else f"level_{new}"
        for old, new in zip(index.names, levels.columns, strict=True)
    ]
    distinct = output_names(names, [str(name) for name in data.columns])
    return pl.DataFrame(dict(zip(distinct.values(), levels, strict=True)))
