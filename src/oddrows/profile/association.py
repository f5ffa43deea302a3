"""How closely two columns go together."""

import numpy as np
import polars as pl


def ranks_of(values: np.ndarray) -> np.ndarray:
    ranks = pl.Series(values, nan_to_null=True).rank().to_numpy()
    return ranks / max(np.count_nonzero(~np.isnan(values)), 1)


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    both = ~np.isnan(first + second)
    if both.sum() < 3:
        return 0.0
    first, second = first[both] - first[both].mean(), second[both] - second[both].mean()
    scale = np.sqrt((first @ first) * (second @ second))
    return float(first @ second / scale) if scale else 0.0


def explained_share(codes: np.ndarray, values: np.ndarray) -> float:
    """The share of variance between groups, beyond what chance gives (epsilon squared)."""
    known = ~np.isnan(values)
    codes, values = codes[known], values[known]
    counts = np.bincount(codes)
    freedom = len(values) - np.count_nonzero(counts)
    if freedom < 10 or values.min() == values.max():
        return 0.0
    means = np.bincount(codes, values) / np.maximum(counts, 1)
    within = np.square(values - means[codes]).sum() / freedom
    return round(float(1 - within / values.var(ddof=1)), 9)
