"""Cells of a number or date column that are neither that nor missing."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from oddrows.checks.pictures import Counts
from oddrows.checks.protocol import Check, Profiled, Reason, Suspects
from oddrows.tables.wording import counted


@dataclass(frozen=True, eq=False)
class Unreadable(Check):
    name = "unreadable"
    looks_for = "unreadable cells"
    families = 0

    counts: dict[str, tuple[int, int]]
    """Per column, its readable cells and its unreadable ones."""

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        encoded = rows.encoded
        return cls(
            {
                column.name: (int(np.isfinite(values).sum()), len(encoded.unreadable.get(at, ())))
                for at, (column, values) in enumerate(
                    zip(encoded.schema.columns, encoded.values, strict=True)
                )
                if column.kind != "category"
            }
        )

    def detect(self, rows: Profiled) -> list[Suspects]:
        found = []
        for at, odd in rows.encoded.unreadable.items():
            name = rows.encoded.schema.columns[at].name
            readable, seen = self.counts[name]
            # There is no chance model, so these are flagged at any false-alarm rate.
            evidence = rows.cut + math.log1p(readable / max(seen, 1))
            causes = np.unique(rows.table.text(name, odd), return_inverse=True)[1]
            found.append(Suspects("unreadable", (name,), name, odd, evidence, 0, causes, detail=at))
        return found

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        column = rows.encoded.schema.columns[suspects.detail]
        readable, seen = self.counts[column.name]
        caption = f"{column.name} in {rows.counted(readable + seen)}"
        return Reason(
            (f"This is not a {column.kind}, in a column of {counted(readable, column.kind)}.",),
            seen,
            typical=lambda: np.isfinite(rows.encoded.values[suspects.detail]),
            picture=lambda: Counts(
                caption, (f"(a {column.kind})", "(unreadable)"), (readable, seen), (1,)
            ),
        )

    @property
    def checked(self) -> tuple[str, ...]:
        return tuple(self.counts)
