"""Generated tables of several shapes."""

import numpy as np
import polars as pl


def _category(codes, prefix):
    names = [f"{prefix}{code}" for code in range(int(codes.max()) + 1)]
    return pl.Series(names, dtype=pl.Enum(names)).gather(codes)


def mixed(rows, columns=20):
    """Half categories and half numbers, in related pairs, with gaps, zeros and long tails."""
    random, made = np.random.default_rng(0), {}
    for index in range(columns // 2):
        levels = (2, 5, 12, 3, 30)[index % 5]
        codes = (random.random(rows) ** 2 * levels).astype(np.uint32)
        if index % 2:
            follows = made[f"kind{index - 1}"].to_physical().to_numpy() % levels
            codes = np.where(random.random(rows) < 0.9, follows, codes)
        made[f"kind{index}"] = _category(codes, "abcde"[index % 5])
        numbers = (
            lambda codes=codes: random.normal(50 + 5.0 * codes, 8).round(1),
            lambda: random.lognormal(3, 1, rows).round(2),
            lambda codes=codes: random.poisson(4.0 + codes).astype(float),
            lambda: (random.exponential(500, rows) * (random.random(rows) < 0.1)).round(),
            lambda: np.where(random.random(rows) < 0.05, np.nan, random.random(rows).round(4)),
        )[index % 5]()
        made[f"amount{index}"] = pl.Series(numbers, nan_to_null=True)
    return pl.DataFrame(made)


def many_categories(rows):
    """Six columns, with from 10 to a tenth as many categories as rows."""
    random = np.random.default_rng(0)
    sizes = [10, 100, 1000, rows // 50, rows // 20, rows // 10]
    return pl.DataFrame(
        {
            f"key{at}": _category(random.integers(0, size, rows), "k")
            for at, size in enumerate(sizes)
        }
    )


def all_distinct(rows):
    """Eight numbers, no two alike."""
    values = np.random.default_rng(0).normal(size=(8, rows))
    return pl.DataFrame({f"x{at}": column for at, column in enumerate(values)})
