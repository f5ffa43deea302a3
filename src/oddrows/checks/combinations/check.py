"""The check of pairs and triples of values, and of rules."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from oddrows.checks.combinations.cells import CellIndex, Cells
from oddrows.checks.combinations.pairs import search_pairs
from oddrows.checks.combinations.rules import RuleIndex, Rules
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
from oddrows.checks.common.matches import Matches, as_suspects, find_hits, hits_of
from oddrows.checks.common.wording import quoted
from oddrows.checks.protocol import Check, Profiled, Reason, Suspects
from oddrows.compute.records import check_array, check_range

_KINDS = ("combination", "rare value")


@dataclass(frozen=True, eq=False)
class Combinations(Check):
    """Entries are numbered through: cells, then rules. A cause is an entry and a level."""

    name = "combinations"
    looks_for = "unlikely combinations"
    families = 4

    columns: tuple[str, ...]
    rows: int
    groupings: tuple[Grouping, ...]
    cells: Cells
    rules: Rules
    exceptions: np.ndarray
    """A level and its count for each alternative of each rule, in the rules' order."""
    rule_correction: float
    triples_searched: int
    triples_possible: int

    def __post_init__(self) -> None:
        check_range(self._owners, len(self.columns))
        self.cells.check(sizes_of(self.groupings))
        self.rules.check(sizes_of(self.groupings))
        check_array(self.exceptions, np.int64, (int(self.rules.alternatives.sum()), 2))
        check_range(self.rules.alternatives, len(self.exceptions) + 1)

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        groupings = groupings_of(rows)
        levels = levels_of(rows, groupings)
        pairs = search_pairs(groupings, levels, rows.runner)
        triples = search_triples(groupings, levels, pairs.association, rows.runner)
        return cls(
            tuple(column.name for column in rows.encoded.schema.columns),
            len(rows),
            groupings,
            Cells.joined([pairs.cells, triples.cells]),
            pairs.rules,
            pairs.exceptions,
            pairs.rule_correction,
            triples.searched,
            triples.possible,
        )

    def detect(self, rows: Profiled) -> list[Suspects]:
        cells, rules, levels = self.cells, self.rules, levels_of(rows, self.groupings)
        # No fitted row can meet an empty cell, or break a rule that has no exception.
        met_cells = np.flatnonzero(cells.seen >= rows.fitted)
        met_rules = np.flatnonzero(rules.context_rows - rules.usual_rows >= rows.fitted)
        if not len(met_cells) + len(met_rules):
            return []
        indexes = (
            CellIndex.of(cells.take(met_cells), met_cells),
            RuleIndex.of(
                rules.take(met_rules), len(cells) + met_rules, self.groupings, self.rule_correction
            ),
        )
        shared = (levels, self._entry_columns, len(self.columns), rows.cut, indexes)
        hits = find_hits(rows, _judge_unit, shared)
        broken = np.flatnonzero(hits.entries >= len(cells))
        rule = hits.entries[broken] - len(cells)
        level, is_rare = np.zeros((2, len(hits)), np.int64)
        level[broken] = levels[rules.target[rule], hits.rows[broken]]
        is_rare[broken] = self._is_rare(rule, level[broken])
        columns = self._entry_columns[hits.entries]
        blamed = np.where(is_rare & (hits.culprits < 0), columns[:, 0], hits.culprits)
        causes = hits.entries * (self.rows + 1) + level
        return list(as_suspects(rows, hits, columns, blamed, is_rare, _KINDS, causes))

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        entry, level = divmod(int(suspects.causes[0]), self.rows + 1)
        counter = Counter(rows, self.groupings, int(suspects.rows[0]))
        if entry < len(self.cells):
            return self._cell(counter, entry)
        return self._rule(counter, entry - len(self.cells), level)

    @property
    def checked(self) -> tuple[str, ...]:
        return self.columns if len(self.columns) > 1 else ()

    def remarks(self) -> tuple[str, ...]:
        searched, possible = self.triples_searched, self.triples_possible
        if searched == possible:
            return ()
        return (f"Searched the {searched:,} most related of {possible:,} triples of columns.",)

    def _cell(self, counter: Counter, index: int) -> Reason:
        rows, cells = counter.rows, self.cells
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

    def _rule(self, counter: Counter, index: int, level: int) -> Reason:
        rows, rules = counter.rows, self.rules
        given, target = int(rules.context[index]), int(rules.target[index])
        seen, overall = (int(n[0]) for n in self._counts(np.array([index]), np.array([level])))
        context = (self._condition(rows, given, rules.level[index]),)
        usual = self._condition(rows, target, rules.usual[index])
        size, agreeing = int(rules.context_rows[index]), int(rules.usual_rows[index])
        sentences = [instead(rows, context, size - seen * rows.fitted, usual, agreeing)]
        name = self.columns[self._owners[target]]
        is_rare = self._is_rare(np.array([index]), np.array([level]))[0]
        value = f"this {quoted(name)}"
        if is_rare and not rows.table.text(name, [counter.row])[0].strip():
            value = f"{quoted(name)} missing"
        if is_rare and overall == seen * rows.fitted:
            sentences.append(f"No {'other' if rows.fitted else 'fitted'} row has {value}.")
        elif is_rare:
            sentences.append(f"In all, {have(rows, overall).replace('No', 'no')} {value}.")
        return Reason(
            tuple(sentences),
            seen,
            size * overall / self.rows,
            phrases=self._phrases(counter, [given, target]) if size - agreeing > 1 else {},
            typical=partial(meeting, rows, (*context, usual)),
            picture=(
                partial(counter.bars, target, context, usual)
                if is_rare
                else partial(counter.cross_table, target, [given])
            ),
        )

    def _counts(self, rule: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many fitted rows break each rule by having a level, and have that level at all."""
        keys, seen, starts, overall = self._look_ups
        wanted = rule * (self.rows + 1) + level
        at = np.searchsorted(keys, wanted)
        return seen[at] * (keys[at] == wanted), overall[starts[self.rules.target[rule]] + level]

    def _is_rare(self, rule: np.ndarray, level: np.ndarray) -> np.ndarray:
        seen, overall = self._counts(rule, level)
        return overall - seen < self.rules.usual_rows[rule] / 5

    @cached_property
    def _look_ups(self) -> tuple[np.ndarray, ...]:
        owners = np.repeat(np.arange(len(self.rules)), self.rules.alternatives)
        keys = np.append(owners * (self.rows + 1) + self.exceptions[:, 0], 1 << 62)
        order = np.argsort(keys)
        return (
            keys[order],
            np.append(self.exceptions[:, 1], 0)[order],
            np.append(0, np.cumsum(sizes_of(self.groupings) + 1)),
            np.concatenate([np.append(each.counts, 0) for each in self.groupings]),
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
        rules = np.column_stack([self.rules.target, self.rules.context, self.rules.context])
        return np.concatenate([cells, self._owners[rules]])


def _judge_unit(shared: tuple, unit: tuple[int, int]) -> tuple[np.ndarray, ...]:
    levels, entry_columns, columns, cut, indexes = shared
    levels = levels[:, slice(*unit)].copy()
    matches = Matches.blank(entry_columns, cut, levels.shape[1], columns)
    for index in indexes:
        index.judge(levels, matches)
    return hits_of(matches, unit[0])
