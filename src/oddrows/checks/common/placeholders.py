"""Values such as -999 or 1900-01-01, which programs write where they have none."""

import re

import numpy as np

from oddrows.profile.schema import Column

MOST_SHARE = 0.25

_NINES = re.compile(r"-?99+\.(?:0|9+)")
_DAYS = np.array(
    ["0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "1970-01-01", "9999-12-31"], "M8[D]"
).astype(float)
_LEAST_ROWS = 4
_LEAST_SPREADS = 3
_MOST_TIERS = 20


def are_placeholders(column: Column, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of a column's sorted different values: the lowest or highest, if it repeats far outside."""
    found = np.zeros(len(values), dtype=bool)
    for end in (0, -1) if len(values) > 3 else ():
        value = float(values[end])
        looks_it = value in _DAYS if column.kind == "date" else _NINES.fullmatch(repr(value))
        if looks_it and _LEAST_ROWS <= counts[end] < MOST_SHARE * counts.sum():
            others = np.delete(values, end)
            low, high = others[len(others) // 100], others[-1 - len(others) // 100]
            is_far = max(low - value, value - high) > _LEAST_SPREADS * (high - low)
            found[end] = is_far and not (column.kind == "number" and _is_top_tier(value, others))
    return found


def _is_top_tier(value: float, others: np.ndarray) -> bool:
    """After 9, 19 and 29 comes a price of 99; after the answers 1 to 5, a code."""
    return value > 0 and len(others) <= _MOST_TIERS and np.median(np.diff(others)) != 1
