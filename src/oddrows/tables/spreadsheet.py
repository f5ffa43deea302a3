"""Writing xlsx. XlsxWriter makes the workbook around the rows, and polars spells the rows.

XlsxWriter takes one Python call per cell, which is over ten times slower.
"""

import io
import re
import shutil
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
import xlsxwriter

from oddrows.errors import InputError
from oddrows.tables import sheet_cells
from oddrows.tables.cells import as_text
from oddrows.tables.formats.sheet_survey import column_letters
from oddrows.tables.sheet_cells import MOST_CHARACTERS, escaped, numbers_of

_MOST_COLUMNS = 16_384
_CELLS_AT_ONCE = 200_000
_SHEET = "xl/worksheets/sheet1.xml"
_NUMBER_STYLES = [
    *("General", sheet_cells.DATE, sheet_cells.DATE_AND_TIME),
    *map(sheet_cells.with_decimals, range(1, sheet_cells.MOST_DECIMALS + 1)),
]
_STYLES = {
    "header": {"bold": True, "bottom": 1},
    **{style: {"num_format": style} for style in _NUMBER_STYLES},
    **{
        f"marked {style}": {"num_format": style, "bg_color": "#FFE08A", "bold": True, "border": 1}
        for style in _NUMBER_STYLES
    },
}


def write_xlsx(
    file: IO[bytes],
    batches: Iterable[pl.DataFrame],
    highlights: Mapping[str, Sequence[int] | np.ndarray],
    scratch: Path,
) -> None:
    """Text is always stored as text, so no cell becomes a formula or a link."""
    styles, head, count = _style_numbers(), pl.DataFrame(), 0
    with (scratch / ".rows").open("w+b") as rows:
        for batch in batches:
            if batch.width > _MOST_COLUMNS:
                raise InputError(
                    f"a sheet holds at most {_MOST_COLUMNS:,} columns; use .csv or .parquet"
                )
            if not head.width:
                head = batch.head(200)
                names = [_Column(pl.Series([name]), [], styles, "header") for name in batch.columns]
                _write_rows(rows, names, 0)
            columns = [
                _Column(
                    cells.alias(""), np.asarray(highlights.get(cells.name, ()), int) - count, styles
                )
                for cells in batch
            ]
            _write_rows(rows, columns, count + 1)
            count += batch.height
        _pack(
            file,
            _workbook(head, count),
            rows,
            f"A1:{column_letters(max(head.width, 1))}{count + 1}",
        )


class _Column:
    """One column's cells: each a number, or else text, and each with its style."""

    def __init__(
        self,
        cells: pl.Series,
        marked: Sequence[int] | np.ndarray,
        styles: dict[str, str],
        style: str = "",
    ) -> None:
        self.is_boolean = cells.dtype == pl.Boolean
        numbers, number_style = numbers_of(cells)
        if style or self.is_boolean:
            numbers = cells.cast(pl.Int8).cast(pl.String) if self.is_boolean else numbers.clear(1)
        is_marked = pl.Series(np.isin(np.arange(len(cells)), marked))
        plain, bright = styles[style or number_style], styles[f"marked {number_style}"]
        texts = as_text(cells) if numbers.has_nulls() else numbers.clear(len(cells))
        self.frame = pl.DataFrame({"number": numbers, "text": texts}).with_columns(
            style=pl.when(is_marked).then(pl.lit(bright)).otherwise(pl.lit(plain))
        )

    def xml(self, letters: str, rows: pl.Series, start: int) -> pl.Series:
        part = self.frame.slice(start, len(rows))
        if (too_long := part["text"].str.len_chars() > MOST_CHARACTERS).any():
            raise InputError(
                f"row {int(rows.filter(too_long)[0]) - 1:,} has a cell of more than "
                f"{MOST_CHARACTERS:,} characters, which xlsx cannot hold; use .csv or .parquet"
            )
        kind = ' t="b"' * self.is_boolean
        content = pl.coalesce(
            pl.lit(f"{kind}><v>") + pl.col("number") + pl.lit("</v></c>"),
            pl.lit(' t="inlineStr"><is><t xml:space="preserve">')
            + pl.lit(escaped(part["text"]))
            + pl.lit("</t></is></c>"),
            pl.lit("/>"),
        )
        opening = [pl.lit(f'<c r="{letters}'), pl.lit(rows), pl.lit('"'), pl.col("style")]
        return part.select(pl.concat_str(*opening, content).alias(letters)).to_series()


def _write_rows(file: IO[bytes], columns: list[_Column], first_row: int) -> None:
    height = columns[0].frame.height
    step = max(_CELLS_AT_ONCE // len(columns), 1_000)
    for start in range(0, height, step):
        rows = pl.Series(np.arange(start, min(start + step, height)) + first_row + 1).cast(
            pl.String
        )
        cells = [each.xml(column_letters(at), rows, start) for at, each in enumerate(columns, 1)]
        lines = pl.concat_str(pl.lit('<row r="'), rows, pl.lit('">'), *cells, pl.lit("</row>"))
        file.write(pl.select(lines.str.join()).item().encode())


def _workbook(head: pl.DataFrame, count: int) -> zipfile.ZipFile:
    """A workbook fit for these rows. Its only cells are one of each style, in their order."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet("oddrows")
        for column, style in enumerate(_STYLES.values()):
            sheet.write_number(0, column, 0, book.add_format(style))
        sheet.freeze_panes(1, 0)
        for column, cells in enumerate(head):
            longest = max(map(len, [cells.name, *as_text(cells).alias("").drop_nulls()]))
            sheet.set_column(column, column, min(max(longest + 3, 9), 60))
        if head.width:
            sheet.autofilter(0, 0, count, head.width - 1)
    return zipfile.ZipFile(content)


def _style_numbers() -> dict[str, str]:
    """Each style's attribute, as XlsxWriter numbers them."""
    sheet = _workbook(pl.DataFrame(), 0).read(_SHEET).decode()
    return dict(zip(_STYLES, re.findall(r'<c r="\w+"( s="\d+")?', sheet), strict=True))


def _pack(file: IO[bytes], workbook: zipfile.ZipFile, rows: IO[bytes], extent: str) -> None:
    before, _, after = re.split(rb"</?sheetData>", workbook.read(_SHEET))
    before = re.sub(rb'(?<=<dimension ref=")[^"]*', extent.encode(), before)
    is_huge = rows.tell() > zipfile.ZIP64_LIMIT - 2**24
    rows.seek(0)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=2) as archive:
        for name in workbook.namelist():
            if name != _SHEET:
                archive.writestr(name, workbook.read(name))
        with archive.open(_SHEET, "w", force_zip64=is_huge) as sheet:
            sheet.write(before + b"<sheetData>")
            shutil.copyfileobj(rows, sheet, 2**20)
            sheet.write(b"</sheetData>" + after)
