"""Dates and timestamps as people write them, as days since 1970."""

import re
from collections.abc import Callable
from datetime import date

import numpy as np
import polars as pl

from oddrows.profile.schema import Style
from oddrows.profile.spelling import Spelling, compare_readings
from oddrows.tables.cells import Texts, distinct

SECONDS_PER_DAY = 86_400
_EPOCH = date(1970, 1, 1).toordinal()

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, 9)
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLEAR_FORMS = [
    re.compile(form)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?|[a-z]{3})(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
    )
]
_EITHER_ORDER = re.compile(rf"(\d\d?)([-/])(\d\d?)\2{_YEAR}")
_PERHAPS = re.compile(r"\d\D+\d+\D+\d|^\d{8}|[A-Za-z]{3}.*\d\d")
_ISO_TIMESTAMP = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]+)?Z?$"
_TIME_START = r"(?:T|,? +)\d\d?:\d\d"
_TIME = re.compile(
    r"(?:t|,? +)(\d\d?):([0-5]\d)(?::([0-5]\d))? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)? ?(?:([-+])(\d\d):?(\d\d)?)?"
)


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


def parse_dates(texts: pl.Series, style: Style) -> np.ndarray:
    """Each text's moment to the second, in UTC if it has an offset; NaN where it is no date."""
    is_iso = texts.str.contains(_ISO_TIMESTAMP).to_numpy()
    if not is_iso.any():
        return _parse_any(texts, style)
    mark = texts[int(is_iso.argmax())][10]
    stamps = texts if texts.str.len_bytes().max() == 19 else texts.str.head(19)
    moments = stamps.str.to_datetime(f"%Y-%m-%d{mark}%H:%M:%S", strict=False, cache=False)
    days = native_days(moments)
    if len(rest := np.flatnonzero(~is_iso | np.isnan(days))):
        days[rest] = _parse_any(texts.gather(rest), style)
    return days


def _parse_any(texts: pl.Series, style: Style) -> np.ndarray:
    """Even when every timestamp is different, their days and their times of day are few."""
    day_texts, time_texts = _split(texts)
    days = _each(distinct(day_texts), lambda text: _day(text, style))
    if time_texts is None:
        return days
    return (days * SECONDS_PER_DAY + _each(distinct(time_texts), _seconds)) / SECONDS_PER_DAY


def native_days(cells: pl.Series) -> np.ndarray:
    """Dates or timestamps that are not text, as days."""
    return np.divide(cells.dt.epoch("s").to_numpy(), SECONDS_PER_DAY)


def _split(texts: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    times = texts.str.extract(f"{_TIME_START}.*$", 0)
    if times.null_count() == len(times):
        return texts, None
    times = times.fill_null("")
    days = texts.to_frame().select(pl.first().str.strip_suffix(times)).to_series()
    return days, times.str.replace(r"[.,]\d+", "")


def _each(found: Texts, parse: Callable[[str], int | None]) -> np.ndarray:
    return np.array([parse(text) for text in found.texts.to_list()], np.float64)[found.of_row]


def _day(text: str, style: Style) -> int | None:
    text = text.lower()
    for form in _CLEAR_FORMS:
        if match := form.fullmatch(text):
            return _ordinal(match["year"], match["month"], match["day"])
    if not (match := _EITHER_ORDER.fullmatch(text)):
        return None
    first, _, second, year = match.groups()
    readings = {
        "day-first": _ordinal(year, second, first),
        "month-first": _ordinal(year, first, second),
    }
    possible = set(readings.values()) - {None}
    return readings.get(style, possible.pop() if len(possible) == 1 else None)


def _ordinal(year: str, month: str, day: str) -> int | None:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        return (
            date(century + int(year), _MONTHS.get(month) or int(month), int(day)).toordinal()
            - _EPOCH
        )
    except ValueError:
        return None


def _seconds(text: str) -> int | None:
    if not text:
        return 0
    if not (match := _TIME.fullmatch(text.lower() if text[0] in "T," else f" {text.lower()}")):
        return None
    hour, minute, second, half, sign, zone_hours, zone_minutes = match.groups()
    if int(hour) > (12 if half else 23):
        return None
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    offset = (int(zone_hours or 0) * 60 + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return (hours * 60 + int(minute) - offset) * 60 + int(second or 0)
