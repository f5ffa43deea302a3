"""Excel workbooks."""

import io
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from oddrows.errors import InputError
from oddrows.tables import limits
from oddrows.tables.building import no_rows, object_text, series_of
from oddrows.tables.formats.grid import table_under
from oddrows.tables.formats.layout import HEAD_ROWS, find_layout
from oddrows.tables.formats.sheet_survey import Archive, Survey
from oddrows.tables.table import Table
from oddrows.tables.wording import listed, shortened


def read_workbook(data: bytes, source: str, sheet: str | int | None) -> Table:
    try:
        rows, notes = _load_sheet(data, source, sheet)
    except (InputError, MemoryError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in calamine is no Exception.
        cause = shortened(str(error), 200)
        raise InputError(f"{source} is a damaged or protected workbook: {cause}") from error
    table = _table_of(rows, source)
    return replace(table, notes=notes + table.notes)


def _load_sheet(
    data: bytes, source: str, sheet: str | int | None
) -> tuple[list[list[Any]], tuple[str, ...]]:
    archive = Archive(data, source) if data.startswith(b"PK") else None  # None for the old xls.
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    notes: tuple[str, ...] = ()
    if sheet is not None:
        name = _named(sheet, [about.name for about in sheets], source)
    else:
        names = [about.name for about in sheets if about.visible == SheetVisibleEnum.Visible]
        name = max(names, key=archive.size if archive else lambda name: load(name).height)
        if others := [other for other in names if other != name]:
            notes = (f"Read the fullest sheet, {name}; --sheet picks another: {listed(others)}.",)
    survey = archive.survey(name) if archive else Survey()
    limits.check_shape(
        f"sheet {name!r} of {source}", survey.rows, survey.columns, limits.MAX_SHEET_CELLS
    )
    rows: list[list[Any]] = load(name).to_python(skip_empty_area=False)
    for (row, column), error in survey.errors.items():
        rows[row][column] = error
    return rows, notes


def _named(sheet: str | int, names: list[str], source: str) -> str:
    choices = {str(number): name for number, name in enumerate(names, 1)}
    choices |= {name.casefold(): name for name in names}
    if (name := choices.get(str(sheet).casefold())) is None:
        raise InputError(f"{source} has no sheet {sheet!r}; it has {listed(names, 20)}")
    return name


def _table_of(rows: list[list[Any]], source: str) -> Table:
    texts = ((at, [object_text(cell) or "" for cell in row]) for at, row in enumerate(rows))
    head = list(islice(((at, row) for at, row in texts if any(map(str.strip, row))), HEAD_ROWS))
    if not head:
        raise no_rows(source)
    layout = find_layout([row for _, row in head], [at + 1 for at, _ in head])
    if layout.first_row == len(head):
        raise no_rows(source)
    first = head[layout.first_row][0]
    columns = [
        series_of(str(position), [None if cell == "" else cell for cell in cells])
        for position, cells in enumerate(zip(*rows[first:], strict=True))
    ]
    return table_under(layout, pl.DataFrame(columns), np.arange(first, len(rows)) + 1, source)
