"""What a column of whole numbers is: a quantity, a code or an identifier."""

from typing import Literal

import numpy as np

from oddrows.profile import names
from oddrows.profile.dates import TICKS_PER_DAY
from oddrows.profile.schema import Style

Role = Literal["quantity", "code", "identifier"]

_MOST_LEVELS = 5


def role_of(name: str, values: np.ndarray, counts: np.ndarray) -> Role:
    """Judge a column by its name, its sorted different values and the rows that have each."""
    words = names.words_of(name)
    words = [] if words in (["n"], ["num"]) else words  # On their own, as often a row number.
    is_count = bool(names.COUNT.intersection(words)) or words[:2] in (
        ["number", "of"],
        ["no", "of"],
    )
    if words and words[-1] in names.CODE and not is_count and "of" not in words:
        return "identifier" if len(values) == counts.sum() > 2 else "code"
    if len(words) == 1 and words[0] in names.ENTITY and 2 * len(values) <= counts.sum():
        return "code"
    if is_count and len(values) > 2:
        return "quantity"
    is_years = values[0] >= 1800 and values[-1] <= 2100
    if _never_repeats(values, counts) and not is_years:
        return "identifier"
    tests = (_has_few_levels, _is_long_code, _is_numbered_list)
    return "code" if any(test(values, counts) for test in tests) else "quantity"


def _never_repeats(values: np.ndarray, counts: np.ndarray) -> bool:
    """Measurements this close together would often coincide, so these were handed out."""
    rows = int(counts.sum())
    repeated = rows - len(values)
    if rows >= 8 and not repeated and values[-1] - values[0] == rows - 1:
        return True
    low, high = values[len(values) // 20], values[-1 - len(values) // 20]
    by_chance = 0.9 * rows**2 / (2 * (high - low + 1))
    return bool(by_chance >= max(10, rows / 8) and repeated <= 0.05 * min(by_chance, rows))


def _has_few_levels(values: np.ndarray, counts: np.ndarray) -> bool:
    """0 and 1, classes 1 to 3, statuses 200, 404 and 500; but not 1, 2, 3 and a single 500."""
    if len(values) > _MOST_LEVELS or (len(values) > 2 and counts.sum() < 3 * len(values)):
        return False
    return bool(values[-1] - values[0] <= 10 or counts.min() > 1)


def _is_long_code(values: np.ndarray, counts: np.ndarray) -> bool:
    """Five or more digits, always as many, that repeat though far apart and not rounded."""
    rows = counts.sum()
    if 2 * len(values) > rows or values[-1] < 10_000 or values[0] < 0:
        return False
    widths = np.log10(np.maximum(values, 1)).astype(np.int64) + 1
    rows_by_width = np.bincount(widths, counts)
    usual = values[widths == rows_by_width.argmax()]
    if usual[0] < 10_000 or rows_by_width.max() < 0.95 * rows or len(usual) < 2:
        return False
    is_rounded = np.bincount((usual % 5).astype(np.int64)).max() > 0.7 * len(usual)
    return bool(not is_rounded and usual[-1] - usual[0] > 10 * len(usual))


def _is_numbered_list(values: np.ndarray, counts: np.ndarray) -> bool:
    """Consecutive numbers whose frequencies jump about, where a quantity's would rise and fall."""
    if not 20 <= len(values) <= 500 or values[-1] - values[0] >= 1.1 * len(values):
        return False
    # People round what they report, such as hours worked, which makes jumps too.
    rounded = counts[(values % 5 == 0) & (values != 0)].sum()
    if np.median(counts) < 20 or rounded > 0.4 * counts[values != 0].sum():
        return False
    return bool(np.median(np.abs(np.diff(np.log(counts), 2))) > 1.2)


def epoch_style(name: str, values: np.ndarray, is_told: bool = False) -> Style:
    """The unit in which sorted different values count from 1970, if they are times at all."""
    low, high = values[len(values) // 50], values[-1 - len(values) // 50]
    is_named = is_told or names.mentions(name, names.TIME)
    others = names.CODE | names.COUNT | (frozenset() if is_named else names.MEASURE)
    if not is_told and (len(values) < 2 or names.mentions(name, others)):
        return ""
    for style, ticks in TICKS_PER_DAY.items():
        first, last = (1970 + value / ticks / 365.25 for value in (low, high))
        if is_named and first >= 1990 and last <= 2050:
            return style
        # Serial numbers lie closer together, and amounts of this size spread over more years.
        is_sparse = len(values) >= 20 and (high - low) / ticks * 86_400 > 2 * len(values)
        if is_sparse and first >= 2008 and last <= 2036 and last - first <= 6:
            return style
    return ""
