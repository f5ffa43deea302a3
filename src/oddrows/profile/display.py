"""Numbers and dates as a reader expects them."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import numpy as np

from oddrows.profile.dates import SECONDS_PER_DAY
from oddrows.profile.durations import write_duration
from oddrows.profile.notation import notation_of, write_like
from oddrows.profile.schema import DURATIONS, Column

__all__ = ["format_apart", "format_value", "notation_of", "write_like"]

_EPOCH = datetime(1970, 1, 1)
_DIGITS = 6
_ALL_DIGITS = 17


def format_value(column: Column, value: float) -> str:
    """An encoded number or date as text for a sentence; "" if it is missing."""
    return _format(column, float(value), _DIGITS)


def format_apart(
    column: Column | None, values: Iterable[float], digits: int = _DIGITS
) -> list[str]:
    """Several values for one sentence, with as many digits as tell the different ones apart.

    ``digits`` is the least number of significant ones. Without a column they are plain numbers.
    """
    column = column or Column("", "number")
    numbers = [float(value) for value in values]
    different = {number for number in numbers if not np.isnan(number)}
    # Dates that differ by less than can be shown would otherwise all get six decimals.
    most = len({_format(column, number, _ALL_DIGITS) for number in different})
    while len({_format(column, number, digits) for number in different}) < most:
        digits += 1
    return [_format(column, number, digits) for number in numbers]


def _format(column: Column, value: float, digits: int) -> str:
    if np.isnan(value):
        return ""
    if column.kind == "date":
        return _date(value, min(max(digits - _DIGITS, 0), 6))
    if column.style in DURATIONS:
        text = write_duration(value, decimals=min(max(digits - _DIGITS, 0), 9))
        return text.rstrip("0").rstrip(".") if "." in text else text
    sign = "-" if value < 0 else ""
    return f"{sign}{column.prefix}{_number(abs(value), digits)}{column.suffix}"


def _number(value: float, digits: int) -> str:
    if digits == _ALL_DIGITS:
        return repr(value).removesuffix(".0")
    if 10.0 ** min(digits, 4) <= value < 1e15:
        # Whole digits are never rounded away, and by default neither are the cents.
        decimals = max(digits - len(str(int(value))), 2 if digits >= _DIGITS else 0)
        text = f"{value:.{decimals}f}"
        return text.rstrip("0").rstrip(".") if decimals else text
    return f"{float(f'{value:.{digits}g}'):.{max(digits, _DIGITS)}g}"


def _date(days: float, decimals: int) -> str:
    try:
        moment = _EPOCH + timedelta(seconds=round(days * SECONDS_PER_DAY, decimals))
    except OverflowError:
        return "after the year 9999" if days > 0 else "before the year 1"
    text = moment.isoformat(" ")
    return text.rstrip("0") if moment.microsecond else text.removesuffix(" 00:00:00")
