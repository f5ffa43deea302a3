"""Orders and samples of rows that depend on content alone, so that shuffling changes nothing."""

from collections.abc import Sequence

import numpy as np

from oddrows.compute.hashing import row_hashes


def content_sample(columns: Sequence[np.ndarray], most: int) -> np.ndarray:
    """The positions of at most ``most`` rows, in which repeated rows keep their share.

    The sample's values and their order depend on the order of neither rows nor columns. For
    several samples of one table, call ``content_order`` once, and ``evenly`` for each.
    """
    return evenly(content_order(columns)[0], most)


def content_order(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The rows in a scrambled order with equal rows together, and the columns in a fixed order."""
    signatures = [row_hashes([column]).sum() for column in columns]
    if len(set(signatures)) < len(signatures):
        # Columns with the same counts are told apart by the rows in which their values occur.
        rows = np.zeros(len(columns[0]), np.uint64)
        for column, signature in zip(columns, signatures, strict=True):
            rows += row_hashes([column]) * (signature | np.uint64(1))
        rows ^= rows >> np.uint64(32)
        signatures = [(row_hashes([column]) * rows).sum() for column in columns]
    column_order = np.argsort(signatures, stable=True)
    return np.argsort(row_hashes([columns[at] for at in column_order])), column_order


def evenly(order: np.ndarray, most: int) -> np.ndarray:
    """At most ``most`` items at even steps, so that repeated rows keep their share."""
    count = min(most, len(order))
    return order[(2 * np.arange(count) + 1) * len(order) // (2 * count or 1)]
