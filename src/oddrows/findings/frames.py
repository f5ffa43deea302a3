"""An outcome as frames: one line per finding, or one per row."""

from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from oddrows.compute.records import run_starts
from oddrows.findings.finding import Finding
from oddrows.findings.outcome import Outcome
from oddrows.profile.schema import Schema
from oddrows.tables.table import Table

_ROWS_PER_FRAME = 1 << 19
_ROW_COLUMNS = ("row", "score", "flagged", "columns", "reason", "surprise")
_FINDING_TYPES: dict[str, pl.DataType] = {
    "kind": pl.String(),
    "columns": pl.List(pl.String),
    "values": pl.List(pl.String),
    "rows": pl.List(pl.Int64),
    "seen": pl.Int64(),
    "expected": pl.Float64(),
    "surprise": pl.Float64(),
    "reason": pl.String(),
}


def findings_frame(findings: Iterable[Finding], schema: Schema) -> pl.DataFrame:
    lines = [
        (
            finding.kind,
            [schema.columns[position].name for position in finding.columns],
            list(finding.values),
            finding.rows.tolist(),
            finding.seen,
            finding.expected,
            finding.surprise,
            finding.reason,
        )
        for finding in findings
    ]
    fields = zip(*lines, strict=True) if lines else [()] * len(_FINDING_TYPES)
    return pl.DataFrame(dict(zip(_FINDING_TYPES, fields, strict=True)), schema=_FINDING_TYPES)


def row_frames(outcome: Outcome, with_cells: bool = False) -> Iterator[pl.DataFrame]:
    """The columns of ``--out``; after them the id, or with ``with_cells`` the whole table."""
    (column_texts, column_codes), (reasons, reason_codes) = _columns(outcome), _reasons(outcome)
    id_column = outcome.encoded.schema.id_column
    shown = [name for name in outcome.table.columns if with_cells or name == id_column]
    names = output_names(outcome.table, _ROW_COLUMNS)
    for start in range(0, max(len(outcome.encoded), 1), _ROWS_PER_FRAME):
        rows = slice(start, start + _ROWS_PER_FRAME)
        verdicts = {
            "row": np.arange(len(outcome.scores[rows])) + start + 1,
            "score": outcome.scores[rows],
            "flagged": outcome.flagged[rows],
            "columns": column_texts.gather(column_codes[rows]),
            "reason": reasons.gather(reason_codes[rows]),
            "surprise": outcome.surprise[rows],
        }
        cells = {names[name]: outcome.table.cells.get_column(name)[rows] for name in shown}
        yield pl.DataFrame(verdicts | cells)


def highlights(outcome: Outcome) -> dict[str, np.ndarray]:
    """The rows to mark in each of the table's columns, by its name in ``row_frames``."""
    marked: dict[int, list[np.ndarray]] = {}
    for finding in outcome.findings:
        for position in finding.marked:
            marked.setdefault(position, []).append(finding.rows)
    names, columns = output_names(outcome.table, _ROW_COLUMNS), outcome.encoded.schema.columns
    return {names[columns[at].name]: np.unique(np.concatenate(rows)) for at, rows in marked.items()}


def output_names(table: Table, ours: Collection[str]) -> dict[str, str]:
    """A column of the user's that is called ``score``, say, becomes ``score (input)``."""
    taken, names = {*ours, *table.columns}, {}
    for name in table.columns:
        names[name] = name
        while name in ours and names[name] in taken:
            names[name] += " (input)"
    return names


def _columns(outcome: Outcome) -> tuple[pl.Series, np.ndarray]:
    """The distinct texts of the column ``columns``, and each row's position among them."""
    names = [column.name for column in outcome.encoded.schema.columns]
    columns_of = outcome.patterns.columns_of

    def text(entries: Iterable[int]) -> str:
        return "|".join(dict.fromkeys(names[at] for entry in entries for at in columns_of(entry)))

    hits, entries = outcome.findings.hits, outcome.verdicts.entry.copy()
    starts = run_starts(hits.rows)
    entries[hits.rows[starts[:-1]]] = hits.entries[starts[:-1]]
    used = np.bincount(entries + 1, minlength=1) > 0
    texts = [text([entry]) if entry >= 0 else None for entry in (np.flatnonzero(used) - 1).tolist()]
    codes = (np.cumsum(used) - 1)[entries + 1]
    for rows, combination in _rows_with_several(hits.rows, hits.entries):
        codes[rows] = len(texts)
        texts.append(text(combination))
    return pl.Series(texts, dtype=pl.String), codes


def _reasons(outcome: Outcome) -> tuple[pl.Series, np.ndarray]:
    findings = outcome.findings
    texts = [None, *(finding.reason for finding in findings)]
    codes = np.zeros(len(outcome.encoded), np.int64)
    codes[findings.hits.rows] = findings.of_hit + 1
    for rows, combination in _rows_with_several(findings.hits.rows, findings.of_hit):
        codes[rows] = len(texts)
        texts.append(" | ".join(findings[index].reason for index in combination))
    return pl.Series(texts, dtype=pl.String), codes


def _rows_with_several(
    rows: np.ndarray, items: np.ndarray
) -> Iterator[tuple[list[int], list[int]]]:
    """Each distinct list of two or more items that a row has, after the rows that have it."""
    starts = run_starts(rows)
    sizes = np.diff(starts)
    for size in set(sizes.tolist()) - {1}:
        firsts = starts[:-1][sizes == size]
        lists = items[firsts[:, None] + np.arange(size)]
        order = np.lexsort(lists.T)
        edges = run_starts(*lists[order].T).tolist()
        for start, stop in pairwise(edges):
            yield rows[firsts[order[start:stop]]].tolist(), lists[order[start]].tolist()
