"""Values such as -999 or 1900-01-01, which programs write where they have none."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from oddrows.checks.common.conditions import have
from oddrows.checks.common.counting import Counter
from oddrows.checks.common.levels import Grouping, groupings_of, levels_of
from oddrows.checks.protocol import Check, Profiled, Reason, Suspects


@dataclass(frozen=True, eq=False)
class Placeholders(Check):
    name = "placeholders"
    looks_for = "placeholders"
    families = 0

    columns: tuple[str, ...]
    groupings: tuple[Grouping, ...]

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        return cls(tuple(each.name for each in rows.encoded.schema.columns), groupings_of(rows))

    def detect(self, rows: Profiled) -> list[Suspects]:
        found = []
        for at, grouping in enumerate(self.groupings):
            column = rows.encoded.schema.columns[grouping.column]
            for level in grouping.placeholders(column).tolist():
                odd = np.flatnonzero(levels_of(rows, self.groupings)[at] == level)
                evidence = rows.cut + np.log(grouping.counts.sum() / grouping.counts[level])
                where = ("rare value", (column.name,), column.name, odd)
                found.append(Suspects(*where, np.full(len(odd), evidence), detail=(at, level)))
        return found

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        at, level = suspects.detail
        seen = int(self.groupings[at].counts[level])
        kind = rows.encoded.schema.columns[self.groupings[at].column].kind
        guess = f"It lies far from the usual ones, and may stand for a missing {kind}."
        picture = partial(Counter(rows, self.groupings, int(suspects.rows[0])).bars, at)
        return Reason((f"{have(rows, seen)} this value.", guess), seen, picture=picture)

    @property
    def checked(self) -> tuple[str, ...]:
        return tuple(self.columns[each.column] for each in self.groupings if each.kind == "values")
