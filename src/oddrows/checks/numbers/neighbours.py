"""The rows most like one row in a few columns, as ranges that a reader can filter by."""

from dataclasses import dataclass

import numpy as np

from oddrows.checks.numbers.tally import column_of, values_of
from oddrows.checks.numbers.wording import condition, range_words, within
from oddrows.checks.protocol import Profiled

_ROWS = 20
_NARROWING = 8
"""Each further column keeps about one in this many of the rows."""


@dataclass(frozen=True, eq=False)
class Neighbours:
    rows: np.ndarray
    total: int
    words: str
    """Such as ``x from 4 to 5 and y from 1 to 2``."""
    low: float
    high: float
    sentence: str

    def mask(self) -> np.ndarray:
        mask = np.zeros(self.total, dtype=bool)
        mask[self.rows] = True
        return mask


def alike(rows: Profiled, name: str, partners: list[str], row: int) -> Neighbours | None:
    """By as few partners as show that the row's own value lies outside its neighbours'."""
    partners = [each for each in partners if not np.isnan(values_of(rows, each)[row])]
    values, column = values_of(rows, name), column_of(rows, name)
    for count in range(1, len(partners) + 1):
        members, words = _box(rows, partners[:count], row)
        theirs = np.sort(values[members[members != row]])
        theirs = theirs[~np.isnan(theirs)]
        if len(theirs) < 3:
            continue
        # A few of them may be wrong too.
        for spare in (0, len(theirs) // 10):
            low, high = float(theirs[spare]), float(theirs[-1 - spare])
            if max(low - values[row], values[row] - high) > (high - low) / 4:
                inside = int(within(theirs, low, high).sum())
                usual, group = range_words(column, low, high, values[row]), rows.here(len(theirs))
                sentence = f"Of the other {group} with {words}, {inside:,} {usual}."
                if inside == len(theirs):
                    sentence = f"The other {group} with {words} {usual}."
                return Neighbours(members, len(rows), words, low, high, sentence)
    return None


def _box(rows: Profiled, partners: list[str], row: int) -> tuple[np.ndarray, str]:
    members, words = np.empty(0, np.int64), []
    for at, name in enumerate(partners):
        values = values_of(rows, name)
        if at:
            members = members[np.argsort(values[members])]
            ordered = values[members]
        else:
            members, ordered = _sorted(rows, name)
        known = int(np.searchsorted(ordered, np.nan))
        half = min(_ROWS * _NARROWING ** (len(partners) - 1 - at), known // 3 + 6) // 2
        first, last = (np.searchsorted(ordered, values[row], side) for side in ("left", "right"))
        middle = (first + last) // 2
        low, high = ordered[max(middle - half, 0)], ordered[min(middle + half, known - 1)]
        members = members[np.searchsorted(ordered, low) : np.searchsorted(ordered, high, "right")]
        words.append(condition(column_of(rows, name), low, high))
    return members, " and ".join(words)


def _sorted(rows: Profiled, name: str) -> tuple[np.ndarray, np.ndarray]:
    def derive() -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(values_of(rows, name))
        return order, values_of(rows, name)[order]

    return rows.once(("sorted", name), derive)
