"""Columns as the cells of an xlsx sheet, a whole column at a time."""

from typing import NamedTuple, cast

import polars as pl

from oddrows.tables.cells import as_text

MOST_CHARACTERS = 32_767
MOST_DECIMALS = 6
DATE, DATE_AND_TIME = "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"
PLAIN_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,15})?$"

_EXACT_BELOW = 10**15  # A sheet keeps fifteen digits.
_SERIAL_OF_1970 = 25_569
_UNWRITABLE = [*range(9), *range(11, 32), 0xFFFE, 0xFFFF]
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {chr(c): f"_x{c:04X}_" for c in _UNWRITABLE}


class Numbers(NamedTuple):
    """The cells that a sheet holds exactly as numbers or dates; null for the others."""

    values: pl.Series
    style: str = "General"


def with_decimals(count: int) -> str:
    return f"0.{'0' * count}"


def escaped(texts: pl.Series) -> pl.Series:
    """Text for an XML element. Characters that XML forbids are spelled as Excel spells them."""
    if texts.str.contains("_x", literal=True).any():
        texts = texts.str.replace_all(r"_(x[0-9A-Fa-f]{4})", "_x005F_$1")
    return texts.str.replace_many(_ESCAPES)


def numbers_of(cells: pl.Series) -> Numbers:
    if cells.dtype.is_float():
        return Numbers(_only(as_text(cells), cells.is_finite()))
    if cells.dtype.is_integer():
        return Numbers(_only(as_text(cells), cells.cast(pl.Float64).abs() < _EXACT_BELOW))
    if cells.dtype in (pl.Date, pl.Datetime) and not getattr(cells.dtype, "time_zone", None):
        serials = cells.dt.epoch("us") / 86_400e6 + _SERIAL_OF_1970
        exact = cells.dt.year().is_between(1901, 9999)
        return Numbers(
            _only(as_text(serials), exact), DATE if cells.dtype == pl.Date else DATE_AND_TIME
        )
    return _numbers_in_text(as_text(cells))


def _numbers_in_text(texts: pl.Series) -> Numbers:
    """A text file's numbers become numbers where the sheet then shows them as they were written.

    That leaves out 007, a code too long to keep its digits, and versions such as 1.1 and 1.10.
    """
    plain = _only(texts, texts.str.contains(PLAIN_NUMBER) & (texts.str.len_bytes() <= 16))
    written = plain.drop_nulls()
    if not written.str.contains(r"\.\d*0$|^-0$").any():
        return Numbers(plain)
    decimals = (written.str.len_bytes() - written.str.find(".", literal=True) - 1).fill_null(0)
    if 0 < decimals.min() == decimals.max() <= MOST_DECIMALS:  # type: ignore[operator]
        return Numbers(plain, with_decimals(cast(int, decimals.max())))
    spellings = written.unique()
    are_codes = spellings.cast(pl.Float64).n_unique() < len(spellings)
    # 5.0 among 2.25 is how most programs write a float; 1.10 among 1.9 is not.
    return Numbers(_only(plain, ~plain.str.contains(r"\.\d+0$") & (not are_codes)))


def _only(texts: pl.Series, where: pl.Series) -> pl.Series:
    return pl.select(pl.when(where).then(texts)).to_series()
