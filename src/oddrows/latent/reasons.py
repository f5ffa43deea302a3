"""Why a row was flagged, in the table's own words and units."""

import math
from dataclasses import dataclass

import numpy as np

from oddrows.latent.arrays import require_shape
from oddrows.latent.features import present
from oddrows.tables.display import format_value
from oddrows.tables.schema import UNSEEN, Column
from oddrows.tables.wording import shortened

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

    def __post_init__(self) -> None:
        require_shape(np.array([self.lowest, self.typical, self.highest, self.missing_share]), 4)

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


Usual = UsualNumber | UsualCategory


def usual_values(column: Column, values: np.ndarray, counts: np.ndarray) -> Usual:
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
    return UsualNumber(lowest, low, typical, high, highest, is_whole, share)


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
    is_telling = 0 < among_normal < share >= 0.01
    return f" and {math.floor(100 * share)}% of known outliers" if is_telling else ""


def _share_of_normal_rows(share: float) -> str:
    if share == 0:
        return "as in no normal row"
    if share < 0.01:
        return f"as in 1 normal row in {float(f'{1 / share:.2g}'):,.0f}"
    return f"as in {math.floor(100 * share)}% of normal rows"
