"""Any supported file, as a Table."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from oddrows.tables.table import Table


def read_table(path: str | Path, *, sheet: str | None = None, encoding: str | None = None) -> Table:
    """Read a CSV file; "-" is standard input."""
    data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    cells = pl.read_csv(data, infer_schema=False)
    return Table(cells, np.arange(2, cells.height + 2), str(path))
