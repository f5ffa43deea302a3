"""The check of numbers against fences: alone, in a context, or by what a relation leaves."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from oddrows.checks.common.conditions import (
    Condition,
    instead,
    level_condition,
    meeting,
    range_condition,
    span,
    with_context,
)
from oddrows.checks.common.levels import (
    Grouping,
    groupings_of,
    levels_of,
    sizes_of,
    without_placeholders,
)
from oddrows.checks.common.matches import Matches, as_suspects, find_hits, hits_of
from oddrows.checks.numbers.extremes import search_fences
from oddrows.checks.numbers.fences import ASSUMED_FAMILIES, FenceIndex, Fences
from oddrows.checks.numbers.relations import Relation, find_relations
from oddrows.checks.numbers.wording import formula, relation_sentence
from oddrows.checks.pictures import Distribution
from oddrows.checks.protocol import Check, Profiled, Reason, Suspects
from oddrows.compute.records import run_starts
from oddrows.profile.display import format_value


@dataclass(frozen=True, eq=False)
class Numbers(Check):
    """A cause is a fence and a row."""

    name = "numbers"
    looks_for = "extreme values"
    families = 3

    columns: tuple[str, ...]
    groupings: tuple[Grouping, ...]
    relations: tuple[Relation, ...]
    fences: Fences

    def __post_init__(self) -> None:
        self.fences.check(sizes_of(self.groupings), len(self.columns) + len(self.relations))
        related = [column for relation in self.relations for column in relation.columns]
        targets = self.fences.target[self.fences.target < len(self.columns)]
        if not {*related, *targets.tolist()} <= set(self._numbers):
            raise ValueError("a fence is not on a number")

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        groupings = groupings_of(rows)
        measured = without_placeholders(rows.encoded, groupings)
        relations = find_relations(measured, groupings)
        levels = levels_of(rows, groupings)
        fences = search_fences(measured, groupings, levels, relations, rows.runner)
        names = tuple(column.name for column in rows.encoded.schema.columns)
        return cls(names, groupings, relations, fences)

    def detect(self, rows: Profiled) -> list[Suspects]:
        met = self.fences.beyond >= rows.fitted
        alone = (self.fences.context < 0) & (self.fences.target < len(self.columns))
        return [each for part in (met & alone, met & ~alone) for each in self._past(rows, part)]

    def _past(self, rows: Profiled, wanted: np.ndarray) -> list[Suspects]:
        if not len(chosen := np.flatnonzero(wanted)):
            return []
        indexes = [
            FenceIndex.of(self.fences.take(group), group, sizes_of(self.groupings))
            for group in np.split(chosen, run_starts(self.fences.target[chosen])[1:-1])
        ]
        values = without_placeholders(rows.encoded, self.groupings).values
        levels, offset = levels_of(rows, self.groupings), math.log(ASSUMED_FAMILIES)
        shared = (values, levels, self._entry_columns, rows.cut - offset, self.relations, indexes)
        hits = find_hits(rows, _judge_unit, shared)
        hits = replace(hits, strengths=hits.strengths + offset)
        columns = self._entry_columns[hits.entries]
        own = np.zeros(len(hits))
        for column in np.unique(columns[:, 0]).tolist():
            own[columns[:, 0] == column] = values[column][hits.rows[columns[:, 0] == column]]
        causes = np.unique(own, return_inverse=True)[1] * len(self.fences) + hits.entries
        blamed, kinds = np.where(hits.culprits < 0, columns[:, 0], hits.culprits), 0 * causes
        return list(as_suspects(rows, hits, columns, blamed, kinds, ["extreme number"], causes))

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        fences, columns, row = self.fences, rows.encoded.schema.columns, int(suspects.rows[0])
        index = int(suspects.causes[0]) % len(fences)
        target, given = int(fences.target[index]), int(fences.context[index])
        ends, ordinary, outside = fences.ordinary(index)
        seen = int(fences.beyond[index])
        is_one_value = fences.nearest[index] == fences.farthest[index]
        more = int(fences.rows[index]) - ordinary - rows.fitted * (seen if is_one_value else 1)
        other = "other " * rows.fitted
        group = f"{other}{rows.counted(ordinary)}"
        if target >= len(columns):
            relation = self.relations[target - len(columns)]
            residual = float(relation.residuals(rows.encoded.values, slice(row, row + 1))[0])
            own = float(rows.encoded.values[relation.columns[0]][row])
            others = f"{ordinary:,} of the {other}{rows.counted(ordinary + more)}"
            group = others if more > 0 else f"the {group}"
            sentence = f"{relation_sentence(relation, columns, own, residual, ends, group)}."
            return Reason((sentence,), seen, picture=partial(_residuals, rows, relation, ends, row))
        context: tuple[Condition, ...] = ()
        if given >= 0:
            grouping = self.groupings[given]
            context = (level_condition(columns[grouping.column], grouping, fences.level[index]),)
        usual = range_condition(columns[target], target, *ends)
        if more > 0 and not rows.fitted:
            sentence = instead(rows, context, ordinary + more, usual, ordinary)
        else:
            have = "all have" if ends[0] == ends[1] and more <= 0 else "have"
            rest = f", with {more:,} more outside that" if more > 0 else ""
            if more == 1:
                own = rows.encoded.values[target][row]
                another = next((value for value in outside if value != own), own)
                rest = f", with one more at {format_value(columns[target], another)}"
            sentence = f"The {group}{with_context(context)} {have} {usual.text}{rest}."
        return Reason(
            (sentence,),
            seen,
            typical=partial(meeting, rows, (*context, usual)),
            picture=partial(_distribution, rows, context, usual, row),
        )

    @property
    def checked(self) -> tuple[str, ...]:
        return tuple(self.columns[at] for at in self._numbers)

    @property
    def _numbers(self) -> list[int]:
        return [each.column for each in self.groupings if each.kind == "values"]

    @cached_property
    def _entry_columns(self) -> np.ndarray:
        owners = np.array([grouping.column for grouping in self.groupings])
        alone = [(column,) * 3 for column in range(len(self.columns))]
        related = [(*relation.columns, relation.columns[-1])[:3] for relation in self.relations]
        columns = np.array(alone + related)[self.fences.target]
        given = self.fences.context >= 0
        columns[given, 1:] = owners[self.fences.context[given], None]
        return columns


def _judge_unit(shared: tuple, unit: tuple[int, int]) -> tuple[np.ndarray, ...]:
    values, levels, entry_columns, cut, relations, indexes = shared
    rows = slice(*unit)
    levels = levels[:, rows].copy()
    matches = Matches.blank(entry_columns, cut, levels.shape[1], len(values))
    for index in indexes:
        if index.target < len(values):
            index.judge(values[index.target][rows], levels, matches)
        else:
            residuals = relations[index.target - len(values)].residuals(values, rows)
            index.judge(residuals, levels, matches)
    return hits_of(matches, unit[0])


def _distribution(
    rows: Profiled, context: tuple[Condition, ...], usual: Condition, row: int
) -> Distribution:
    column, numbers = rows.encoded.schema.columns[usual.column], rows.encoded.values[usual.column]
    similar = numbers[meeting(rows, context) & ~np.isnan(numbers)]
    return Distribution(
        f"{column.name} in {rows.here(len(similar))}{with_context(context)}",
        similar,
        usual.low,
        usual.high,
        float(numbers[row]),
        format_value(column, numbers[row]),
        f"usual: {span(column, usual.low, usual.high)}",
        "date" if column.kind == "date" else "number",
    )


def _residuals(
    rows: Profiled, relation: Relation, ends: tuple[float, float], row: int
) -> Distribution:
    """A scatter would hide a gap that is small beside the numbers' own range."""
    columns, residuals = rows.encoded.schema.columns, relation.residuals(rows.encoded.values)
    own, known = float(residuals[row]), residuals[np.isfinite(residuals)]
    unit = math.log(10) if relation.logs else 1.0
    in_days = ", in days," * (columns[relation.columns[0]].kind == "date")
    return Distribution(
        f"{formula(relation, columns)}{in_days} in {rows.here(len(known))}",
        known / unit,
        min(ends) / unit,
        max(ends) / unit,
        own / unit,
        f"{math.exp(min(own, 700)) if relation.logs else own:.4g}",
        scale="log10" if relation.logs else "number",
    )
