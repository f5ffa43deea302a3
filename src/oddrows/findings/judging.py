"""The one judge of rows, fitted or new. A row's verdict depends on that row alone."""

from dataclasses import dataclass

import numpy as np

from oddrows.compute.records import run_starts
from oddrows.compute.running import Runner
from oddrows.findings.cells import CellIndex
from oddrows.findings.fences import FenceIndex
from oddrows.findings.ledger import Hits, Ledger, record_lone, settle
from oddrows.findings.lone import Lone, lone_hits
from oddrows.findings.patterns import Patterns
from oddrows.findings.relations import Relation
from oddrows.findings.repeats import REPEAT_STRENGTH
from oddrows.findings.rules import RuleIndex
from oddrows.findings.views import without_placeholders
from oddrows.profile.schema import Encoded
from oddrows.tables.table import Table

_CELLS_PER_UNIT = 1 << 19
_LEAST_ROWS_PER_UNIT = 1024


@dataclass(frozen=True, eq=False)
class Verdicts:
    strength: np.ndarray
    """Of each row's strongest candidate; minus infinity where it has none."""
    entry: np.ndarray
    """That candidate, or NO_ENTRY."""
    hits: Hits
    """The findings of the flagged rows, by row and then strongest first."""


@dataclass(frozen=True, eq=False)
class _Shared:
    values: tuple[np.ndarray, ...]
    levels: np.ndarray
    entry_columns: np.ndarray
    combinations: range
    cut: float
    lone: Hits
    relations: tuple[Relation, ...]
    alone: tuple[FenceIndex, ...]
    cells: CellIndex
    rules: RuleIndex
    fences: tuple[FenceIndex, ...]


def judge(
    patterns: Patterns,
    table: Table,
    encoded: Encoded,
    levels: np.ndarray,
    cut: float,
    runner: Runner,
    *,
    fitted: bool = False,
) -> Verdicts:
    """``fitted`` changes no verdict: it skips the entries that no fitted row can meet."""
    cells, rules, fences = patterns.cells, patterns.rules, patterns.fences
    first = patterns.first_entries
    met_cells = np.flatnonzero(cells.seen >= fitted)
    met_rules = np.flatnonzero(rules.context_rows - rules.usual_rows >= fitted)
    met_fences = fences.beyond >= fitted
    alone = (fences.context < 0) & (fences.target < len(encoded.values))
    shared = _Shared(
        without_placeholders(encoded, patterns.views).values,
        levels,
        patterns.entry_columns,
        range(first[1], first[2]),
        cut,
        lone_hits(table, encoded, patterns.views, levels, cut),
        patterns.relations,
        _fence_indexes(patterns, met_fences & alone),
        CellIndex.of(cells.take(met_cells), first[1] + met_cells),
        RuleIndex.of(
            rules.take(met_rules), first[2] + met_rules, patterns.views, patterns.rule_allowance
        ),
        _fence_indexes(patterns, met_fences & ~alone),
    )
    step = max(_CELLS_PER_UNIT // len(encoded.values), _LEAST_ROWS_PER_UNIT)
    units = [(start, start + step) for start in range(0, max(len(encoded), 1), step)]
    parts = runner.map("Judging rows", _judge_unit, shared, units)
    strength, entry, *found = map(np.concatenate, zip(*parts, strict=True))
    rows, repeats = patterns.repeats.find(encoded)
    weaker = strength[rows] < REPEAT_STRENGTH
    strength[rows[weaker]], entry[rows[weaker]] = REPEAT_STRENGTH, first[4] + repeats[weaker]
    hits = Hits(*found)
    return Verdicts(strength, entry, hits.take(np.lexsort((-hits.strengths, hits.rows))))


def _fence_indexes(patterns: Patterns, wanted: np.ndarray) -> tuple[FenceIndex, ...]:
    chosen = np.flatnonzero(wanted)
    groups = np.split(chosen, run_starts(patterns.fences.target[chosen])[1:-1])
    first = patterns.first_entries[3]
    return tuple(
        FenceIndex.of(patterns.fences.take(group), first + group, patterns.sizes)
        for group in groups
        if len(group)
    )


def _judge_unit(shared: _Shared, unit: tuple[int, int]) -> tuple[np.ndarray, ...]:
    rows, start, columns = slice(*unit), unit[0], len(shared.values)
    levels = shared.levels[:, rows].copy()
    ledger = Ledger.blank(shared.entry_columns, shared.cut, levels.shape[1], columns)
    shared.cells.judge(levels, ledger)
    shared.rules.judge(levels, ledger)
    for index in shared.fences:
        if index.target < columns:
            values = shared.values[index.target][rows]
        else:
            values = shared.relations[index.target - columns].residuals(shared.values, rows)
        index.judge(values, levels, ledger)

    single = Ledger.blank(shared.entry_columns, shared.cut, levels.shape[1], columns)
    for index in shared.alone:
        index.judge(shared.values[index.target][rows], levels, single)
    lone = shared.lone.take(np.arange(*np.searchsorted(shared.lone.rows, unit)))
    lone = Hits(lone.rows - start, lone.entries, lone.strengths)
    plain = np.isin(lone.entries % len(Lone), (Lone.UNREADABLE, Lone.MISSPELT, Lone.PLACEHOLDER))
    record_lone(single, lone.take(plain))
    record_lone(ledger, lone.take(~plain))

    # A cell that is wrong on its own needs no second column to show it.
    hits = Hits.joined(
        [settle(single, range(0)), settle(ledger, shared.combinations, explained=single)]
    )
    strength = np.maximum(single.top_strength, ledger.top_strength)
    entry = np.where(single.top_strength >= strength, single.top_entry, ledger.top_entry)
    strength[hits.rows] = -np.inf
    np.maximum.at(strength, hits.rows, hits.strengths)
    return strength, entry, hits.rows + start, hits.entries, hits.strengths
