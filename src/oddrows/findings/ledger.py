"""The candidates that a batch of rows has met, and their reduction to findings.

An entry is a number that stands for one thing learned: an odd cell, a rule, a fence or a kind of
lone value. One wrong cell meets many entries, so only the strongest per column is kept.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddrows.compute.compiling import inner_kernel
from oddrows.compute.records import Records

NO_ENTRY = -1


class Ledger(NamedTuple):
    entry_columns: np.ndarray
    """Three columns per entry: the odd one first, and repeats where there are fewer."""
    cut: float
    top_strength: np.ndarray
    top_entry: np.ndarray
    strength: np.ndarray
    """Per row and column, the strongest entry at or above the cut; 0 where there is none."""
    entry: np.ndarray
    support: np.ndarray
    """Per row and column, the sum of the strengths at or above the cut."""

    @classmethod
    def blank(cls, entry_columns: np.ndarray, cut: float, rows: int, columns: int) -> "Ledger":
        shape = (rows, columns)
        top = np.full(rows, -np.inf), np.full(rows, NO_ENTRY)
        return cls(entry_columns, cut, *top, np.zeros(shape), np.zeros(shape, int), np.zeros(shape))


@dataclass(frozen=True, eq=False)
class Hits(Records):
    """Rows, each with an entry that it meets."""

    rows: np.ndarray
    entries: np.ndarray
    strengths: np.ndarray

    @classmethod
    def none(cls) -> "Hits":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


@inner_kernel
def record(ledger: Ledger, row: int, entry: int, strength: float) -> None:
    """Note that a row meets an entry. Of equally strong entries, the first stays."""
    if strength > ledger.top_strength[row]:
        ledger.top_strength[row] = strength
        ledger.top_entry[row] = entry
    if strength >= ledger.cut:
        previous = -1
        for slot in range(3):
            column = ledger.entry_columns[entry, slot]
            if column != previous:
                ledger.support[row, column] += strength
                if strength > ledger.strength[row, column]:
                    ledger.strength[row, column] = strength
                    ledger.entry[row, column] = entry
            previous = column


def record_lone(ledger: Ledger, hits: Hits) -> None:
    """Record hits that each have one column, and at most one per cell."""
    for column in set(ledger.entry_columns[hits.entries, 0].tolist()):
        mine = hits.take(ledger.entry_columns[hits.entries, 0] == column)
        top = mine.take(mine.strengths > ledger.top_strength[mine.rows])
        ledger.top_strength[top.rows], ledger.top_entry[top.rows] = top.strengths, top.entries
        new = mine.take(
            (mine.strengths >= ledger.cut) & (mine.strengths > ledger.strength[mine.rows, column])
        )
        ledger.strength[new.rows, column] = new.strengths
        ledger.entry[new.rows, column] = new.entries


def settle(ledger: Ledger, combinations: range, explained: Ledger | None = None) -> Hits:
    """The fewest findings that explain each flagged row.

    A row's strongest entry is a finding. Its odd column is suspect, and the one with the most
    support; in one of ``combinations``, they all are. Other entries with a suspect column are put
    down to the same cause, as are those with a cell that ``explained`` has a finding for.
    """
    rows = np.flatnonzero(ledger.top_strength >= ledger.cut)
    strength, entry, support = ledger.strength[rows], ledger.entry[rows], ledger.support[rows]
    if explained is not None:
        known = explained.strength[rows[:, None, None], ledger.entry_columns[entry]]
        strength[known.any(axis=2)] = 0
    found = [Hits.none()]
    while (left := strength.any(axis=1)).any():
        rows, strength, entry, support = rows[left], strength[left], entry[left], support[left]
        each, strongest = np.arange(len(rows)), strength.max(axis=1)
        ties = strength == strongest[:, None]
        chosen = np.where(ties, entry, len(ledger.entry_columns)).min(axis=1)
        found.append(Hits(rows, chosen, strongest))
        columns = ledger.entry_columns[chosen]
        blamed = columns[each, support[each[:, None], columns].argmax(axis=1)]
        is_combination = (chosen >= combinations.start) & (chosen < combinations.stop)
        suspects = np.zeros(strength.shape, dtype=bool)
        suspects[each, blamed] = suspects[each, columns[:, 0]] = True
        suspects[each[:, None], columns] |= is_combination[:, None]
        strength[suspects[each[:, None, None], ledger.entry_columns[entry]].any(axis=2)] = 0
    return Hits.joined(found)
