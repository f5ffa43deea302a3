"""How odd each label of a column is: a stray, or a gap where there are none."""

import re

import numpy as np

from oddrows.checks.common.chance import shared
from oddrows.checks.common.levels import ANY_OTHER, UNREADABLE, Grouping
from oddrows.profile.schema import UNSEEN, Column, Encoded
from oddrows.tables.table import Table

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|\w*ber)?"
_PERIOD = re.compile(
    rf"(?:[qhw]\d\d?[ /-]?|\d\d?[./-]|fy ?)?20\d\d(?:[ ./-]?[qhwm]?\d\d?)?"
    rf"|{_MONTH}(?:[ -]?(?:20)?\d\d)?|q[1-4]",
    re.IGNORECASE,
)


def missing_level(column: Column, grouping: Grouping) -> int:
    """``len(grouping)`` if no fitted row lacks a value."""
    if column.kind == "category":
        return grouping.level_of(0) if column.labels[0] == "" else len(grouping)
    return grouping.level_of(np.nan)


def present_levels(column: Column, grouping: Grouping) -> np.ndarray:
    """Those that stand for a value, the commonest first."""
    is_gap = np.arange(len(grouping)) == missing_level(column, grouping)
    return np.flatnonzero(~is_gap & (grouping.keys != UNREADABLE))


def stray_evidence(column: Column, grouping: Grouping) -> np.ndarray:
    """Evidence per level, from the gap between a few rare labels and two or more common ones.

    If shares are drawn so that tiny ones are no likelier than in proportion to their size, the
    chance of a ratio r between a count and the next is about r squared. The few exceptions in a
    column of one value are weighed as gaps are, since a rare "yes" is often true.
    """
    evidence = np.zeros(len(grouping) + 1)
    present = present_levels(column, grouping)
    if column.kind == "category" and len(present) >= 2:
        counts = grouping.counts[present]
        rarer = np.maximum(counts.sum() - np.cumsum(counts), 1)
        gaps = np.log(shared((counts / rarer) ** 2, rarer))[1:]
        # The innermost wide gap sets the line; a label never seen lies past every gap.
        evidence[present[2:]] = np.maximum.accumulate(gaps)[:-1]
        evidence[-1] = gaps.max()
    if len(present) >= 2 and grouping.keys[present[0]] != ANY_OTHER:
        exceptions = np.append(present[1:], len(grouping))
        usual, others = grouping.counts[present[0]], grouping.counts[present[1:]].sum()
        evidence[exceptions] = np.maximum(evidence[exceptions], np.log(shared(usual, others)))
    return evidence


def gap_evidence(column: Column, grouping: Grouping) -> np.ndarray:
    evidence, level = np.zeros(len(grouping) + 1), missing_level(column, grouping)
    missing = grouping.counts[level : level + 1].sum()
    evidence[level] = np.log(shared(grouping.counts.sum(), missing))
    return evidence


def are_new_periods(
    table: Table, encoded: Encoded, grouping: Grouping, rows: np.ndarray
) -> np.ndarray:
    """Time moves on, so 2025-04 is no stray in a column of earlier months."""
    column = encoded.schema.columns[grouping.column]
    if column.kind != "category" or not _PERIOD.fullmatch(column.labels[int(grouping.keys[0])]):
        return np.zeros(len(rows), dtype=bool)
    texts = table.text(column.name, rows)
    periods = set(filter(_PERIOD.fullmatch, set(texts)))
    is_period = np.array([text in periods for text in texts], dtype=bool)
    return is_period & (encoded.values[grouping.column][rows] == UNSEEN)


def are_missing(table: Table, encoded: Encoded, grouping: Grouping, rows: np.ndarray) -> np.ndarray:
    values, column = encoded.values[grouping.column][rows], encoded.schema.columns[grouping.column]
    if column.kind != "category":
        return np.isnan(values)
    missing = values == (0 if column.labels[0] == "" else UNSEEN)
    if column.labels[0] and missing.any():
        missing[missing] = [not text for text in table.text(column.name, rows[missing])]
    return missing
