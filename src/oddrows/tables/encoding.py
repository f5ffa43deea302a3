"""A table's cells as typed arrays."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from oddrows.errors import InputError
from oddrows.tables.cells import Distinct, distinct
from oddrows.tables.schema import UNSEEN, Column, Encoded, Schema
from oddrows.tables.table import Table


def encode(
    table: Table,
    *,
    ignore: Iterable[str | int] = (),
    types: Mapping[Any, str] | None = None,
    id_column: str | int | None = None,
    keep_all: bool = False,
) -> Encoded:
    """Guess each column's kind, and leave out those that say nothing about a row."""
    names = table.columns
    left_out = {names[position]: "ignored" for position in table.positions(ignore)}
    id_name = None if id_column is None else names[table.positions([id_column])[0]]
    if id_name is not None:
        left_out[id_name] = "the id"
    asked = {names[table.positions([name])[0]]: kind for name, kind in (types or {}).items()}
    columns = []
    for name in names:
        if name in left_out:
            continue
        found = distinct(table.cells[name])
        labels = tuple(found.texts.unique().sort())
        present = found.counts[(found.texts != "").to_numpy()].sum()
        guess: Any = "category"
        for kind in ("date", "number"):
            if found.counts[np.isfinite(_parsed(found, kind))].sum() > 0.9 * present:
                guess = kind if len(labels) > 5 else "category"
        kind = asked.get(name, guess)
        free = not keep_all and name not in asked
        if free and len(labels) == 1:
            left_out[name] = "constant"
        elif free and kind == "category" and len(labels) > max(10, present / 2):
            left_out[name] = "an identifier"
        else:
            columns.append(Column(name, kind, labels if kind == "category" else ()))  # type: ignore[arg-type]
    if not columns:
        raise InputError(f"{table.source} has no column left to analyse")
    return encode_like(table, Schema(tuple(columns), left_out, id_name))


def encode_like(table: Table, schema: Schema) -> Encoded:
    """Read new rows the way the schema's own table was read."""
    values, unreadable = [], {}
    for index, column in enumerate(schema.columns):
        found = distinct(table.cells.to_series(table.positions([column.name])[0]))
        if column.kind == "category":
            known = {label: code for code, label in enumerate(column.labels)}
            codes = np.array([known.get(text, UNSEEN) for text in found.texts], np.int32)
            values.append(codes[found.of_row])
            continue
        parsed = _parsed(found, column.kind)
        values.append(np.where(np.isfinite(parsed), parsed, np.nan)[found.of_row])
        if (bad := ~np.isfinite(parsed) & (found.texts != "").to_numpy()).any():
            unreadable[index] = np.flatnonzero(bad[found.of_row])
    return Encoded(schema, tuple(values), unreadable)


def category_codes(table: Table, position: int) -> np.ndarray:
    """Any column as int32 categories, missing being one."""
    found = distinct(table.cells.to_series(position))
    return (found.texts.rank("dense") - 1).cast(pl.Int32).to_numpy()[found.of_row]


def _parsed(found: Distinct, kind: str) -> np.ndarray:
    texts = found.texts.str.to_date("%Y-%m-%d", strict=False) if kind == "date" else found.texts
    return texts.cast(pl.Float64, strict=False).to_numpy()
