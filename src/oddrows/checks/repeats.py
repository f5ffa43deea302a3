"""Rows that occur twice in a table whose rows otherwise never repeat.

Columns that depend on each other also make rows repeat, by an amount that cannot be known. So a
repeat is never flagged: at most it is worth a look.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from oddrows.checks.common.chance import DEFAULT_FALSE_ALARM, least_strength, poisson_evidence
from oddrows.checks.protocol import Check, Profiled, Reason, Suspects
from oddrows.compute.hashing import row_hashes
from oddrows.compute.records import check_array, run_starts
from oddrows.profile.schema import Encoded
from oddrows.tables.wording import counted

_MOST_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Repeats(Check):
    name = "repeats"
    looks_for = "repeated rows"
    topic = "duplicates"
    families = 0

    columns: tuple[str, ...]
    rows: int
    hashes: np.ndarray
    """Sorted."""
    seen: np.ndarray

    def __post_init__(self) -> None:
        check_array(self.hashes, np.uint64, (self.hashes.size,))
        check_array(self.seen, np.int64, self.hashes.shape)

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        encoded = rows.encoded
        hashes = np.sort(_hashes(rows)) if encoded.values else np.empty(0, np.uint64)
        starts = run_starts(hashes)
        counts = np.diff(starts)
        hashes, seen = hashes[starts[:-1][counts > 1]], counts[counts > 1]
        few = 0 < seen.sum() <= max(_MOST_SHARE * len(rows), 2)
        expected = _pairs_by_chance(encoded) if few else math.inf
        evidence = poisson_evidence(len(seen), expected) if expected < len(seen) else 0.0
        kept = len(seen) * (evidence >= least_strength(DEFAULT_FALSE_ALARM))
        names = tuple(column.name for column in encoded.schema.columns)
        return cls(names, len(rows), hashes[:kept], seen[:kept])

    def detect(self, rows: Profiled) -> list[Suspects]:
        if not len(self.hashes):
            return []
        found = np.flatnonzero(np.isin(_hashes(rows), self.hashes))
        for each in rows.earlier:
            if each.kind == "duplicate":
                found = np.setdiff1d(found, each.rows)
        if not len(found):
            return []
        causes = np.searchsorted(self.hashes, _hashes(rows)[found])
        return [Suspects("repeated row", self.columns, None, found, rows.near_miss, 0, causes)]

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        seen, single = int(self.seen[suspects.causes[0]]), self.rows - int(self.seen.sum())
        sentence = (
            f"{rows.counted(seen)} agree in all {counted(len(self.columns), 'column')} searched; "
            f"{single:,} occur only once."
        )
        return Reason((sentence,), seen, title="A repeated row")

    @property
    def checked(self) -> tuple[str, ...]:
        return self.columns


def _hashes(rows: Profiled) -> np.ndarray:
    return rows.once("row hashes", lambda: row_hashes(rows.encoded.values))


def _pairs_by_chance(encoded: Encoded) -> float:
    """How many pairs of rows would be equal if the columns were independent."""
    rows = len(encoded)
    counts = (np.unique(values, return_counts=True)[1] for values in encoded.values)
    return math.prod(sorted(float(each @ each) / rows**2 for each in counts)) * rows**2 / 2
