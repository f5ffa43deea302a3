"""A table as the user has it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import polars as pl

from oddrows.errors import InputError
from oddrows.tables.cells import as_text
from oddrows.tables.wording import listed


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Each cell as written, and each row's line in its source."""

    cells: pl.DataFrame
    """Text where the source is text; native types where it has them. An empty cell is null.
    Text that repeats may be held as ``pl.Categorical``, to save memory."""
    lines: np.ndarray | None = None
    """The line of the file or sheet on which each row starts, from 1; None without lines."""
    source: str = "the table"
    notes: tuple[str, ...] = ()
    """What reading had to guess or mend, as sentences for the user."""
    declared_categories: frozenset[str] = frozenset()
    """The columns that the source itself calls categories, whatever they hold."""

    def __len__(self) -> int:
        return self.cells.height

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows from {self.source}: {listed(self.columns)}>"

    @property
    def columns(self) -> list[str]:
        return self.cells.columns

    def positions(self, columns: Iterable[str | int] | str | int) -> list[int]:
        """The position of each column, given by name or by position.

        Where no column has exactly a name, one that differs only in case or spacing will do.
        """
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            columns = [] if columns is None else [columns]
        by_name = {name: position for position, name in enumerate(self.columns)}
        return [self._position(column, by_name) for column in columns]

    def text(self, column: str | int, rows: Sequence[int] | np.ndarray | None = None) -> list[str]:
        """A column's cells as written, with "" for an empty one."""
        cells = self.cells.to_series(self.positions([column])[0])
        if rows is not None:
            cells = cells.gather(np.asarray(rows, dtype=np.int64))
        return as_text(cells).fill_null("").to_list()

    def _position(self, column: str | int, by_name: dict[str, int]) -> int:
        if isinstance(column, bool | np.bool_):
            raise InputError(f"a column is given by its name or position, not by {column}")
        if isinstance(column, int | np.integer):
            if 0 <= column < len(by_name):
                return int(column)
            raise InputError(
                f"{self.source} has no column at position {column}: "
                f"positions run from 0 to {len(by_name) - 1}"
            )
        if column in by_name:
            return by_name[column]
        alike = [name for name in by_name if _bare(name) == _bare(str(column))]
        if len(alike) == 1:
            return by_name[alike[0]]
        bare = {_bare(name): name for name in by_name}
        close = get_close_matches(_bare(str(column)), bare, n=1)
        advice = f"did you mean {bare[close[0]]!r}?" if close else f"it has {listed(by_name, 20)}"
        raise InputError(f"{self.source} has no column {column!r}; {advice}")


def _bare(name: str) -> str:
    return re.sub(r"[\s_]", "", name.casefold())
