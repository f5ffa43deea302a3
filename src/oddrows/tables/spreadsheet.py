"""Writing xlsx, a row at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
import xlsxwriter

from oddrows.errors import InputError
from oddrows.tables.cells import as_text

_MOST_COLUMNS = 16_384
_MOST_CHARACTERS = 32_767
_EXACT_BELOW = 10**15
_MARKED = {"bg_color": "#FFE08A", "bold": True, "border": 1}
_PLAIN_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,15})?$"
_DATE_FORMATS: dict[Any, str] = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}


def write_xlsx(
    file: IO[bytes],
    batches: Iterable[pl.DataFrame],
    highlights: Mapping[str, Sequence[int] | np.ndarray],
    scratch: Path,
) -> None:
    """Text is always stored as text, so no cell becomes a formula or a link."""
    options = {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True}
    book = xlsxwriter.Workbook(file, options)
    sheet = book.add_worksheet("oddrows")
    try:
        _fill(book, sheet, batches, highlights)
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None
    finally:
        with suppress(OSError):
            sheet.row_data_fh.close()


def _fill(
    book: Any,
    sheet: Any,
    batches: Iterable[pl.DataFrame],
    highlights: Mapping[str, Sequence[int] | np.ndarray],
) -> None:
    def write_text(row: int, column: int, text: str, style: Any) -> None:
        if len(text) > _MOST_CHARACTERS:
            raise InputError(
                f"row {row:,} has a cell of more than {_MOST_CHARACTERS:,} characters, "
                "which xlsx cannot hold; use .csv or .parquet"
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            text += " "  # xlsxwriter would copy it into the sheet as XML.
        sheet.write_string(row, column, text, style)

    writers: dict[type, Callable[..., Any]] = {
        str: write_text,
        int: sheet.write_number,
        float: sheet.write_number,
        bool: sheet.write_boolean,
        type(None): sheet.write_blank,
    }
    row = 0
    for batch in batches:
        if row == 0:
            _set_up(sheet, batch)
            bold = book.add_format({"bold": True, "bottom": 1})
            for column, name in enumerate(batch.columns):
                write_text(0, column, name, bold)
            styles = [_styles(book, cells.dtype) for cells in batch]
            marked = [set(np.asarray(highlights.get(name, ())).tolist()) for name in batch.columns]
        for part in batch.iter_slices(10_000):
            for values in zip(*map(_values, part), strict=True):
                for column, value in enumerate(values):
                    style = styles[column][row in marked[column]]
                    writers.get(type(value), sheet.write_datetime)(row + 1, column, value, style)
                row += 1
        sheet.autofilter(0, 0, row, batch.width - 1)


def _set_up(sheet: Any, batch: pl.DataFrame) -> None:
    if batch.width > _MOST_COLUMNS:
        raise InputError(f"a sheet holds at most {_MOST_COLUMNS:,} columns; use .csv or .parquet")
    sheet.freeze_panes(1, 0)
    for column, cells in enumerate(batch.head(200)):
        longest = max(map(len, [cells.name, *as_text(cells).drop_nulls()]))
        sheet.set_column(column, column, min(max(longest + 3, 9), 60))


def _styles(book: Any, dtype: pl.DataType) -> tuple[Any, Any]:
    """The style of an ordinary cell, and of a highlighted one."""
    plain = {"num_format": form} if (form := _DATE_FORMATS.get(dtype.base_type())) else {}
    return book.add_format(plain) if plain else None, book.add_format(plain | _MARKED)


def _values(cells: pl.Series) -> list[Any]:
    """Numbers and dates as such where a sheet holds them exactly, and the rest as text."""
    if cells.dtype == pl.Boolean:
        return cells.to_list()
    texts = as_text(cells)
    if cells.dtype.is_float():
        exact = cells.is_finite()
    elif cells.dtype.is_integer():
        exact = cells.cast(pl.Float64).abs() < _EXACT_BELOW
    elif cells.dtype.base_type() in _DATE_FORMATS:
        is_local = getattr(cells.dtype, "time_zone", None) is None
        exact = cells.dt.year().is_between(1901, 9999) & is_local
    else:
        # A text file's numbers become numbers, but not 007 or a code too long to keep its digits.
        cells = texts.cast(pl.Float64, strict=False)
        exact = texts.str.contains(_PLAIN_NUMBER) & (texts.str.len_bytes() <= 16)
    values = texts.to_list()
    rows = exact.fill_null(False).arg_true()
    for row, value in zip(rows.to_list(), cells.gather(rows).to_list(), strict=True):
        values[row] = value
    return values
