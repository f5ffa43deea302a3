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
    if (tied := np.count_nonzero(scores == offset)) <= len(scores) / 2:
        return just_above(offset)
    warnings.warn(
        f"no row is flagged: {tied:,} of the {len(scores):,} rows tie for the lowest score",
        stacklevel=5,
    )
    return offset
