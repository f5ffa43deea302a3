"""Small labelled tables."""

import numpy as np
import polars as pl


def payments(rows=300, seed=0):
    """A mixed table in which fraud is a large amount paid abroad, and who is a fraud."""
    rng = np.random.default_rng(seed)
    is_fraud = np.arange(rows) % 10 == 0
    items = rng.integers(1, 12, rows)
    frame = pl.DataFrame(
        {
            "amount": np.round(rng.lognormal(3, 0.3, rows) * np.where(is_fraud, 30, 1), 2),
            "place": np.where(is_fraud, "abroad", rng.choice(["shop", "web", "phone"], rows)),
            "items": items,
            "weight": np.round(items * rng.normal(2, 0.05, rows), 2),
            "balance": np.round(rng.normal(-50, 200, rows)),
            "day": np.datetime64("2024-01-01") + rng.integers(0, 300, rows),
            "currency": ["EUR"] * rows,
        }
    )
    return frame, is_fraud
