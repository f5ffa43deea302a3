"""Orders and samples of rows that depend on content alone, so that shuffling changes nothing."""

from collections.abc import Sequence

import numpy as np

from oddrows.compute.hashing import SHUFFLING, salted_hashes


def content_sample(columns: Sequence[np.ndarray], most: int) -> np.ndarray:
    """The positions of at most ``most`` rows, in which repeated rows keep their share.

    The sample's values and their order depend on the order of neither rows nor columns. For
    several samples of one table, call ``content_order`` once, and ``evenly`` for each.
    """
    return evenly(content_order(columns)[0], most)


def content_order(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The rows in a scrambled order with equal rows together, and the columns in a fixed order."""
    salts = [salted_hashes([column], [0], SHUFFLING).sum() for column in columns]
    hashes = salted_hashes(columns, salts, SHUFFLING)
    if len(set(salts)) < len(salts):
        # Columns with the same counts are told apart by the rows in which their values occur.
        salts = [salted_hashes([column], [hashes], SHUFFLING).sum() for column in columns]
        hashes = salted_hashes(columns, salts, SHUFFLING)
    return np.argsort(hashes), np.argsort(salts, stable=True)


def evenly(order: np.ndarray, most: int) -> np.ndarray:
    """At most ``most`` items at even steps, so that repeated rows keep their share."""
    count = min(most, len(order))
    return order[(2 * np.arange(count) + 1) * len(order) // (2 * count or 1)]
