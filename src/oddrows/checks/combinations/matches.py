"""The scarce cells, here called entries, that rows meet.

One wrong value meets many entries, so only the strongest for each of a row's columns is kept.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddrows.checks.protocol import Profiled
from oddrows.compute.compiling import inner_kernel
from oddrows.compute.records import Records

NO_ENTRY = -1
_CELLS_PER_UNIT = 1 << 19
_LEAST_ROWS_PER_UNIT = 1024


class Matches(NamedTuple):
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
    def blank(cls, entry_columns: np.ndarray, cut: float, rows: int, columns: int) -> "Matches":
        shape = (rows, columns)
        top = np.full(rows, -np.inf), np.full(rows, NO_ENTRY)
        return cls(entry_columns, cut, *top, np.zeros(shape), np.zeros(shape, int), np.zeros(shape))


@dataclass(frozen=True, eq=False)
class Hits(Records):
    """Rows, each with an entry that it meets."""

    rows: np.ndarray
    entries: np.ndarray
    strengths: np.ndarray
    culprits: np.ndarray
    """The entry's column that contradicts the most others in this row; -1 if none stands out."""


@inner_kernel
def record(matches: Matches, row: int, entry: int, strength: float) -> None:
    """Note that a row meets an entry. Of equally strong entries, the first stays."""
    if strength > matches.top_strength[row]:
        matches.top_strength[row] = strength
        matches.top_entry[row] = entry
    if strength >= matches.cut:
        previous = -1
        for slot in range(3):
            column = matches.entry_columns[entry, slot]
            if column != previous:
                matches.support[row, column] += strength
                if strength > matches.strength[row, column]:
                    matches.strength[row, column] = strength
                    matches.entry[row, column] = entry
            previous = column


def hits_of(matches: Matches, start: int) -> tuple[np.ndarray, ...]:
    """The fields of ``Hits``: every entry that was kept, and each other row's best."""
    weak = np.flatnonzero((matches.top_entry != NO_ENTRY) & (matches.top_strength < matches.cut))
    rows = np.flatnonzero(matches.top_strength >= matches.cut)
    among, columns = np.nonzero(matches.strength[rows])
    rows = rows[among]
    entries, strengths = matches.entry[rows, columns], matches.strength[rows, columns]
    once = np.unique(rows * len(matches.entry_columns) + entries, return_index=True)[1]
    rows, entries, strengths = rows[once], entries[once], strengths[once]
    columns = matches.entry_columns[entries]
    support = matches.support[rows[:, None], columns]
    culprits = columns[np.arange(len(rows)), support.argmax(axis=1)]
    rivals = np.where(columns == culprits[:, None], 0, support).max(axis=1, initial=0)
    culprits[support.max(axis=1, initial=0) < rivals + matches.cut] = -1
    return (
        np.append(rows, weak) + start,
        np.append(entries, matches.top_entry[weak]),
        np.append(strengths, matches.top_strength[weak]),
        np.append(culprits, np.full(len(weak), -1)),
    )


def find_hits(rows: Profiled, work: Callable[[Any, Any], Any], shared: Any) -> Hits:
    """Run ``work(shared, (start, stop))``, which ends in ``hits_of``, over all the rows."""
    step = max(_CELLS_PER_UNIT // max(len(rows.encoded.values), 1), _LEAST_ROWS_PER_UNIT)
    units = [(start, start + step) for start in range(0, max(len(rows), 1), step)]
    return Hits.joined(Hits(*part) for part in rows.runner.map("Judging rows", work, shared, units))
