"""How far one column tells another: do two rows that share the one share the other?"""

from dataclasses import dataclass

import numpy as np

from oddrows.compute.sampling import evenly

MISSING = -1

SAMPLE_ROWS = 30_000
"""Of 5 million rows in groups of three, this many still hold about 150 pairs from one group."""
_MOST_PAIRS = 1_000
"""A share is then known to within 0.03."""


def codes_of(values: np.ndarray) -> np.ndarray:
    """Numbers as whole codes from 0, with NaN as MISSING."""
    codes = np.unique(values, return_inverse=True)[1].astype(np.int32)
    codes[np.isnan(values)] = MISSING
    return codes


@dataclass(frozen=True, eq=False)
class Agreement:
    """Some rows' codes, in an order that says nothing about them."""

    codes: np.ndarray
    """Shape (rows, columns)."""
    chance: np.ndarray
    """Per column, the share of all pairs of filled cells that are equal."""

    @classmethod
    def of(cls, columns: list[np.ndarray]) -> "Agreement":
        chance = np.ones(len(columns))
        for position, codes in enumerate(columns):
            counts = np.bincount(codes[codes != MISSING])
            if (filled := counts.sum()) > 1:
                chance[position] = counts @ (counts - 1) / (filled * (filled - 1))
        return cls(np.column_stack(columns), chance)

    def given(self, key: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Goodman and Kruskal's tau of each column given a key, and the pairs that it rests on.

        It is 0 for an unrelated column and 1 for one that the key decides. Measured on pairs of
        different rows, it gives a key of many values no advantage.
        """
        order = np.argsort(key, kind="stable")
        ordered = key[order]
        pairs = np.flatnonzero((ordered[1:] == ordered[:-1]) & (ordered[1:] != MISSING))
        pairs = evenly(pairs, _MOST_PAIRS)
        first, second = self.codes[order[pairs]], self.codes[order[pairs + 1]]
        filled = (first | second) >= 0
        compared = np.count_nonzero(filled, axis=0)
        agreeing = np.count_nonzero((first == second) & filled, axis=0) / np.maximum(compared, 1)
        return (agreeing - self.chance) / np.maximum(1 - self.chance, 1e-9), compared
