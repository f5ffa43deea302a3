"""Dates and timestamps as people write them, as days since 1970."""

import re
from collections.abc import Callable
from datetime import date

import numpy as np
import polars as pl

from oddrows.profile.clock import TIME_OF_DAY, offset_of, seconds_of
from oddrows.profile.schema import Column, Style
from oddrows.profile.spelling import Spelling, compare_readings
from oddrows.tables.cells import Texts, distinct

SECONDS_PER_DAY = 86_400
TICKS_PER_DAY: dict[Style, float] = {
    "epoch-s": 86_400.0,
    "epoch-ms": 86_400e3,
    "epoch-us": 86_400e6,
    "epoch-ns": 86_400e9,
}
_EPOCH = date(1970, 1, 1).toordinal()

MONTH_NAMES = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTHS = {
    name[:length]: number for number, name in enumerate(MONTH_NAMES, 1) for length in (3, 4, 9)
}
_WEEKDAY = r"(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*),? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLEAR_FORMS = [
    re.compile(form)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?|[a-z]{3})(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?:\.0)?",
        r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
    )
]
_EITHER_ORDER = re.compile(rf"(?P<first>\d\d?)([-/])(?P<then>\d\d?)\2{_YEAR}")
_FORMS = [*_CLEAR_FORMS, _EITHER_ORDER]
_FRACTION = r"[.,]\d+"
_PERHAPS = re.compile(r"\d\D+\d+\D+\d|^\d{8}|[A-Za-z]{3}.*\d\d")
_ISO_TIMESTAMP = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]+)?Z?$"
_TIME_START = r"(?:T|,? +)\d\d?:\d\d"
_SHORT_YEAR = r"^(?:\D*\d\d?\D+(?:\d\d?\D+)?)\d\d(?:$|[T, ])"
_FIRST_YEAR = Column.first_year


def looks_like_dates(found: Texts) -> bool:
    """A quick test that every column of dates passes, and most other columns fail."""
    sample = found.sample
    wanted = sample.counts.sum() / 2
    for text, count in zip(sample.texts.to_list(), sample.counts.tolist(), strict=True):
        if len(text) <= 60 and _PERHAPS.search(text):
            day = re.split(_TIME_START, text)[0]
            if _day(day, "day-first") is not None or _day(day, "month-first") is not None:
                wanted -= count
            if wanted < 0:
                return True
    return False


def find_date_order(found: Texts) -> Spelling:
    """Whether the day or the month comes first in 3/4/2024, as far as the column tells."""
    if not found.texts.str.contains(r"^\d\d?[-/]\d").any():
        return Spelling("")
    days = distinct(_split(found.texts)[0])
    by_day = _each(days, lambda text: _day(text, "day-first"))
    by_month = _each(days, lambda text: _day(text, "month-first"))
    shown, unclear = compare_readings(found, {"day-first": by_day, "month-first": by_month})
    if shown:
        return shown
    # A few such cells among clear dates are findings, and no reason to stop.
    if found.rows(unclear) <= 0.05 * found.rows(found.present):
        return Spelling("")
    return Spelling("day-first", unclear=str(found.texts.filter(unclear).min()), is_open=True)


def find_century(found: Texts, column: Column) -> int:
    """The first of the hundred years that keep two-digit years together and out of the future."""
    if not found.sample.texts.str.contains(_SHORT_YEAR).any():
        return _FIRST_YEAR
    days = distinct(_split(found.texts)[0])
    early, late = (
        _each(days, lambda text, first=first: _day(text, column.style, first))  # type: ignore[misc]
        for first in (1900, 2000)
    )
    is_short = np.isfinite(early + late) & (early != late)
    years = early[is_short].astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 70
    rows = np.bincount(years, found.counts[is_short], 100)
    if not rows.any():
        return _FIRST_YEAR
    # A year ahead costs as much as four more years of spread: cards expire, but nobody is
    # born, in the future. Of the windows that read the column alike, the usual one is kept.
    starts = np.array(sorted(range(1900, 2000), key=lambda start: abs(start - _FIRST_YEAR)))
    read = starts[:, None] + (np.arange(100) - starts[:, None]) % 100
    mean = read @ rows / rows.sum()
    ahead = np.maximum(read - date.today().year - 1, 0)
    age = np.maximum(date.today().year - mean, 0)
    cost = (np.abs(read - mean[:, None]) + 4 * ahead) @ rows / rows.sum() + 0.6 * age
    return int(starts[cost.round(6).argmin()])


