"""Values such as -999 or 1900-01-01, which programs write where they have none."""

import re

import numpy as np

from oddrows.tables.schema import Column

MOST_SHARE = 0.25

_NINES = re.compile(r"-?99+\.(?:0|9+)")
_DAYS = np.array(
    ["0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "1970-01-01", "9999-12-31"], "M8[D]"
).astype(float)
_LEAST_ROWS = 4
_LEAST_SPREADS = 3


def are_placeholders(column: Column, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of a column's sorted different values: the lowest or highest, if it repeats far outside."""
    found = np.zeros(len(values), dtype=bool)
    for end in (0, -1) if len(values) > 3 else ():
        value = float(values[end])
        looks_it = value in _DAYS if column.kind == "date" else _NINES.fullmatch(repr(value))
        if looks_it and _LEAST_ROWS <= counts[end] < MOST_SHARE * counts.sum():
            others = np.delete(values, end)
            low, high = others[len(others) // 100], others[-1 - len(others) // 100]
            found[end] = max(low - value, value - high) > _LEAST_SPREADS * (high - low)
    return found
