"""A table as the user has it."""

from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass(frozen=True, eq=False)
class Table:
    """Each cell as written, and each row's line in its source."""

    cells: pl.DataFrame
    """Text where the source is text; native types where it has them. An empty cell is null."""
    lines: np.ndarray | None = None
    """The line of the file or sheet on which each row starts, from 1; None without lines."""
    source: str = "the table"
    notes: tuple[str, ...] = ()
    """What reading had to guess or mend, as sentences for the user."""

    def __len__(self) -> int:
        return self.cells.height

    @property
    def columns(self) -> list[str]:
        return self.cells.columns
