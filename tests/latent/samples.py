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


def thefts(days=60, start=0, rows=6000, seed=0):
    """Payments over time, and who is a fraud. A stolen card makes four large ones within hours and
    is then blocked; shop S0 is crooked for good. Honest people hardly pay at night."""
    rng = np.random.default_rng(seed)
    when = start + rng.integers(0, days, rows) + rng.normal(14, 3, rows) % 24 / 24
    card, shop = rng.integers(0, 300, rows), rng.integers(0, 60, rows)
    amount, age = rng.lognormal(3, 0.7, rows), rng.integers(30, 900, rows)
    stolen = np.arange(rows) < rows // 200 * 4
    card[stolen] = card[stolen][::4].repeat(4)
    when[stolen] = when[stolen][::4].repeat(4).round() + rng.random(stolen.sum()) / 6
    amount[stolen] *= 6
    at = np.datetime64("2025-01-06") + (when * 86_400).astype("timedelta64[s]")
    frame = pl.DataFrame(
        {
            "at": at.astype("datetime64[ms]"),
            "card": [f"C{code}" for code in card],
            "shop": [f"S{code}" for code in shop],
            "amount": amount.round(2),
            "batch": [f"B{week:02.0f}" for week in when // 7],
            "odometer": (when * 50 + rng.normal(0, 20, rows)).round(1),
            "opened": at.astype("datetime64[D]") - age,
        }
    )
    return frame, stolen | (shop == 0)