def parse_dates(texts: pl.Series, column: Column) -> np.ndarray:
    """Each text's moment, in UTC if it has an offset or a zone; NaN where it is no date."""
    is_iso = texts.str.contains(_ISO_TIMESTAMP).to_numpy()
    if not is_iso.any():
        return _parse_any(texts, column)
    form = f"%Y-%m-%d{texts[int(is_iso.argmax())][10]}%H:%M:%S"
    if texts.str.len_bytes().max() == 19:
        stamps = texts
    elif column.has_fractions and texts.str.contains(".", literal=True).any():
        stamps, form = texts.str.strip_suffix("Z"), f"{form}%.f"
    else:
        stamps = texts.str.head(19)
    moments = stamps.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    days = native_days(moments, column.has_fractions)
    if len(rest := np.flatnonzero(~is_iso | np.isnan(days))):
        days[rest] = _parse_any(texts.gather(rest), column)
    return days


def _parse_any(texts: pl.Series, column: Column) -> np.ndarray:
    """Even when every timestamp is different, their days and their times of day are few."""
    day_texts, times = _split(texts)
    days = _each(distinct(day_texts), lambda text: _day(text, column.style, column.first_year))
    if times is None:
        return days
    seconds = days * SECONDS_PER_DAY + _each(distinct(times.str.replace(_FRACTION, "")), _seconds)
    ticks = seconds * 1e6
    if column.has_fractions and times.str.contains(_FRACTION).any():
        digits = times.str.extract(r":\d\d:\d\d[.,]([0-9]{1,6})").str.pad_end(6, "0")
        ticks += digits.cast(pl.Float64).fill_null(0).to_numpy()
    return _as_days(ticks)


def native_days(cells: pl.Series, has_fractions: bool) -> np.ndarray:
    """Dates or timestamps that are not text, as days."""
    if has_fractions and cells.dtype != pl.Date and cells.dtype != pl.Datetime("ms"):
        return _as_days(cells.dt.epoch("us").to_numpy())
    unit, ticks = ("ms", 1e3) if has_fractions and cells.dtype != pl.Date else ("s", 1e6)
    return _as_days(cells.dt.epoch(unit).to_numpy() * ticks)  # type: ignore[arg-type]


def _as_days(microseconds: np.ndarray) -> np.ndarray:
    days = microseconds / 1e6
    days /= SECONDS_PER_DAY
    return days


def parts_of(text: str, style: Style) -> tuple[dict[str, tuple[int, int]], int] | None:
    """Where a date's year, month and so on stand in it, and its zone's offset in seconds."""
    day = re.split(_TIME_START, text)[0]
    if not (matches := [match for form in _FORMS if (match := form.fullmatch(day.lower()))]):
        return None
    if time := TIME_OF_DAY.search(text.lower(), len(day)):
        matches[1:] = [time]
    order = ("month", "day") if style == "month-first" else ("day", "month")
    renamed = dict(zip(("first", "then"), order, strict=True))
    spans = {
        renamed.get(part, part): match.span(part)
        for match in matches[: 1 + bool(time)]
        for part, own in match.groupdict().items()
        if own and part not in ("mark", "zone", "offset")
    }
    return spans, (offset_of(time) or 0) if time else 0


def _split(texts: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    times = texts.str.extract(f"{_TIME_START}.*$", 0)
    if times.null_count() == len(times):
        return texts, None
    times = times.fill_null("")
    return texts.to_frame().select(pl.first().str.strip_suffix(times)).to_series(), times


def _each(found: Texts, parse: Callable[[str], float | None]) -> np.ndarray:
    return np.array([parse(text) for text in found.texts.to_list()], np.float64)[found.of_row]


def _day(text: str, style: Style, first_year: int = _FIRST_YEAR) -> int | None:
    text = text.lower()
    for form in _CLEAR_FORMS:
        if match := form.fullmatch(text):
            return _ordinal(match["year"], match["month"], match["day"], first_year)
    if not (match := _EITHER_ORDER.fullmatch(text)):
        return None
    first, _, then, year = match.groups()
    readings = {
        "day-first": _ordinal(year, then, first, first_year),
        "month-first": _ordinal(year, first, then, first_year),
    }
    possible = set(readings.values()) - {None}
    return readings.get(style, possible.pop() if len(possible) == 1 else None)


def _ordinal(year: str, month: str, day: str, first_year: int) -> int | None:
    full = int(year) if len(year) == 4 else first_year + (int(year) - first_year) % 100
    try:
        return date(full, _MONTHS.get(month) or int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        return None


def _seconds(text: str) -> float | None:
    return seconds_of(text.lstrip("T, ")) if text else 0
