"""A changed copy of a table in memory, of the same kind and types."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from oddrows.tables.cells import is_text
from oddrows.tables.frames import as_table, in_memory, library_of
from oddrows.tables.rewriting.edits import Edits, Refused, Unfit
from oddrows.tables.rewriting.typed import typed_value, typed_values, with_values, without_rows
from oddrows.tables.table import Origin, Table

Texts = Mapping[int, str]
"""One column's new cells, by row."""


def rewritten(data: Any, edits: Edits) -> Any:
    """A copy of ``data`` with ``edits`` made. Raises ``Refused`` if a type cannot hold one.

    The one type that changes is a pandas column of plain integers or booleans that gains a
    missing value: it becomes the nullable type of the same width.
    """
    if isinstance(data, pl.LazyFrame):
        return rewritten(data.collect(), edits).lazy()
    data, refused = in_memory(data), Refused()
    table = as_table(data)
    edits = edits.checked(table)
    positions = {name: at for at, name in enumerate(table.columns)}
    changes = [(positions[name], name, texts) for name, texts in edits.by_column().items()]
    kept = np.delete(np.arange(len(table)), list(edits.removed))
    library = "table" if isinstance(data, Table) else library_of(data)
    changed = _COPY_OF.get(library, _arrays)(data, changes, kept, refused)
    refused.raise_if_any()
    return changed


_Changes = list[tuple[int, str, Texts]]
"""Each column's position, name and new cells."""


def _arrow(data: Any, changes: _Changes, kept: np.ndarray, refused: Refused) -> Any:
    table = pa.table(data)
    for at, name, texts in changes:
        field = table.field(at)
        cells = with_values(table[at], typed_values(texts, field, name, refused))
        table = table.set_column(at, field, cells)
    table = without_rows(table, np.setdiff1d(np.arange(table.num_rows), kept).tolist())
    if isinstance(data, pa.Table):
        return table
    return pa.record_batch([cells.combine_chunks() for cells in table.columns], schema=table.schema)


def _polars(data: pl.DataFrame, changes: _Changes, kept: np.ndarray, refused: Refused) -> Any:
    columns = data.get_columns()
    for at, name, texts in changes:
        columns[at] = _series(columns[at].alias(""), texts, name, refused).alias(columns[at].name)
    return pl.DataFrame(dict(zip(data.columns, columns, strict=True)))[kept]


def _series(cells: pl.Series, texts: Texts, name: str, refused: Refused) -> pl.Series:
    is_parsed = not is_text(cells) and cells.dtype not in (pl.Int128, pl.UInt128, pl.Object)
    kind = cells.clear().to_arrow().type if is_parsed else pa.string()
    values = typed_values(texts, pa.field("", kind), name, refused)
    if not values or cells.dtype == pl.Object:
        new = cells.clear(len(values))
    else:
        new = pl.Series(pa.concat_arrays(list(values.values()))).cast(cells.dtype, strict=False)
    for row, is_lost in zip(values, new.is_null(), strict=True):
        with refused.noting(row, name):
            if is_lost and texts[row]:
                raise Unfit(f"a column of type {cells.dtype} cannot hold {texts[row]!r}")
    positions = np.arange(len(cells))
    positions[list(values)] = np.arange(len(values)) + len(cells)
    return pl.concat([cells, new]).gather(positions)


def _table(data: Table, changes: _Changes, kept: np.ndarray, refused: Refused) -> Table:
    typed = dict(data.typed_numbers)
    for _, name, texts in changes:
        if name in typed:
            is_number = pl.Series(list(texts.values())).cast(pl.Float64, strict=False).is_not_null()
            typed[name] = typed[name].copy()
            typed[name][list(texts)] &= is_number.to_numpy()
    cells = _polars(data.cells, changes, np.arange(len(data)), refused)
    return replace(data, cells=cells, typed_numbers=typed, origin=Origin(data.origin.inputs)).take(
        kept
    )


def _pandas(data: Any, changes: _Changes, kept: np.ndarray, refused: Refused) -> Any:
    frame = data.copy()
    for at, name, texts in changes:
        frame.isetitem(at, _pandas_column(frame.iloc[:, at], texts, name, refused))
    return frame if len(kept) == len(frame) else frame.iloc[kept]


