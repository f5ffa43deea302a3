"""What every source of a Table shares: its names, its batches and its Python objects."""

import datetime
import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from oddrows.errors import InputError
from oddrows.tables import limits
from oddrows.tables.cells import PADDING, ROWS_WORTH_COMPACTING, is_text, own_categorical, repeats
from oddrows.tables.wording import listed


def distinct_names(written: Iterable[object]) -> tuple[list[str], tuple[str, ...]]:
    """Column names, none empty and no two equal, and a note if any had to change."""
    wanted = ["" if name is None else str(name) for name in written]
    reserved = set(wanted)
    uses: dict[str, int] = {}
    names, changed = [], []
    for position, name in enumerate(wanted, 1):
        if not name or name in uses:
            stem, number = (name, uses[name] + 1) if name else ("column", position)
            while f"{stem}_{number}" in reserved:
                number += 1
            uses[name] = number
            name = f"{stem}_{number}"
            reserved.add(name)
            changed.append(name)
        uses[name] = 1
        names.append(name)
    return names, (f"Named empty or repeated headers: {listed(changed)}.",) if changed else ()


def header_name(cell: str | None) -> str:
    """A name from a file's header, on one line and without padding."""
    return " ".join((cell or "").strip(PADDING).split())


def join_batches(source: str, batches: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One frame, within the limits, with text that repeats held only once."""
    frames: list[pl.DataFrame] = []
    compact: dict[str, pl.Categorical] = {}
    rows = 0
    for batch in batches:
        rows += batch.height
        limits.check_shape(source, rows, batch.width)
        texts = [cells for cells in batch if cells.dtype == pl.String]
        _check_lengths(source, texts)
        if not frames and batch.height >= ROWS_WORTH_COMPACTING:
            compact = {cells.name: own_categorical() for cells in texts if repeats(cells)}
        frames.append(
            batch.cast({name: compact[name] for name in batch.columns if name in compact})
        )
    if not frames:
        raise no_rows(source)
    return pl.concat(frames, how="diagonal", rechunk=False)


def _check_lengths(source: str, texts: list[pl.Series]) -> None:
    for cells in texts:
        if cells.estimated_size() > limits.MAX_CELL_LENGTH and any(
            len(cell) > limits.MAX_CELL_LENGTH
            for cell in cells.filter(cells.str.len_bytes() > limits.MAX_CELL_LENGTH)
        ):
            raise limits.cell_too_long(f"column {cells.name!r} of {source}")


def with_empty_as_null(batch: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(
        [cells.replace("", None) if (cells == "").any() else cells for cells in batch]
    )


def no_rows(source: str) -> InputError:
    return InputError(f"{source} has no data rows")


def series_of(name: str, values: Sequence[Any]) -> pl.Series:
    """Python objects as a column: of their type if they have but one, and otherwise as text."""
    kinds = set(map(type, values)) - {type(None)}
    for kind, dtype in [(str, pl.String), (float, pl.Float64), (bool, pl.Boolean)]:
        if kinds <= {kind}:
            return pl.Series(name, values, dtype)
    if kinds == {datetime.date}:
        return pl.Series(name, values, pl.Date)
    return pl.Series(name, [object_text(value) for value in values], pl.String)


def object_text(value: Any) -> str | None:
    """One object as a file would have it."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, float | np.floating):
        return None if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def plain_column(cells: pl.Series) -> pl.Series:
    """A column of any type as text, numbers, booleans, dates or times."""
    dtype = cells.dtype
    if dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if dtype in (pl.Decimal, pl.Float16):
        return cells.cast(pl.String) if dtype == pl.Decimal else cells.cast(pl.Float32)
    if dtype.is_numeric() or dtype.is_temporal():
        return cells
    if is_text(cells) or dtype == pl.Boolean:
        return cells
    return series_of(cells.name, cells.to_list())
