"""Why a row was flagged, in the table's own words and units."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddrows.latent.arrays import require_shape
from oddrows.latent.codings import weekdays_and_hours
from oddrows.latent.features import present
from oddrows.profile.display import format_value
from oddrows.profile.schema import UNSEEN, Column
from oddrows.tables.wording import shortened

_OUTLIER = "known outlier"
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MOST_COLUMNS = 3
_SHARE_WORTH_NAMING = 0.3


@dataclass(frozen=True)
class UsualNumber:
    """A number or date in one class of rows. Nine in ten are from ``low`` to ``high``."""

    lowest: float
    low: float
    typical: float
    high: float
    highest: float
    is_whole: bool
    missing_share: float
    suspects: tuple[tuple[float, float], ...]
    """The exact values that outliers repeat, each with its share of these rows."""

    def __post_init__(self) -> None:
        require_shape(np.array([self.lowest, self.typical, self.highest, self.missing_share]), 4)
        _require_shares([self.missing_share, *self.suspect_shares.values()])

    @cached_property
    def suspect_shares(self) -> dict[float, float]:
        return dict(self.suspects)

    def compare(self, column: Column, value: float, expected: float | None) -> str:
        if math.isnan(value):
            return _share_of_normal_rows(self.missing_share)
        if self.missing_share == 1:
            return "missing in all normal rows"
        if value > self.highest:
            return f"normal rows: at most {format_value(column, self.highest)}"
        if value < self.lowest:
            return f"normal rows: at least {format_value(column, self.lowest)}"
        if expected is not None and math.isnan(expected):
            return "similar normal rows: missing"
        if expected is not None and (rounded := self._rounded(expected, value)) != value:
            return f"similar normal rows: about {format_value(column, rounded)}"
        if self.low <= value <= self.high or self.low == self.high:
            return f"normal rows: typically {format_value(column, self.typical)}"
        low, high = format_value(column, self.low), format_value(column, self.high)
        return f"normal rows: mostly {low} to {high}"

    def likeness(self, column: Column, value: float, normal: "UsualNumber") -> str:
        """A clause on what these rows, the known outliers, share with a value; empty if nothing."""
        if math.isnan(value):
            return _share_of_outliers(self.missing_share, normal.missing_share)
        is_shared = self.missing_share <= 0.5 and self.low <= value <= self.high
        is_apart = not self.low <= normal.typical <= self.high
        is_narrow = self.high - self.low < (normal.high - normal.low) / 2
        # A value past all normal rows speaks for itself.
        if not (is_shared and (is_apart or is_narrow) and normal.lowest <= value <= normal.highest):
            return ""
        low, high = format_value(column, self.low), format_value(column, self.high)
        return f"; known outliers: mostly {low}" + (f" to {high}" if low != high else "")

    def _rounded(self, expected: float, value: float) -> float:
        """An estimate, to the digits that tell it from ``value``."""
        digits = 1 - math.floor(math.log10(abs(expected - value) or 1))
        rounded = round(expected, min(digits, 0) if self.is_whole else digits)
        return min(max(rounded, self.lowest), self.highest)


@dataclass(frozen=True, eq=False)
class UsualCategory:
    shares: np.ndarray
    """Of the rows of one class, per category."""

    def __post_init__(self) -> None:
        require_shape(self.shares, None)
        _require_shares(self.shares)

    @property
    def typical(self) -> int:
        return int(self.shares.argmax())

    def compare(self, column: Column, value: int, expected: int | None) -> str:
        if value == UNSEEN:
            return "never seen in training"
        if expected is None or expected in (value, UNSEEN) or not self.shares[value]:
            return _share_of_normal_rows(self.shares[value])
        return f"similar normal rows: {shortened(column.labels[expected]) or 'missing'}"

    def likeness(self, column: Column, value: int, normal: "UsualCategory") -> str:
        """As for a number."""
        if value == UNSEEN:
            return ""
        return _share_of_outliers(self.shares[value], normal.shares[value])


@dataclass(frozen=True, eq=False)
class UsualTime:
    """When the rows of one class happen: their shares per weekday and per hour of the day."""

    weekdays: np.ndarray
    hours: np.ndarray
    missing_share: float

    def __post_init__(self) -> None:
        require_shape(self.weekdays, 7)
        require_shape(self.hours, 24)
        _require_shares([*self.weekdays, *self.hours, self.missing_share])

    @property
    def typical(self) -> float:
        """The commonest hour of the commonest weekday, in the first full week of 1970."""
        return float(4 + self.weekdays.argmax() + (self.hours.argmax() + 0.5) / 24)

    def compare(self, column: Column, value: float, expected: object) -> str:
        if math.isnan(value):
            return _share_of_normal_rows(self.missing_share)
        even = UsualTime(np.full(7, 1 / 7), np.full(24, 1 / 24), 0.0)
        words, share, _ = self._most_telling(value, even)
        return f"{words}, {_share_of_normal_rows(share)}"

    def against(self, value: float, outliers: "UsualTime") -> str:
        """The hour or the weekday, whichever is more like the known outliers'."""
        words, share, known = self._most_telling(value, outliers)
        return f"{words}, {_share_of_normal_rows(share)}{_share_of_outliers(known, share)}"

    def likeness(self, column: Column, value: float, normal: "UsualTime") -> str:
        """As for a number that is missing."""
        return _share_of_outliers(self.missing_share, normal.missing_share)

    def _most_telling(self, value: float, other: "UsualTime") -> tuple[str, float, float]:
        day, hour = (int(part[0]) for part in weekdays_and_hours(np.array([value])))
        options = [(f"on a {_WEEKDAYS[day]}", self.weekdays[day], other.weekdays[day])]
        if np.count_nonzero(self.hours) > 1:
            span = f"between {hour}:00 and {hour + 1}:00"
            options.append((span, self.hours[hour], other.hours[hour]))
        return max(options, key=lambda option: (option[2] + 1e-9) / (option[1] + 1e-9))