def _pandas_column(cells: Any, texts: Texts, name: str, refused: Refused) -> Any:
    import pandas as pd

    if cells.dtype.name == "category":
        labels = cells.cat.categories
        values = _objects(labels.to_numpy(object), texts, name, refused)
        unseen = [
            each
            for each in dict.fromkeys(values.values())
            if each is not None and each not in labels
        ]
        array = (
            cells.array.add_categories(pd.Index(unseen, dtype=labels.dtype))
            if unseen
            else cells.array.copy()
        )
    elif cells.dtype == object:
        array = cells.to_numpy(copy=True)
        values = _objects(array, texts, name, refused)
    else:
        array = cells.array.copy()
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iub" and "" in texts.values():
            array = pd.array(cells.to_numpy())
        values = _pandas_values(array, texts, name, refused)
    for row, value in values.items():
        with refused.noting(row, name):
            try:
                array[row] = value
            except (TypeError, ValueError) as error:
                raise Unfit(f"a column of type {cells.dtype} cannot hold {texts[row]!r}") from error
    return pd.Series(array, index=cells.index, dtype=object if cells.dtype == object else None)


def _pandas_values(array: Any, texts: Texts, name: str, refused: Refused) -> dict[int, Any]:
    kind = pa.array(
        np.asarray(array[:0]) if array.dtype.name.startswith("Sparse") else array[:0]
    ).type
    if isinstance(kind, pa.BaseExtensionType):  # pandas parses its periods itself.
        return {row: text or None for row, text in texts.items()}
    values = typed_values(texts, pa.field("", kind), name, refused)
    return {row: value[0].as_py() for row, value in values.items()}


def _objects(cells: np.ndarray, texts: Texts, name: str, refused: Refused) -> dict[int, Any]:
    """In the type that most of the column's objects have, or else as text."""
    sample = [
        cell for cell in cells[:: len(cells) // 1000 + 1] if cell is not None and cell == cell
    ]
    usual = Counter(map(type, sample)).most_common(1)
    example = next((cell for cell in sample if type(cell) is usual[0][0]), "")
    values: dict[int, Any] = {}
    for row, text in texts.items():
        values[row] = text or None
        for kind in _types_like(example) if text else ():
            try:
                values[row] = typed_value(text, kind)[0].as_py()
                break
            except Unfit:
                continue
    return values


def _types_like(example: Any) -> list[pa.DataType]:
    try:
        kind = pa.scalar(example).type
    except (pa.ArrowException, OverflowError):
        return []
    if pa.types.is_decimal(kind):
        return [pa.decimal128(38, kind.scale), pa.decimal128(38, 12)]
    return [kind, pa.float64()] if pa.types.is_integer(kind) else [kind]


def _arrays(data: Any, changes: _Changes, kept: np.ndarray, refused: Refused) -> Any:
    """A 2-D array, a list of rows, or a mapping of columns."""
    if isinstance(data, Mapping):
        columns = [_as_array(values).copy() for values in data.values()]
        for at, name, texts in changes:
            columns[at] = _wide_enough(columns[at], [texts])
            _assign(columns[at], texts, name, refused)
        return {
            key: cells[kept] if isinstance(old, np.ndarray) else cells[kept].tolist()
            for (key, old), cells in zip(data.items(), columns, strict=True)
        }
    array = _wide_enough(_as_array(data).copy(), [texts for _, _, texts in changes])
    for at, name, texts in changes:
        _assign(array[:, at], texts, name, refused)
    return array[kept] if isinstance(data, np.ndarray) else array[kept].tolist()


def _as_array(values: Any) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else np.array(list(values), dtype=object)


def _wide_enough(array: np.ndarray, changes: list[Texts]) -> np.ndarray:
    """NumPy would cut a text to the length of the longest that the array had."""
    if array.dtype.kind not in "US":
        return array
    longest = max((len(text.encode()) for texts in changes for text in texts.values()), default=1)
    return array.astype(np.promote_types(array.dtype, f"{array.dtype.kind}{longest}"))


def _assign(cells: np.ndarray, texts: Texts, name: str, refused: Refused) -> None:
    kind, is_masked = cells.dtype.kind, isinstance(cells, np.ma.MaskedArray)
    values: dict[int, Any]
    if kind == "O":
        values = _objects(cells, texts, name, refused)
    elif kind in "UST":
        values = {row: text.encode() if kind == "S" else text for row, text in texts.items()}
    else:
        field = pa.field("", pa.from_numpy_dtype(cells.dtype), nullable=is_masked or kind in "fmM")
        typed = typed_values(texts, field, name, refused)
        values = {row: value.to_numpy(zero_copy_only=False)[0] for row, value in typed.items()}
    for row, value in values.items():
        cells[row] = np.ma.masked if is_masked and not texts[row] else value


_COPY_OF: dict[str | None, Any] = {
    "table": _table,
    "pandas": _pandas,
    "polars": _polars,
    "pyarrow": _arrow,
}
