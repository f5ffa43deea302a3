"""Months, quarters and weeks, as labels and as parts of a date."""

import re

import numpy as np

_YEAR = r"(?:19|20)\d\d"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_FULL_MONTH = rf"{_MONTH}(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_PART = rf"(?:q[1-4]|h[12]|[wmp]\d\d?|{_FULL_MONTH})"
_PERIOD = re.compile(
    rf"(?:fy ?)?{_YEAR}(?:[-/ ]?(?:{_PART}|0[1-9]|1[0-2])|[-/](?:{_YEAR}|\d\d))?|fy ?\d\d"
    rf"|(?:{_PART}|\d\d?)[-/ ]{_YEAR}|{_FULL_MONTH}(?:[- ]\d\d)?"
    rf"|{_YEAR}-\d\d-\d\d.*|\d\d?[-/.]\d\d?[-/.]{_YEAR}.*"
)


def is_period(label: str) -> bool:
    """Whether a label is such as 2024, 2024-03, 2024Q1, FY24 or March."""
    return bool(_PERIOD.fullmatch(label.lower()))


def calendar_parts(days: np.ndarray) -> list[np.ndarray]:
    """The year, month, day of the month and day of the year of each date."""
    dates = np.clip(np.nan_to_num(np.floor(days)), -1e6, 1e6).astype("datetime64[D]")
    years, months = dates.astype("datetime64[Y]"), dates.astype("datetime64[M]")
    parts = (months - years, dates - months, dates - years)
    return [years.astype(int) + 1970, *(part.astype(int) + 1 for part in parts)]
