"""Numbers and dates as a reader expects them."""

from datetime import datetime, timedelta

import numpy as np

from oddrows.profile.dates import SECONDS_PER_DAY
from oddrows.profile.schema import Column

_EPOCH = datetime(1970, 1, 1)


def format_value(column: Column, value: float) -> str:
    """An encoded number or date as text; "" if it is missing."""
    if np.isnan(value):
        return ""
    if column.kind == "date":
        return _date(float(value))
    sign = "-" if value < 0 else ""
    return f"{sign}{column.prefix}{_number(abs(float(value)))}{column.suffix}"


def _number(value: float) -> str:
    if 1e4 <= value < 1e15:
        return f"{value:.2f}".rstrip("0").rstrip(".")
    return f"{value:.6g}"


def _date(days: float) -> str:
    try:
        moment = _EPOCH + timedelta(seconds=round(days * SECONDS_PER_DAY))
    except OverflowError:
        return "after the year 9999" if days > 0 else "before the year 1"
    return moment.isoformat(" ").removesuffix(" 00:00:00")
