"""Cells that are odd whatever the rest of their row: unreadable, misspelt, rare and so on."""

import math
import re
from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from oddrows.findings.chance import allowance, shared
from oddrows.findings.ledger import Hits
from oddrows.findings.spelling import Speller
from oddrows.findings.views import ANY_OTHER, UNREADABLE, View
from oddrows.profile.schema import UNSEEN, Column, Encoded
from oddrows.tables.table import Table

_COMMON_ROWS = 10
_MOST_COMMON_LABELS = 5_000
_MOST_RARE_SHARE = 0.1
_LEAST_EVIDENCE = 3.0
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|\w*ber)?"
_PERIOD = re.compile(
    rf"(?:[qhw]\d\d?[ /-]?|\d\d?[./-]|fy ?)?20\d\d(?:[ ./-]?[qhwm]?\d\d?)?"
    rf"|{_MONTH}(?:[ -]?(?:20)?\d\d)?|q[1-4]",
    re.IGNORECASE,
)


class Lone(IntEnum):
    UNREADABLE = 0
    MISSPELT = 1
    RARE = 2
    MISSING = 3
    PLACEHOLDER = 4


def lone_hits(
    table: Table, encoded: Encoded, views: tuple[View, ...], levels: np.ndarray, cut: float
) -> Hits:
    """At most one hit per cell, sorted by row. Entries count ``len(Lone)`` per view."""
    parts, allowed = [Hits.none()], allowance(2 * len(encoded.values))
    for index, view in enumerate(views):
        if view.kind == "bands":
            continue
        column = encoded.schema.columns[view.column]
        # Slips of the keyboard have no chance model, so they are flagged at any cut.
        found = [
            (Lone.UNREADABLE, *_unreadable(encoded, view, cut)),
            (Lone.PLACEHOLDER, *_placeholders(column, view, levels[index], cut)),
            *(
                (Lone.MISSPELT, *each)
                for each in _misspelt(table, encoded, view, levels[index], cut)
            ),
        ]
        taken = np.concatenate([rows for _, rows, _ in found])
        for kind, evidence in (_rare(column, view), _missing(column, view)):
            if evidence.max() >= _LEAST_EVIDENCE:
                rows = np.flatnonzero((evidence >= _LEAST_EVIDENCE)[levels[index]])
                rows = rows[~np.isin(rows, taken)]
                # Gaps and values that no fitted row has share one level.
                rows = rows[_are_missing(table, encoded, view, rows) == (kind == Lone.MISSING)]
                rows = rows[~_are_new_periods(table, encoded, view, rows)]
                found.append((kind, rows, evidence[levels[index][rows]] - allowed))
                taken = np.append(taken, rows)
        for kind, rows, strengths in found:
            parts.append(Hits(rows, np.full(len(rows), index * len(Lone) + kind), strengths))
    hits = Hits.joined(parts)
    return hits.take(np.argsort(hits.rows, kind="stable"))


def missing_level(column: Column, view: View) -> int:
    """``len(view)`` if no fitted row lacks a value."""
    if column.kind == "category":
        return view.level_of(0) if column.labels[0] == "" else len(view)
    return view.level_of(np.nan)


def present_levels(column: Column, view: View) -> np.ndarray:
    """Those that stand for a value, the commonest first."""
    is_gap = np.arange(len(view)) == missing_level(column, view)
    return np.flatnonzero(~is_gap & (view.keys != UNREADABLE))


def speller_of(column: Column, view: View) -> Speller:
    """It knows no label of a column such as surnames, where a rare one is nothing unusual."""
    common = min(np.count_nonzero(view.counts >= _COMMON_ROWS), _MOST_COMMON_LABELS)
    if view.counts[common:].sum() > _MOST_RARE_SHARE * view.counts.sum():
        common = 0
    labels = [column.labels[int(key)] for key in view.keys[:common]]
    return Speller(labels, view.counts[:common].tolist())


def _unreadable(encoded: Encoded, view: View, cut: float) -> tuple[np.ndarray, np.ndarray]:
    rows = encoded.unreadable.get(view.column, np.empty(0)).astype(np.int64)
    fitted = max(int(view.counts[view.keys == UNREADABLE].sum()), 1)
    return rows, np.full(len(rows), cut + math.log1p(view.counts.sum() / fitted))


