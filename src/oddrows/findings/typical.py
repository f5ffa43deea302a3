"""Ordinary rows to put beside an odd one."""

import numpy as np

from oddrows.findings.finding import Finding
from oddrows.findings.outcome import Outcome

# These only bound the time spent on choosing examples.
_MOST_CANDIDATES = 20_000
_GAPS_SAMPLED = 200


def typical_rows(outcome: Outcome, finding: Finding, count: int = 3) -> np.ndarray:
    """Rows like the finding's first that have its context and the usual value, closest first."""
    return rows_like(outcome, int(finding.rows[0]), finding, count)


def rows_like(outcome: Outcome, row: int, finding: Finding | None, count: int = 3) -> np.ndarray:
    """The unflagged rows closest to ``row``, among those that show what ``finding`` expects.

    Without a finding, the most unusual tenth of the table is passed over.
    """
    values, fitting = outcome.encoded.values, ~outcome.flagged
    fitting[row] = False
    if finding is None:
        fitting &= outcome.scores <= np.quantile(outcome.scores, 0.9)
    else:
        fitting[finding.rows] = False
        if finding.why.typical:
            fitting &= finding.why.typical()
    candidates = np.flatnonzero(fitting)
    candidates = candidates[:: len(candidates) // _MOST_CANDIDATES + 1]
    distances = np.zeros(len(candidates))
    for position, column in enumerate(outcome.encoded.schema.columns):
        if finding is None or column.name != finding.blamed:
            weight = len(values) if finding and column.name in finding.columns else 1
            own, others = values[position][row], values[position][candidates]
            distances += weight * _differences(own, others, column.kind == "category")
    return candidates[np.lexsort((outcome.scores[candidates], distances))[:count]]


def _differences(own: float, others: np.ndarray, is_category: bool) -> np.ndarray:
    """From 0 for the same value to 1 for one that is no closer than most."""
    if is_category:
        return others != own
    if np.isnan(own):
        return ~np.isnan(others)
    with np.errstate(all="ignore"):
        gaps = np.abs(others - own)
        sample = gaps[:: len(gaps) // _GAPS_SAMPLED + 1]
        sample = np.sort(sample[sample > 0])
        usual = sample[len(sample) // 2] if len(sample) else 0.0
        return np.fmin(gaps / (gaps + usual + 1e-300), 1.0)
