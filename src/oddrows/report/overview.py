"""Where the findings fall: counts by column and by pair, of all findings, shown or not."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddrows.findings.outcome import Outcome


class Tally(NamedTuple):
    columns: tuple[int, ...]
    names: tuple[str, ...]
    findings: int
    as_odd: int
    """In how many of them the column holds the unexpected value, not just its context."""


@dataclass(frozen=True, eq=False)
class Overview:
    outcome: Outcome

    @cached_property
    def by_column(self) -> list[Tally]:
        """Most findings first."""
        size = len(self.outcome.encoded.values)
        findings = np.bincount(self._sets[self._sets >= 0], minlength=size)
        as_odd = np.bincount(self._columns[:, 0], minlength=size)
        order = np.lexsort((-as_odd, -findings))[: np.count_nonzero(findings)].tolist()
        return [self._tally((at,), findings[at], as_odd[at]) for at in order]

    def by_pair(self, most: int) -> tuple[list[Tally], int]:
        """The pairs with most findings, and how many pairs have any."""
        size = len(self.outcome.encoded.values)
        pairs = np.concatenate([self._sets[:, slots] for slots in ([0, 1], [0, 2], [1, 2])])
        keys, counts = np.unique(pairs[(pairs >= 0).all(axis=1)] @ [size, 1], return_counts=True)
        order = np.argsort(-counts, kind="stable")[:most]
        tallies = [self._tally(divmod(int(keys[at]), size), counts[at], counts[at]) for at in order]
        return tallies, len(keys)

    def strongest_of_each_column(self) -> list[int]:
        """Positions in the findings, so that no column's faults go wholly unlisted."""
        return np.sort(np.unique(self._columns[:, 0], return_index=True)[1]).tolist()

    @cached_property
    def _columns(self) -> np.ndarray:
        """Three per finding, the odd one first; found without putting any finding into words."""
        findings = self.outcome.findings
        entries = np.empty(len(findings), np.int64)
        entries[findings.of_hit] = findings.hits.entries
        return self.outcome.patterns.entry_columns[entries]

    @cached_property
    def _sets(self) -> np.ndarray:
        """The same in table order, with -1 for a repeat."""
        sets = np.sort(self._columns, axis=1)
        sets[:, 1:][sets[:, 1:] == sets[:, :-1]] = -1
        return sets

    def _tally(self, columns: tuple[int, ...], findings: int, as_odd: int) -> Tally:
        names = tuple(self.outcome.encoded.schema.columns[at].name for at in columns)
        return Tally(columns, names, int(findings), int(as_odd))