def _placeholders(
    column: Column, view: View, levels: np.ndarray, cut: float
) -> tuple[np.ndarray, np.ndarray]:
    found = view.placeholders(column)
    rows = np.flatnonzero(np.isin(levels, found) if len(found) else ())
    return rows, cut + np.log(view.counts.sum() / view.counts[levels[rows]])


def _misspelt(
    table: Table, encoded: Encoded, view: View, levels: np.ndarray, cut: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    column = encoded.schema.columns[view.column]
    if column.kind != "category":
        return
    rare = np.flatnonzero(view.counts * _COMMON_ROWS <= view.counts[0])
    unseen = np.flatnonzero(encoded.values[view.column] == UNSEEN)
    if not len(rare) + len(unseen) or not (speller := speller_of(column, view)):
        return

    def strength(label: str, count: int) -> float:
        meant = speller.meant(label, count)
        return -np.inf if meant is None else cut + math.log(view.counts[meant] / count)

    by_level = np.full(len(view) + 1, -np.inf)
    by_level[rare] = [strength(column.labels[int(view.keys[i])], view.counts[i]) for i in rare]
    if by_level.max() > 0:
        rows = np.flatnonzero((by_level > 0)[levels])
        yield rows, by_level[levels[rows]]
    if len(unseen):
        texts = table.text(column.name, unseen)
        by_text = {text: strength(text, 1) for text in set(texts)}
        strengths = np.array([by_text[text] for text in texts])
        yield unseen[strengths > 0], strengths[strengths > 0]


def _rare(column: Column, view: View) -> tuple[Lone, np.ndarray]:
    """Evidence per level, from the gap between a few rare labels and two or more common ones.

    If shares are drawn so that tiny ones are no likelier than in proportion to their size, the
    chance of a ratio r between a count and the next is about r squared. The few exceptions in a
    column of one value are weighed as gaps are, since a rare "yes" is often true.
    """
    evidence = np.zeros(len(view) + 1)
    present = present_levels(column, view)
    if column.kind == "category" and len(present) >= 2:
        counts = view.counts[present]
        rarer = np.maximum(counts.sum() - np.cumsum(counts), 1)
        gaps = np.log(shared((counts / rarer) ** 2, rarer))[1:]
        # The innermost wide gap sets the line; a label never seen lies past every gap.
        evidence[present[2:]] = np.maximum.accumulate(gaps)[:-1]
        evidence[-1] = gaps.max()
    if len(present) >= 2 and view.keys[present[0]] != ANY_OTHER:
        exceptions = np.append(present[1:], len(view))
        usual, others = view.counts[present[0]], view.counts[present[1:]].sum()
        evidence[exceptions] = np.maximum(evidence[exceptions], np.log(shared(usual, others)))
    return Lone.RARE, evidence


def _missing(column: Column, view: View) -> tuple[Lone, np.ndarray]:
    evidence, level = np.zeros(len(view) + 1), missing_level(column, view)
    missing = view.counts[level : level + 1].sum()
    evidence[level] = np.log(shared(view.counts.sum(), missing))
    return Lone.MISSING, evidence


def _are_new_periods(table: Table, encoded: Encoded, view: View, rows: np.ndarray) -> np.ndarray:
    """Time moves on, so 2025-04 is no stray in a column of earlier months."""
    column = encoded.schema.columns[view.column]
    if column.kind != "category" or not _PERIOD.fullmatch(column.labels[int(view.keys[0])]):
        return np.zeros(len(rows), dtype=bool)
    texts = table.text(column.name, rows)
    periods = set(filter(_PERIOD.fullmatch, set(texts)))
    is_period = np.array([text in periods for text in texts], dtype=bool)
    return is_period & (encoded.values[view.column][rows] == UNSEEN)


def _are_missing(table: Table, encoded: Encoded, view: View, rows: np.ndarray) -> np.ndarray:
    values, column = encoded.values[view.column][rows], encoded.schema.columns[view.column]
    if column.kind != "category":
        return np.isnan(values)
    missing = values == (0 if column.labels[0] == "" else UNSEEN)
    if column.labels[0] and missing.any():
        missing[missing] = [not text for text in table.text(column.name, rows[missing])]
    return missing
