"""Arrow's types that polars cannot take, or would take without their meaning."""

import json
import re
import uuid
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from oddrows.tables.converting import Converted, from_objects, from_polars, numbers_as_text

_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)")
_WEEKDAYS = ["THU", "FRI", "SAT", "SUN", "MON", "TUE", "WED"]  # From the first day of 1970.
_NUMPY_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D", "h": "m", "H": "m", "min": "m", "T": "m"}


def from_arrow(cells: Any, field: pa.Field | None = None) -> Converted:
    extension, details = _extension(cells.type, field)
    if isinstance(cells.type, pa.BaseExtensionType):
        cells = cells.cast(cells.type.storage_type)
    kind = cells.type
    if pa.types.is_dictionary(kind) and not pa.types.is_string(kind.value_type):
        return from_arrow(cells.cast(kind.value_type))
    if extension == "arrow.uuid" or details.get("type_name") == "uuid":
        return from_objects([value and str(uuid.UUID(bytes=value)) for value in cells.to_pylist()])
    if extension == "arrow.bool8":
        return from_polars(pl.Series(cells) != 0)
    if extension == "pandas.period":
        return Converted(_periods(pl.Series(cells), details["freq"]))
    if extension == "pandas.interval":
        return from_objects([_interval(ends, details["closed"]) for ends in cells.to_pylist()])
    if pa.types.is_decimal(kind) and (kind.bit_width != 128 or kind.scale < 0):
        return numbers_as_text(pl.Series(cells.cast(pa.string())))
    if details.get("type_name") == "numeric":  # PostgreSQL's, which its driver gives as text.
        return numbers_as_text(pl.Series(cells))
    if pa.types.is_timestamp(kind) and (offset := _OFFSET.fullmatch(kind.tz or "")):
        return Converted(_with_offset(cells, *offset.groups()))
    if pa.types.is_interval(kind):
        return from_objects([each and _seconds(each) for each in cells.to_pylist()])
    if pa.types.is_map(kind):
        return from_objects([None if pairs is None else dict(pairs) for pairs in cells.to_pylist()])
    if pa.types.is_nested(kind) or pa.types.is_run_end_encoded(kind):
        return from_objects(cells.to_pylist())
    return from_polars(pl.Series(cells))


def _extension(kind: pa.DataType, field: pa.Field | None) -> tuple[str, dict[str, Any]]:
    """A type's name and parameters. They stay in the field unless its library is imported."""
    metadata = (field and field.metadata) or {}
    name = metadata.get(b"ARROW:extension:name", b"").decode()
    details = metadata.get(b"ARROW:extension:metadata")
    if isinstance(kind, pa.OpaqueType):
        return kind.extension_name, {"type_name": kind.type_name}
    if isinstance(kind, pa.BaseExtensionType):
        name = kind.extension_name
        details = kind.__arrow_ext_serialize__() if isinstance(kind, pa.ExtensionType) else None
    return name, json.loads(details) if details and name.startswith("pandas.") else {}


def _with_offset(cells: Any, sign: str, hours: str, minutes: str) -> pl.Series:
    """polars knows no zone such as +05:30, so those times become text, offset and all."""
    naive = cells.cast(pa.timestamp(cells.type.unit))
    if minutes == "00" and int(hours) <= 12:
        return from_polars(pl.Series(cells)).cells
    times = from_polars(pl.Series(naive)).cells
    if times.dtype == pl.String:
        return from_polars(pl.Series(naive.cast(pa.timestamp(cells.type.unit, "UTC")))).cells
    local = times.dt.offset_by(f"{sign.strip('+')}{int(hours)}h{int(minutes)}m")
    return local.dt.to_string(f"%Y-%m-%d %H:%M:%S%.f{sign}{hours}:{minutes}")


def _periods(ordinals: pl.Series, frequency: str) -> pl.Series:
    """As pandas prints them. It stores how many periods have passed since 1970."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    counts = ordinals.fill_null(0).to_numpy()
    if unit == "Q":
        texts = pl.Series([f"{1970 + count // 4}Q{count % 4 + 1}" for count in counts.tolist()])
    elif unit == "W":
        last_day = _WEEKDAYS.index(anchor)
        ends = (counts * 7 + last_day - 7 * (last_day >= _WEEKDAYS.index("SUN"))).astype("M8[D]")
        texts = pl.Series((ends - 6).astype(str)) + "/" + pl.Series(ends.astype(str))
    elif unit == "B":
        texts = pl.Series(np.busday_offset(np.zeros(1, "M8[D]"), counts).astype(str))
    else:
        times = (counts * (60 if unit in "hH" else 1)).astype(f"M8[{_NUMPY_UNITS.get(unit, unit)}]")
        texts = pl.Series(times.astype(str)).str.replace("T", " ")
    return texts.set(ordinals.is_null(), None)


def _interval(ends: dict[str, Any] | None, closed: str) -> str | None:
    if ends is None or ends["left"] is None:
        return None
    opening, closing = "(["[closed in ("left", "both")], ")]"[closed in ("right", "both")]
    return f"{opening}{ends['left']}, {ends['right']}{closing}"


def _seconds(interval: pa.MonthDayNano) -> float:
    """A month counts 30 days, as when PostgreSQL compares intervals."""
    return (interval.months * 30 + interval.days) * 86_400 + interval.nanoseconds / 1e9
