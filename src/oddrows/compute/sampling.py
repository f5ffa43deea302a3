"""An order of the rows and columns that depends on their content alone."""

from collections.abc import Sequence

import numpy as np

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


def content_order(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The rows in a scrambled order with equal rows together, and the columns in a fixed order."""
    salts = [_mixed(_as_words(column), 0).sum() for column in columns]
    hashes = _row_hashes(columns, salts)
    if len(set(salts)) < len(salts):
        # Columns with the same counts are told apart by the rows in which their values occur.
        salts = [_mixed(_as_words(column), hashes).sum() for column in columns]
        hashes = _row_hashes(columns, salts)
    return np.argsort(hashes), np.argsort(salts, stable=True)


def evenly(order: np.ndarray, most: int) -> np.ndarray:
    """At most ``most`` items at even steps, so that repeated rows keep their share."""
    count = min(most, len(order))
    return order[(2 * np.arange(count) + 1) * len(order) // (2 * count)]


def _row_hashes(columns: Sequence[np.ndarray], salts: Sequence[np.uint64]) -> np.ndarray:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column, salt in zip(columns, salts, strict=True):
        hashes += _mixed(_as_words(column), salt)
    return hashes


def _as_words(column: np.ndarray) -> np.ndarray:
    if column.dtype.kind == "f":
        # Adding zero turns -0.0 into 0.0, and a NaN has many spellings.
        return np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)
    return column.astype(np.uint64)


def _mixed(words: np.ndarray, salt: np.ndarray | np.uint64 | int) -> np.ndarray:
    """Scramble in place."""
    words += salt
    for _ in range(2):
        words ^= words >> _HALF
        words *= _ODD
    return words
