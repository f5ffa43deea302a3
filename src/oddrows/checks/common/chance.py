"""From counts to evidence, which is minus the natural log of a p-value."""

import math

import numpy as np

DEFAULT_FALSE_ALARM = 0.01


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


def excess(share: float, healthy: float, rows: int) -> float:
    """Evidence that ``share`` of the rows is more than a healthy one gives (Chernoff's bound)."""
    if share <= healthy:
        return 0.0
    rest = (1 - share) * math.log((1 - share) / (1 - healthy)) if share < 1 else 0.0
    return rows * (share * math.log(share / max(healthy, 1e-9)) + rest)


def shared(evidence: np.ndarray | float, rows: np.ndarray | int) -> np.ndarray:
    """Each row's part of the evidence: what many rows have is a subgroup rather than a slip."""
    rows = np.maximum(rows, 1)
    return evidence / (rows * np.sqrt(rows))


def correction(tests: float) -> float:
    """Bonferroni's: what a family of this many tests takes off the evidence of each."""
    return math.log(max(tests, 1))


def least_strength(false_alarm: float) -> float:
    """The evidence that one family of tests needs, if it has this whole false-alarm rate."""
    return -math.log(false_alarm)
