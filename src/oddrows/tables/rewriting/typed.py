"""New texts as values of a typed column. Arrow does the parsing, for every kind of frame."""

import uuid
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from oddrows.tables.rewriting.edits import Refused, Unfit

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def typed_values(
    texts: Mapping[int, str], field: pa.Field, name: str, refused: Refused
) -> dict[int, pa.Array]:
    """Each row's new value, as an array of one. Those that the type cannot hold are refused."""
    known: dict[str, pa.Array] = {}
    values = {}
    for row, text in texts.items():
        with refused.noting(row, name):
            if not (text or field.nullable):
                raise Unfit("the column allows no missing value")
            if text not in known:
                known[text] = typed_value(text, field.type)
            values[row] = known[text]
    return values


def typed_value(text: str, kind: pa.DataType) -> pa.Array:
    if not text:
        return pa.nulls(1, kind)
    try:
        return _parsed(text, kind)
    except (pa.ArrowException, ValueError, ArithmeticError) as error:
        raise Unfit(f"a column of type {kind} cannot hold {text!r}") from error


def _parsed(text: str, kind: Any) -> pa.Array:
    cell = pa.array([text])
    if pa.types.is_dictionary(kind):
        first = pa.array([0], kind.index_type)
        return pa.DictionaryArray.from_arrays(
            first, _parsed(text, kind.value_type), ordered=kind.ordered
        )
    if kind == pa.uuid():
        return pa.array([uuid.UUID(text).bytes], kind)
    if pa.types.is_integer(kind):
        return pa.array([_whole(Decimal(text))], kind)
    if pa.types.is_duration(kind):
        return pa.array([_whole(Decimal(text) * _PER_SECOND[kind.unit])], kind)
    if pa.types.is_time(kind):
        return pa.array([f"1970-01-01 {text}"]).cast(pa.timestamp(kind.unit)).cast(kind)
    if pa.types.is_timestamp(kind) and kind.tz and not any(mark in text[10:] for mark in "+-Z"):
        return pc.assume_timezone(cell.cast(pa.timestamp(kind.unit)), kind.tz)
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_nested(kind):
        raise ValueError(kind)
    return cell.cast(kind)


def _whole(number: Decimal) -> int:
    if abs(number) > 2**64 or number != number.to_integral_value():
        raise ValueError(number)
    return int(number)


def with_values(cells: Any, values: Mapping[int, pa.Array], first_row: int = 0) -> pa.Array:
    """``cells``, which start at ``first_row``, with those of ``values`` that fall among them."""
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    pieces, start = [], 0
    for row in sorted(row - first_row for row in values if 0 <= row - first_row < len(cells)):
        pieces += [cells[start:row], values[row + first_row]]
        start = row + 1
    return pa.concat_arrays([*pieces, cells[start:]]) if pieces else cells


def without_rows(table: Any, rows: list[int]) -> Any:
    """By slices, which unlike a filter every type has."""
    if not rows:
        return table
    starts, ends = [0, *(row + 1 for row in rows)], [*rows, table.num_rows]
    pieces = [table[start:end] for start, end in zip(starts, ends, strict=True)]
    return pa.concat_tables(pieces).combine_chunks()
