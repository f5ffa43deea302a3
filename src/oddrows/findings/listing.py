"""Hits gathered into findings, which are put into words only when they are read."""

from collections.abc import Sequence
from typing import overload

import numpy as np

from oddrows.compute.records import run_starts
from oddrows.findings.finding import Finding
from oddrows.findings.ledger import Hits
from oddrows.findings.reasons import Describer
from oddrows.profile.schema import UNSEEN


class Findings(Sequence[Finding]):
    """Strongest first. Rows that meet the same entry with the same values are one finding."""

    def __init__(self, hits: Hits, describer: Describer) -> None:
        self.hits, self._describer = hits, describer
        keys = [*_value_keys(hits, describer), hits.entries]
        self._order = np.lexsort((*keys, -hits.strengths))
        self._starts = run_starts(*(key[self._order] for key in keys))
        self._described: dict[int, Finding] = {}
        self.of_hit = np.empty(len(hits), np.int64)
        """The position of each hit's finding."""
        self.of_hit[self._order] = np.repeat(np.arange(len(self)), np.diff(self._starts))

    def __len__(self) -> int:
        return len(self._starts) - 1

    @overload
    def __getitem__(self, index: int) -> Finding: ...
    @overload
    def __getitem__(self, index: slice) -> list[Finding]: ...
    def __getitem__(self, index: int | slice) -> Finding | list[Finding]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        index = range(len(self))[index]
        if index not in self._described:
            hits, mine = self.hits, self._order[self._starts[index] : self._starts[index + 1]]
            entry, strength = int(hits.entries[mine[0]]), float(hits.strengths[mine[0]])
            self._described[index] = self._describer.finding(entry, hits.rows[mine], strength)
        return self._described[index]

    def of_row(self, row: int) -> list[Finding]:
        return [self[index] for index in np.sort(self.of_hit[self.hits.rows == row]).tolist()]


def _value_keys(hits: Hits, describer: Describer) -> np.ndarray:
    """Numbers that tell apart the values of hits on one entry: two per column of the entry."""
    patterns, encoded = describer.patterns, describer.encoded
    columns = patterns.entry_columns[hits.entries].T
    values, texts = np.zeros(columns.shape), np.zeros(columns.shape)
    for position in np.flatnonzero(np.bincount(columns.ravel())).tolist():
        slots, which = np.nonzero(columns == position)
        rows, column = hits.rows[which], encoded.schema.columns[position]
        own = encoded.values[position][rows]
        merged = patterns.is_shared[hits.entries[which]] & patterns.own_views[position].is_other(
            own
        )
        values[slots, which] = np.where(merged, np.inf, np.where(np.isnan(own), -np.inf, own))
        if column.kind == "category":
            as_written = own == UNSEEN
        else:
            as_written = np.isin(rows, encoded.unreadable.get(position, ()))
        if as_written.any():
            cells = np.array(describer.written(position, rows[as_written].tolist()), dtype=object)
            ranks = np.unique(cells, return_inverse=True)[1]
            texts[slots[as_written], which[as_written]] = ranks + 1
    return np.concatenate([texts, values])
