"""From counts to evidence, and from evidence to surprise.

Evidence is minus the natural log of a p-value. Strength is evidence less the log of the number
of tests made, so that one cut on it holds the chance of any false flag in the table.
"""

import math

import numpy as np

FAMILIES = 8
"""The kinds of test that share the false-alarm rate equally."""

DEFAULT_FALSE_ALARM = 0.01

NEAR_MISS_STRENGTH = -1.0
"""The tests are cautious, so that even this is seldom reached in a table of noise."""


def log_factorial(count: np.ndarray) -> np.ndarray:
    """Stirling's series, good to 1e-3 at zero; SciPy's would cost a small scan a third more."""
    x = count + 1.0
    series = (1 / 12 - 1 / (360 * x * x)) / x
    return (x - 0.5) * np.log(x) - x + 0.5 * math.log(2 * math.pi) + series


def scarcity(
    seen: np.ndarray, first: np.ndarray, second: np.ndarray, rows: np.ndarray | int
) -> np.ndarray:
    """Evidence against as few as ``seen`` rows lying in two independent sets of these sizes.

    The hypergeometric tail is bounded by a geometric series, so evidence is never overstated.
    """
    small, large = np.minimum(first, second) * 1.0, np.maximum(first, second) * 1.0
    neither = rows - small - large + seen
    margins = sum(log_factorial(count) for count in (small, large, rows - small, rows - large))
    cells = sum(log_factorial(count) for count in (seen, small - seen, large - seen, neither))
    evidence = cells + log_factorial(np.asarray(rows)) - margins
    ratio = seen * neither / ((small - seen + 1) * (large - seen + 1))
    return np.maximum(evidence + np.log1p(-np.minimum(ratio, 1 - 1e-12)), 0.0) * (ratio < 1)


def poisson_evidence(seen: int, expected: float) -> float:
    """Chernoff's bound on a count lying as far from what is expected, on its own side."""
    return expected - seen + seen * math.log(seen / max(expected, 1e-300))


def shared(evidence: np.ndarray | float, rows: np.ndarray | int) -> np.ndarray:
    """Each row's part of the evidence: what many rows have is a subgroup rather than a slip."""
    rows = np.maximum(rows, 1)
    return evidence / (rows * np.sqrt(rows))


def allowance(tests: float) -> float:
    """What a family of this many tests takes off the evidence of each."""
    return math.log(FAMILIES * max(tests, 1))


def least_strength(false_alarm: float) -> float:
    """The strength from which a row is flagged."""
    return -math.log(false_alarm)


def as_surprise(strength: np.ndarray | float) -> np.ndarray:
    """``log10(1 + 1 / p)``, where p allows for every test made; 0 for no candidate at all."""
    return np.logaddexp(0.0, strength) / math.log(10)
