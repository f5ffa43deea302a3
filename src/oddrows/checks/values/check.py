"""The check of labels on their own: strays and gaps."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from oddrows.checks.common.chance import correction
from oddrows.checks.common.conditions import have, instead, level_condition, meeting
from oddrows.checks.common.counting import Counter
from oddrows.checks.common.levels import Grouping, groupings_of, level_of_row, levels_of
from oddrows.checks.common.wording import shown
from oddrows.checks.protocol import Check, Profiled, Reason, Suspects
from oddrows.checks.values import evidence

_LEAST_EVIDENCE = 3.0


@dataclass(frozen=True, eq=False)
class Values(Check):
    name = "values"
    looks_for = "stray values"

    columns: tuple[str, ...]
    groupings: tuple[Grouping, ...]

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        return cls(tuple(each.name for each in rows.encoded.schema.columns), groupings_of(rows))

    def detect(self, rows: Profiled) -> list[Suspects]:
        found, table, encoded = [], rows.table, rows.encoded
        for at, grouping in enumerate(self.groupings):
            if grouping.kind == "bands":
                continue
            column = encoded.schema.columns[grouping.column]
            levels = levels_of(rows, self.groupings)[at]
            parts = []
            for sort, weigh in ("stray", evidence.stray_evidence), ("gap", evidence.gap_evidence):
                if (weights := weigh(column, grouping)).max() >= _LEAST_EVIDENCE:
                    odd = np.flatnonzero((weights >= _LEAST_EVIDENCE)[levels])
                    # Gaps and values that no fitted row has share one level.
                    odd = odd[
                        evidence.are_missing(table, encoded, grouping, odd) == (sort == "gap")
                    ]
                    odd = odd[~evidence.are_new_periods(table, encoded, grouping, odd)]
                    odd = odd[~np.isin(odd, encoded.unreadable.get(grouping.column, ()))]
                    tests = correction(2 * len(self.columns))
                    parts.append((sort, odd, weights[levels[odd]] - tests))
            for sort, odd, strengths in parts:
                causes = np.unique(table.text(column.name, odd), return_inverse=True)[1]
                where = ("rare value", (column.name,), column.name, odd)
                found.append(Suspects(*where, strengths, 0, causes, detail=(sort, at)))
        return found

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        (sort, at), row = suspects.detail, int(suspects.rows[0])
        grouping = self.groupings[at]
        column, total = rows.encoded.schema.columns[grouping.column], int(grouping.counts.sum())
        level = level_of_row(grouping, rows.encoded, row)
        seen = int(grouping.counts[level : level + 1].sum())
        count, bars = f"{have(rows, seen)} this value.", Counter(rows, self.groupings, row).bars
        if sort == "gap":
            others = f"{'other ' * bool(seen)}{rows.counted(total - seen)}"
            sentence = f"The {others} all have a value there."
            return Reason((sentence,), seen, picture=partial(bars, at))
        present = evidence.present_levels(column, grouping)
        usual = level_condition(column, grouping, present[0])
        commoner = present[grouping.counts[present] > 10 * seen]
        agreeing = int(grouping.counts[present[0]])
        sentence = instead(rows, (), total - seen * rows.fitted, usual, agreeing)
        if column.kind == "category" and len(commoner) >= 2:
            labels = [
                f"{shown(column.labels[int(grouping.keys[each])])} ({grouping.counts[each]:,})"
                for each in commoner[:3]
            ]
            more = f" and {len(commoner) - 3:,} more" if len(commoner) > 3 else ""
            sentence = f"The usual ones are {', '.join(labels)}{more}."
        return Reason(
            (count, sentence),
            seen,
            typical=partial(meeting, rows, [usual]),
            picture=partial(bars, at, (), usual),
        )

    @property
    def checked(self) -> tuple[str, ...]:
        return self.columns
