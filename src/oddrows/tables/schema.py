"""Typed columns, and a table's cells as arrays under them."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

Kind = Literal["category", "number", "date"]

UNSEEN = -1
"""The code of a category that the schema's own table did not have."""


@dataclass(frozen=True)
class Column:
    """One analysed column."""

    name: str
    kind: Kind
    labels: tuple[str, ...] = ()
    """A category's values, sorted, so that codes do not depend on row order. Missing is ""."""


@dataclass(frozen=True)
class Schema:
    """Which columns are analysed, as what, and why the others are not."""

    columns: tuple[Column, ...]
    left_out: dict[str, str] = field(default_factory=dict)
    """Column name to the reason, such as "an identifier"."""
    id_column: str | None = None


@dataclass(frozen=True, eq=False)
class Encoded:
    """A table under a schema: one array per analysed column, in the schema's order."""

    schema: Schema
    values: tuple[np.ndarray, ...]
    """Categories: int32 positions in ``labels``, or UNSEEN. Numbers: finite float64, NaN where
    missing or unreadable. Dates: the same, in days since 1970."""
    unreadable: dict[int, np.ndarray] = field(default_factory=dict)
    """Position of a number or date column to the rows whose cell is neither one nor missing."""
    notes: tuple[str, ...] = ()
    """What typing guessed, as sentences for the user."""

    def __len__(self) -> int:
        return len(self.values[0])
