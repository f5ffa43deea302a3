"""One finding, as people and reports read it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from oddrows.findings.relations import Relation

Kind = Literal["combination", "rare value", "extreme number", "unreadable", "repeated row"]


@dataclass(frozen=True)
class Condition:
    """What a column holds in some rows: encoded values from ``low`` to ``high``, or NaN."""

    column: int
    text: str
    """Such as ``sex = Female`` or ``quantity from 3 to 5``."""
    low: float
    high: float
    but: tuple[float, ...] = ()
    """Values inside the range that do not count."""

    def holds(self, values: np.ndarray) -> np.ndarray:
        if np.isnan(self.low):
            return np.isnan(values)
        inside = (values >= self.low) & (values <= self.high)
        return inside & ~np.isin(values, self.but) if self.but else inside


@dataclass(frozen=True, eq=False)
class Finding:
    """Rows that are odd in the same way. Columns are positions in the schema."""

    kind: Kind
    columns: tuple[int, ...]
    """In table order."""
    odd: int
    """The column that the others predict. In a combination, any of them may be the wrong one."""
    values: tuple[str, ...]
    """Per column; "" if missing, and a phrase in brackets where the rows' numbers differ."""
    rows: np.ndarray
    seen: int
    """How many fitted rows have these values, or for a number lie past the ordinary ones."""
    expected: float | None
    surprise: float
    title: str
    """The columns and values, as a line of an accept file."""
    sentences: tuple[str, ...]
    """The counts, and what similar rows have instead."""
    context: tuple[Condition, ...]
    """What makes a row similar; empty where the comparison is with the whole table."""
    usual: Condition | None
    """What similar rows have in the odd column."""
    relation: Relation | None = None
    """What the numbers keep to in other rows, where that is the finding."""

    @property
    def reason(self) -> str:
        details = " ".join(self.sentences)
        return f"{self.title}: {details[0].lower()}{details[1:]}"

    @property
    def marked(self) -> tuple[int, ...]:
        """The columns whose cells to highlight."""
        if self.kind == "repeated row":
            return ()
        return self.columns if self.kind == "combination" else (self.odd,)
