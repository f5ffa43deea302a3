"""The check of pairs and triples of values that far fewer rows have than chance would give."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Self

import numpy as np

from oddrows.checks.combinations.cells import CellIndex, Cells
from oddrows.checks.combinations.matches import Matches, find_hits, hits_of
from oddrows.checks.combinations.pairs import search_pairs
from oddrows.checks.combinations.triples import search_triples
from oddrows.checks.common.conditions import (
    Condition,
    about,
    any_other,
    have,
    instead,
    level_condition,
    meeting,
)
from oddrows.checks.common.counting import Counter
from oddrows.checks.common.levels import Grouping, groupings_of, levels_of, sizes_of
from oddrows.checks.protocol import Check, Profiled, Reason, Suspects
from oddrows.compute.records import check_range, run_starts

_WRONG = 0.25
"""About the share of planted swaps among the rows that this check flags in a census table."""
_OPTIONAL, _MANY_COLUMNS = 0.05, 8
"""A judgement: so many columns that are so often empty show that people skip what they like."""


@dataclass(frozen=True, eq=False)
class Combinations(Check):
    """A cause is a position among the cells."""

    name = "combinations"
    looks_for = "unlikely combinations"
    topic = "contradictions"
    families = 2

    columns: tuple[str, ...]
    rows: int
    groupings: tuple[Grouping, ...]
    cells: Cells
    triples_searched: int
    triples_possible: int

    def __post_init__(self) -> None:
        check_range(self._owners, len(self.columns))
        self.cells.check(sizes_of(self.groupings))

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        groupings = groupings_of(rows)
        levels = levels_of(rows, groupings)
        pairs = search_pairs(groupings, levels, rows.runner)
        triples = search_triples(groupings, levels, pairs.association, rows.runner)
        cells = Cells.joined([pairs.cells, triples.cells])
        # A thin cell in a context that allows many things is a tendency, and no contradiction.
        strength = np.minimum(cells.strength, cells.strength * cells.agreement())
        strength = _without_skips(cells, strength, groupings, rows)
        return cls(
            tuple(column.name for column in rows.encoded.schema.columns),
            len(rows),
            groupings,
            replace(cells, strength=strength),
            triples.searched,
            triples.possible,
        )

    def detect(self, rows: Profiled) -> list[Suspects]:
        # No fitted row can be in an empty cell.
        met = np.flatnonzero(self.cells.seen >= rows.fitted)
        if not len(met):
            return []
        levels, index = levels_of(rows, self.groupings), CellIndex.of(self.cells.take(met), met)
        shared = (levels, self._entry_columns, len(self.columns), rows.cut, index)
        hits = find_hits(rows, _judge_unit, shared)
        columns, names = self._entry_columns[hits.entries], self.columns
        # Where the rest of a context is unanimous, the cell that stands out is the one to look at.
        is_exception = self.cells.take(hits.entries).agreement() >= 1
        blamed = np.where((hits.culprits < 0) & is_exception, columns[:, 0], hits.culprits)
        probability = np.where((blamed >= 0) & (hits.strengths >= rows.cut), _WRONG, 0.0)
        keys = (*columns.T, blamed)
        order = np.lexsort(keys)
        return [
            Suspects(
                "combination",
                tuple(dict.fromkeys(names[at] for at in columns[own[0]])),
                names[blamed[own[0]]] if blamed[own[0]] >= 0 else None,
                hits.rows[own],
                hits.strengths[own],
                probability[own],
                hits.entries[own],
            )
            for start, stop in pairwise(run_starts(*(key[order] for key in keys)).tolist())
            for own in [order[start:stop]]
        ]

    @property
    def checked(self) -> tuple[str, ...]:
        return self.columns if len(self.columns) > 1 else ()

    def remarks(self) -> tuple[str, ...]:
        searched, possible = self.triples_searched, self.triples_possible
        if searched == possible:
            return ()
        return (f"Searched the {searched:,} most related of {possible:,} triples of columns.",)

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        cells, index = self.cells, int(suspects.causes[0])
        counter = Counter(rows, self.groupings, int(suspects.rows[0]))
        members = cells.groupings[index].tolist()
        levels = dict(zip(members, cells.levels[index].tolist(), strict=True))
        odd = members[cells.odd[index]]
        others = [at for at in levels if at != odd]
        context = tuple(self._condition(rows, at, levels[at]) for at in others)
        usual, seen = self._condition(rows, odd, cells.usual[index]), int(cells.seen[index])
        expected = float(cells.expected[index])
        count = f"{have(rows, seen)} both, where {about(expected)} would by chance."
        if len(levels) == 3:
            count = (
                f"{have(rows, seen)} all three, where their pairs "
                f"lead one to expect {about(expected)}."
            )
        rest = int(cells.context_rows[index]) - seen * rows.fitted
        return Reason(
            (count, instead(rows, context, rest, usual, int(cells.usual_rows[index]))),
            seen,
            expected,
            phrases=self._phrases(counter, members) if seen > 1 else {},
            typical=partial(meeting, rows, (*context, usual)),
            picture=partial(counter.cross_table, odd, others),
        )

    def _condition(self, rows: Profiled, at: int, level: int) -> Condition:
        grouping = self.groupings[at]
        return level_condition(rows.encoded.schema.columns[grouping.column], grouping, level)

    def _phrases(self, counter: Counter, members: list[int]) -> dict[str, str]:
        encoded, groupings = counter.rows.encoded, [self.groupings[at] for at in members]
        return {
            self.columns[each.column]: any_other(encoded.schema.columns[each.column], each)
            for each in groupings
            if each.is_other(encoded.values[each.column][counter.row])
        }

    @cached_property
    def _owners(self) -> np.ndarray:
        return np.array([grouping.column for grouping in self.groupings], np.int64)

    @cached_property
    def _entry_columns(self) -> np.ndarray:
        """Three columns per entry: the odd one first, the last repeated if there are fewer."""
        turns = np.array([[0, 1, 2], [1, 0, 2], [2, 0, 1]])[self.cells.odd]
        cells = self._owners[np.take_along_axis(self.cells.groupings, turns, axis=1)]
        cells[:, 2] = np.where(cells[:, 2] == cells[:, 0], cells[:, 1], cells[:, 2])
        return cells


def _without_skips(
    cells: Cells, strength: np.ndarray, groupings: tuple[Grouping, ...], rows: Profiled
) -> np.ndarray:
    """Odd gaps in many optional columns, as in a survey, are one habit and share the evidence."""
    columns = rows.encoded.schema.columns
    gaps = np.array([each.missing_level(columns[each.column]) for each in groupings], np.int64)
    shares = [
        each.counts[at : at + 1].sum() / len(rows) for each, at in zip(groupings, gaps, strict=True)
    ]
    gaps[np.array(shares) < _OPTIONAL] = -1
    is_gap = cells.levels == gaps[cells.groupings]
    flagged = is_gap.any(axis=1) & (cells.seen > 0) & (strength >= rows.cut)
    if len(np.unique(cells.groupings[flagged][is_gap[flagged]])) < _MANY_COLUMNS:
        return strength
    return np.where(is_gap.any(axis=1), np.minimum(strength, strength / flagged.sum()), strength)


def _judge_unit(shared: tuple, unit: tuple[int, int]) -> tuple[np.ndarray, ...]:
    levels, entry_columns, columns, cut, index = shared
    levels = levels[:, slice(*unit)].copy()
    matches = Matches.blank(entry_columns, cut, levels.shape[1], columns)
    index.judge(levels, matches)
    return hits_of(matches, unit[0])
