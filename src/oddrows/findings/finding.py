"""One finding, as people and reports read it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from oddrows.checks.protocol import Reason

Level = Literal["file", "error", "unusual"]
"""About the whole file; a likely error; unusual, and may be true."""


@dataclass(frozen=True, eq=False)
class Finding:
    """Rows that are odd for one cause."""

    check: str
    kind: str
    level: Level
    columns: tuple[str, ...]
    """In table order."""
    blamed: str | None
    values: tuple[str, ...]
    """Per column: as written, "" if missing, and a phrase in brackets where the rows differ."""
    is_uniform: bool
    """Whether ``title`` and ``sentences`` are true of each row as they stand."""
    rows: np.ndarray
    positions: np.ndarray
    """The same rows as the user counts them, which differs where only some rows are held."""
    suggestions: np.ndarray
    """Per row: text, or None."""
    estimated: bool
    probability: float
    """The mean of its cells'."""
    surprise: float
    title: str
    why: Reason

    @property
    def reason(self) -> str:
        details = " ".join(self.why.sentences)
        # A sentence may start with one of the user's names, whose case must stay.
        if not details.startswith(self.columns):
            details = details[:1].lower() + details[1:]
        return f"{self.title}: {details}"

    @property
    def marked(self) -> tuple[str, ...]:
        """The columns whose cells to highlight."""
        if self.blamed is not None:
            return (self.blamed,)
        return () if self.why.title else self.columns
