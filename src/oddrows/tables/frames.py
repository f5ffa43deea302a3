"""Data frames and arrays in, and the same kind of frame out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddrows.compute.forking import check_not_forked
from oddrows.compute.threads import map_columns
from oddrows.errors import InputError
from oddrows.tables.building import distinct_names, no_rows, plain_column, series_of
from oddrows.tables.cells import ROWS_WORTH_COMPACTING, is_categorical, own_categorical, repeats
from oddrows.tables.limits import check_shape
from oddrows.tables.table import Table

_SOURCE = "the table"


def as_table(data: Any) -> Table:
    """A pandas or polars frame, a pyarrow table or a 2-D array, as a Table."""
    check_not_forked()
    if isinstance(data, Table):
        return data
    if isinstance(data, str | Path):
        raise InputError(f"expected a table, not a path: pass oddrows.read_table({str(data)!r})")
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    library = _library(data)
    if library is None and not isinstance(data, Mapping):
        data = _as_array(data)
    if hasattr(data, "shape"):
        check_shape(_SOURCE, *data.shape)
    written, columns, declared = _COLUMNS_OF[library](data)
    names, notes = distinct_names(written)
    if len({len(cells) for cells in columns}) > 1:
        raise InputError("the table's columns differ in length")
    if not columns:
        raise InputError("the table has no columns")
    if not len(columns[0]):
        raise no_rows(_SOURCE)
    frame = pl.DataFrame(dict(zip(names, map(plain_column, columns), strict=True)))
    return Table(frame, None, _SOURCE, notes, frozenset(names[at] for at in declared))


def frame_like(data: Any, frame: pl.DataFrame) -> Any:
    """``frame`` in the library that ``data`` is from; polars for a Table or an array."""
    library = _library(data)
    if library == "pandas":
        return frame.to_pandas()
    return frame.to_arrow() if library == "pyarrow" else frame


def _library(data: Any) -> str | None:
    """Told by name, so that no library is imported only to rule it out."""
    for base in type(data).__mro__:
        if base.__name__ in ("DataFrame", "Table", "RecordBatch"):
            library = base.__module__.partition(".")[0]
            if library in _COLUMNS_OF:
                return library
    return None


def _as_array(data: Any) -> np.ndarray:
    if hasattr(data, "toarray"):
        raise InputError("sparse matrices are not supported: pass a dense array")
    if isinstance(data, np.ma.MaskedArray):
        data = np.where(data.mask, None, data.data.astype(object))  # type: ignore[call-overload]
    # As objects, or one word among a list's numbers would turn NaN into "nan".
    array = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    if array.ndim != 2:
        raise InputError(
            "expected a pandas or polars frame, a pyarrow table or a 2-D array, "
            f"not a {array.ndim}-D {type(data).__name__}"
        )
    return array


_Columns = tuple[list[Any], list[pl.Series], list[int]]
"""The names, the cells, and the positions of the columns declared to be categories."""


def _of_arrays(data: np.ndarray | Mapping[Any, Any]) -> _Columns:
    items = list(data.items() if isinstance(data, Mapping) else enumerate(data.T))
    return [name for name, _ in items], [_of_array(values) for _, values in items], []


def _of_array(values: Any) -> pl.Series:
    if not isinstance(values, np.ndarray):
        return series_of("", list(values))
    if values.dtype.kind == "c":
        raise InputError("complex data is not supported")
    if values.dtype.kind in "mM":
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
    if values.dtype.kind in "biuf" and values.dtype.itemsize <= 8:
        return pl.Series(np.ascontiguousarray(values, values.dtype.newbyteorder("=")))
    return series_of("", values.tolist())


def _of_polars(data: pl.DataFrame) -> _Columns:
    declared = [at for at, cells in enumerate(data) if is_categorical(cells)]
    return data.columns, data.get_columns(), declared


def _of_arrow(data: Any) -> _Columns:
    import pyarrow as pa

    declared = [at for at, cells in enumerate(data.columns) if pa.types.is_dictionary(cells.type)]
    return data.column_names, [pl.Series(cells) for cells in data.columns], declared


def _of_pandas(data: Any) -> _Columns:
    declared = [at for at, dtype in enumerate(data.dtypes) if dtype.name == "category"]
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else name for name in data]
    columns = [cells for _, cells in data.items()]
    return names, map_columns("Reading", _of_pandas_column, columns, len(data)), declared


def _of_pandas_column(cells: Any) -> pl.Series:
    import pyarrow as pa

    if cells.dtype.name == "category":
        codes = pl.Series(cells.cat.codes.to_numpy()).replace(-1, None)
        return _of_pandas_column(cells.cat.categories.to_series()).gather(codes)
    if isinstance(cells.dtype, np.dtype) and cells.dtype != object:
        return _of_array(cells.to_numpy())
    try:
        array = pa.array(cells, type=pa.large_string() if cells.dtype == object else None)
        if not isinstance(array.type, pa.BaseExtensionType):
            return _compacted(array)
    except (pa.ArrowException, TypeError):
        pass  # Objects other than text, or a type that only pandas has.
    return series_of("", cells.astype(object).where(cells.notna(), None).tolist())


def _compacted(array: Any) -> pl.Series:
    """Long text that repeats is grouped by Arrow, which is faster than converting every cell."""
    first = pl.Series(array[:ROWS_WORTH_COMPACTING])
    if first.dtype != pl.String or len(array) < ROWS_WORTH_COMPACTING or not repeats(first):
        return pl.Series(array)
    grouped = array.dictionary_encode()
    grouped = grouped.combine_chunks() if hasattr(grouped, "chunks") else grouped
    return pl.Series(grouped.dictionary).cast(own_categorical()).gather(pl.Series(grouped.indices))


_COLUMNS_OF: dict[str | None, Any] = {
    "pandas": _of_pandas,
    "polars": _of_polars,
    "pyarrow": _of_arrow,
    None: _of_arrays,
}
