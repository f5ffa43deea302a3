"""Where an outlier detector cuts its scores."""

import math
import warnings
from numbers import Real

import numpy as np

from oddrows.errors import InputError


def checked_share(contamination: object) -> float | None:
    if isinstance(contamination, str) and contamination == "auto":
        return None
    if isinstance(contamination, Real) and 0 < float(contamination) <= 0.5:
        return float(contamination)
    raise InputError(f"contamination must be 'auto' or above 0 up to 0.5, not {contamination!r}")


def just_above(score: float) -> float:
    """A row exactly at the cut is flagged, and scikit-learn's outliers lie strictly below."""
    return math.nextafter(score, math.inf)


def offset_for(share: float, scores: np.ndarray) -> float:
    """Below it lie at most that share of the scores, unless the lowest all tie."""
    offset = float(np.quantile(scores, share))
    if offset > scores.min():
        return offset
    tied, rows = np.count_nonzero(scores == offset), len(scores)
    is_flagged = tied <= rows / 2  # Outliers are a minority.
    if not is_flagged or tied > 2 * share * rows:
        outcome = "far more than the share are flagged" if is_flagged else "no row is flagged"
        warnings.warn(
            f"{outcome}: {tied:,} of the {rows:,} rows tie for the lowest score", stacklevel=5
        )
    return just_above(offset) if is_flagged else offset
