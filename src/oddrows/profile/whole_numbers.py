"""What a column of whole numbers is: a quantity, a code or an identifier."""

import re
from typing import Literal

import numpy as np

Role = Literal["quantity", "code", "identifier"]

_CODE_WORDS = {"id", "uid", "key", "code", "number", "no", "nr", "sku", "isbn", "ean"}
_CODE_WORDS |= {"zip", "zipcode", "postcode", "fips", "phone", "telephone", "fax"}
_COUNT_WORDS = {"count", "quantity", "qty", "num", "n", "total", "amount"}
_MOST_LEVELS = 5


def role_of(name: str, values: np.ndarray, counts: np.ndarray) -> Role:
    """Judge a column by its name, its sorted different values and the rows that have each."""
    words = _words(name)
    words = [] if words in (["n"], ["num"]) else words  # On their own, as often a row number.
    is_count = bool(_COUNT_WORDS.intersection(words)) or words[:2] in (
        ["number", "of"],
        ["no", "of"],
    )
    if words and words[-1] in _CODE_WORDS and not is_count and "of" not in words:
        return "identifier" if len(values) == counts.sum() > 2 else "code"
    if is_count and len(values) > 2:
        return "quantity"
    if _never_repeats(values, counts):
        return "identifier"
    tests = (_has_few_levels, _is_long_code, _is_numbered_list)
    return "code" if any(test(values, counts) for test in tests) else "quantity"


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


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
