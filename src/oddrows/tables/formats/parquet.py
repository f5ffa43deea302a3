"""Parquet."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from oddrows.compute.progress import report_progress
from oddrows.errors import InputError
from oddrows.tables import limits
from oddrows.tables.building import join_batches, no_rows
from oddrows.tables.formats.chunks import STAGE
from oddrows.tables.frames import as_table
from oddrows.tables.table import Table
from oddrows.tables.wording import shortened

_BATCH_ROWS = 2**17


def read_parquet(data: bytes, source: str) -> Table:
    try:
        return _read(pq.ParquetFile(pa.BufferReader(data)), source)
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, pl.exceptions.PanicException) as error:
        cause = shortened(str(error).strip(), 200)
        raise InputError(f"{source} is a damaged Parquet file: {cause}") from error


def _read(file: pq.ParquetFile, source: str) -> Table:
    about = file.metadata
    limits.check_shape(source, about.num_rows, about.num_columns)
    groups = map(about.row_group, range(about.num_row_groups))
    limits.check_unpacked_size(source, sum(group.total_byte_size for group in groups))
    # pandas stores an index that has no name as a column of its own.
    kept = [at for at, name in enumerate(file.schema_arrow.names) if "__index_level_" not in name]
    if not about.num_rows or not kept:
        raise no_rows(source)
    first: list[Table] = []

    def batches() -> Iterator[pl.DataFrame]:
        rows = size = 0
        for batch in file.iter_batches(_BATCH_ROWS):
            batch.validate(full=True)
            rows, size = rows + batch.num_rows, size + batch.nbytes
            limits.check_unpacked_size(source, size)
            table = as_table(batch.select(kept))
            first[:] = first or [table]
            yield table.cells
            report_progress(STAGE, rows, about.num_rows)

    cells = join_batches(source, batches())
    return replace(first[0], cells=cells, source=source)