Usual = UsualNumber | UsualCategory | UsualTime


def usual_times(days: np.ndarray, counts: np.ndarray) -> UsualTime:
    missing = np.isnan(days)
    shares = counts * ~missing / counts.sum()
    weekdays, hours = (part.astype(int) for part in weekdays_and_hours(days))
    by_part = np.bincount(weekdays, shares, 7), np.bincount(hours, shares, 24)
    return UsualTime(*by_part, float(np.average(missing, weights=counts)))


def usual_values(
    column: Column, values: np.ndarray, counts: np.ndarray, suspects: tuple[float, ...] = ()
) -> Usual:
    """Describe a column from one class's different entries."""
    if column.kind == "category":
        return UsualCategory(np.bincount(values, counts, len(column.labels)) / counts.sum())
    missing = np.isnan(values)
    numbers = present(values)
    weights = None if missing.all() else counts[~missing]
    quantiles = np.quantile(
        numbers, [0, 0.05, 0.5, 0.95, 1], weights=weights, method="inverted_cdf"
    )
    lowest, low, typical, high, highest = quantiles.tolist()
    is_whole, share = bool((numbers % 1 == 0).all()), float(np.average(missing, weights=counts))
    exact = _exact_shares(values, counts, suspects)
    return UsualNumber(lowest, low, typical, high, highest, is_whole, share, exact)


def _exact_shares(
    values: np.ndarray, counts: np.ndarray, wanted: tuple[float, ...]
) -> tuple[tuple[float, float], ...]:
    """Each of the sorted ``wanted`` values, and the share of rows that have it."""
    hits = np.isin(values, wanted)
    rows = np.bincount(np.searchsorted(wanted, values[hits]), counts[hits], len(wanted))
    return tuple(zip(wanted, (rows / counts.sum()).tolist(), strict=True))


def _require_shares(shares: Iterable[float]) -> None:
    if not all(share == 0 or 1e-100 < share <= 1 + 1e-9 for share in shares):
        raise ValueError("a share of the rows is not from 0 to 1")


def responsible(contributions: np.ndarray) -> list[list[int]]:
    """Per row, the column that contributes most, and the next few if they come near it."""
    order = np.argsort(-contributions, axis=1, kind="stable")[:, :_MOST_COLUMNS]
    sizes = np.take_along_axis(contributions, order, axis=1)
    counts = 1 + (sizes[:, 1:] > _SHARE_WORTH_NAMING * np.abs(sizes[:, :1])).sum(axis=1)
    return [columns[:count] for columns, count in zip(order.tolist(), counts, strict=True)]


def against_normal(column: Column, usual: Usual, value: float, expected: object) -> str:
    """What normal rows have instead."""
    return usual.compare(column, value, expected)  # type: ignore[arg-type]


def against_both(column: Column, usual: Usual, outliers: Usual, value: float) -> str:
    """The same, and what the known outliers have, where that helps to see the likeness."""
    if isinstance(usual, UsualNumber) and isinstance(outliers, UsualNumber):
        normal, known = (part.suspect_shares.get(value, 0) for part in (usual, outliers))
        if known > normal and usual.lowest <= value <= usual.highest:
            return f"{_share_of_normal_rows(normal)} and {_share(known, _OUTLIER)}"
    if isinstance(usual, UsualTime) and isinstance(outliers, UsualTime) and not math.isnan(value):
        return usual.against(value, outliers)
    likeness = outliers.likeness(column, value, usual)  # type: ignore[arg-type]
    return against_normal(column, usual, value, None) + likeness


def describe_cell(column: Column, text: str, value: float, comparison: str) -> str:
    """The cell as written, with a comparison."""
    if not text.strip():
        return f"{column.name} is missing ({comparison})"
    if math.isnan(value):
        comparison = f"read as missing, {comparison}"
    return f"{column.name} = {shortened(text.strip())} ({comparison})"


def _share_of_outliers(share: float, among_normal: float) -> str:
    return f" and {_share(share, _OUTLIER)}" if 0 < among_normal < share else ""


def _share_of_normal_rows(share: float) -> str:
    return f"as in {_share(share, 'normal row')}"


def _share(share: float, noun: str) -> str:
    if share == 0:
        return f"no {noun}"
    if share < 0.01:
        return f"1 {noun} in {float(f'{1 / share:.2g}'):,.0f}"
    return f"{math.floor(100 * share)}% of {noun}s"
