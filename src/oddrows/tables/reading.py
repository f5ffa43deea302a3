"""Any supported source, as a Table."""

from pathlib import Path

from oddrows.compute.forking import check_not_forked
from oddrows.tables.joining import joined
from oddrows.tables.opening import file_batches
from oddrows.tables.table import Table


def read_table(
    path: str | Path, *, sheet: str | int | None = None, encoding: str | None = None
) -> Table:
    """Read a CSV, TSV, xlsx, Parquet, JSON Lines or ARFF file, gzipped or not.

    The content decides the format, and "-" is standard input. Cells are kept as written.
    ``sheet`` is a name, or a number from 1; the default is the workbook's fullest sheet.
    ``encoding`` overrides the one that is detected.
    """
    check_not_forked()
    source = "standard input" if str(path) == "-" else str(path)
    return joined(file_batches(path, source, sheet, encoding, is_held_whole=True), source)
