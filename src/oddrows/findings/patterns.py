"""Everything that a scan learns about a table in order to flag rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddrows.compute.records import check_array, check_range
from oddrows.compute.running import Runner
from oddrows.findings.cells import Cells
from oddrows.findings.extremes import search_fences
from oddrows.findings.fences import Fences
from oddrows.findings.lone import Lone
from oddrows.findings.pairs import search_pairs
from oddrows.findings.relations import Relation, find_relations
from oddrows.findings.repeats import Repeats, fit_repeats
from oddrows.findings.rules import Rules
from oddrows.findings.triples import search_triples
from oddrows.findings.views import View, without_placeholders
from oddrows.profile.schema import Encoded, Schema


@dataclass(frozen=True, eq=False)
class Patterns:
    """Entries are numbered through: lone values, then cells, rules, fences and repeats."""

    schema: Schema
    rows: int
    views: tuple[View, ...]
    cells: Cells
    rules: Rules
    exceptions: np.ndarray
    """A level and its count for each alternative of each rule, in the rules' order."""
    rule_allowance: float
    relations: tuple[Relation, ...]
    fences: Fences
    repeats: Repeats
    triples_searched: int
    triples_possible: int

    def __post_init__(self) -> None:
        columns = self.schema.columns
        check_range(np.array([view.column for view in self.views] or [-1]), len(columns))
        for view in self.views:
            check_range(view.counts, self.rows + 1, start=1)
            if (view.kind == "category") != (columns[view.column].kind == "category"):
                raise ValueError("a view does not fit its column")
            if view.kind == "category":
                check_range(np.nan_to_num(view.keys, nan=-1), len(columns[view.column].labels))
        self.cells.check(self.sizes)
        self.rules.check(self.sizes)
        check_array(self.exceptions, np.int64, (int(self.rules.alternatives.sum()), 2))
        check_range(self.rules.alternatives, len(self.exceptions) + 1)
        check_array(self.repeats.hashes, np.uint64, (len(self.repeats),))
        check_array(self.repeats.seen, np.int64, (len(self.repeats),))
        self.fences.check(self.sizes, len(columns) + len(self.relations))
        related = [column for relation in self.relations for column in relation.columns]
        targets = self.fences.target[self.fences.target < len(columns)]
        numbers = [view.column for view in self.views if view.kind == "values"]
        if len(self.own_views) != len(columns):
            raise ValueError("a column has no view")
        if not {*related, *targets.tolist()} <= set(numbers):
            raise ValueError("a fence is not on a number")

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([len(view) for view in self.views])

    @cached_property
    def own_views(self) -> dict[int, View]:
        """Each column's view that is not of bands."""
        return {view.column: view for view in self.views if view.kind != "bands"}

    @cached_property
    def is_shared(self) -> np.ndarray:
        """Per entry, whether it is a cell or rule that several fitted rows meet."""
        shared, first = np.zeros(self.first_entries[-1], dtype=bool), self.first_entries
        shared[first[1] : first[2]] = self.cells.seen > 1
        shared[first[2] : first[3]] = self.rules.context_rows - self.rules.usual_rows > 1
        return shared

    @cached_property
    def _first_exceptions(self) -> np.ndarray:
        return np.append(0, np.cumsum(self.rules.alternatives))

    def exception_rows(self, rule: int, level: int) -> int:
        """How many fitted rows break a rule by having this level."""
        levels, counts = self.exceptions[slice(*self._first_exceptions[rule : rule + 2])].T
        return int(counts[levels == level].sum())

    @cached_property
    def first_entries(self) -> np.ndarray:
        """The first entry of each family, and then their total."""
        lone = len(Lone) * len(self.views)
        return np.cumsum([0, lone, *map(len, (self.cells, self.rules, self.fences, self.repeats))])

    @cached_property
    def entry_columns(self) -> np.ndarray:
        """Three columns per entry: the odd one first, the last repeated if there are fewer."""
        owners = np.array([view.column for view in self.views])
        lone = np.repeat(owners, 3 * len(Lone)).reshape(-1, 3)
        turns = np.array([[0, 1, 2], [1, 0, 2], [2, 0, 1]])[self.cells.odd]
        cells = owners[np.take_along_axis(self.cells.views, turns, axis=1)]
        cells[:, 2] = np.where(cells[:, 2] == cells[:, 0], cells[:, 1], cells[:, 2])
        rules = owners[np.column_stack([self.rules.target, self.rules.context, self.rules.context])]
        alone = [(column,) * 3 for column in range(len(self.schema.columns))]
        related = [(*relation.columns, relation.columns[-1])[:3] for relation in self.relations]
        fences = np.array(alone + related)[self.fences.target]
        given = self.fences.context >= 0
        fences[given, 1:] = owners[self.fences.context[given], None]
        repeats = np.full((len(self.repeats), 3), owners[0])
        return np.concatenate([lone, cells, rules, fences, repeats])

    def columns_of(self, entry: int) -> tuple[int, ...]:
        """In table order."""
        if entry >= self.first_entries[4]:
            return tuple(range(len(self.schema.columns)))
        return tuple(sorted(set(self.entry_columns[entry].tolist())))


def fit_patterns(
    encoded: Encoded, views: tuple[View, ...], levels: np.ndarray, runner: Runner
) -> Patterns:
    pairs = search_pairs(views, levels, runner)
    triples = search_triples(views, levels, pairs.association, runner)
    measured = without_placeholders(encoded, views)
    relations = find_relations(measured, views)
    return Patterns(
        encoded.schema,
        len(encoded),
        views,
        Cells.joined([pairs.cells, triples.cells]),
        pairs.rules,
        pairs.exceptions,
        pairs.rule_allowance,
        relations,
        search_fences(measured, views, levels, relations, runner),
        fit_repeats(encoded),
        triples.searched,
        triples.possible,
    )
