"""Likely errors that the fitted table had too. At the same rate, they do not fail a gate."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from oddrows.checks.common.chance import correction, excess, least_strength
from oddrows.checks.protocol import LIKELY
from oddrows.findings.judging import Judged
from oddrows.findings.listing import LEVELS, Findings

UsualErrors = dict[str, dict[str, int]]
"""By check and column, how many likely errors the fitted table has. Whole rows have column ""."""

_LEAST_ERRORS = 3
"""One or two are slips, and excuse nothing."""


@dataclass(frozen=True)
class Tolerated:
    check: str
    column: str
    rows: int
    fitted_rows: int


def usual_errors(judged: Judged) -> UsualErrors:
    counts: Counter[tuple[str, str]] = Counter()
    for check, suspects in judged.sources:
        is_error = (suspects.probability >= LIKELY) & (suspects.evidence >= judged.rows.cut)
        counts[check.name, suspects.blamed or ""] += int(is_error[: len(suspects.rows)].sum())
    usual: UsualErrors = {}
    for (name, column), count in sorted(counts.items()):
        if count >= _LEAST_ERRORS:
            usual.setdefault(name, {})[column] = count
    return usual


def split_errors(
    findings: Findings, usual: UsualErrors, part: float
) -> tuple[list[Tolerated], int]:
    """The tolerated errors of a batch of ``part`` times the fitted rows, and how many others."""
    counts: Counter[tuple[str, str]] = Counter()
    for at in np.flatnonzero(findings.levels == LEVELS.index("error")).tolist():
        check, suspects = findings.judged.sources[findings.sources[at]]
        counts[check.name, suspects.blamed or ""] += int(findings.sizes[at])
    cut = least_strength(findings.judged.false_alarm) + correction(sum(map(len, usual.values())))
    tolerated = [
        Tolerated(name, column, count, before)
        for (name, column), count in sorted(counts.items())
        if (before := usual.get(name, {}).get(column))
        # At one rate, errors fall into the two tables in proportion to their rows.
        and excess(count / (count + before), part / (1 + part), count + before) < cut
    ]
    return tolerated, counts.total() - sum(each.rows for each in tolerated)
