"""Lines with more cells than the header, whose cells therefore stand in the wrong columns."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from oddrows.checks.protocol import Check, Profiled, Reason, Suspects
from oddrows.tables.wording import counted, listed


@dataclass(frozen=True, eq=False)
class Ragged(Check):
    name = "ragged"
    looks_for = "lines with too many cells"
    topic = "format"
    families = 0

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        return cls()

    def detect(self, rows: Profiled) -> list[Suspects]:
        if not rows.table.ragged:
            return []
        found = np.array(sorted(rows.table.ragged))
        # The line is broken for certain, so it is flagged at any false-alarm rate.
        evidence = rows.cut + math.log(len(rows))
        return [Suspects("ragged line", (), None, found, evidence, 1, found, covering=True)]

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        table, row = rows.table, int(suspects.rows[0])
        surplus = table.ragged[row]
        sentences = (
            f"The header has no place for {counted(len(surplus), 'cell')} at the end of "
            f"{table.place(row)}: {listed(map(repr, surplus), 4)}.",
            "A cell that contains the separator needs quotes.",
        )
        return Reason(sentences, len(table.ragged), title="A line with too many cells")

    @property
    def checked(self) -> tuple[str, ...]:
        return ()
