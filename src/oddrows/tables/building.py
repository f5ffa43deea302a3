"""What every source of a Table shares: distinct names, and the rule for ragged lines."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from oddrows.errors import InputError
from oddrows.tables.cells import PADDING
from oddrows.tables.converting import Converted
from oddrows.tables.table import Table
from oddrows.tables.wording import listed

_MOST_RAGGED = 0.01  # Slips are rare; a wrong separator or a decimal comma hits most lines.


def distinct_names(written: Iterable[object]) -> tuple[list[str], tuple[str, ...]]:
    """Column names, none empty and no two equal, and a note if any had to change."""
    wanted = ["" if name is None else str(name) for name in written]
    reserved = set(wanted)
    uses: dict[str, int] = {}
    names, changed = [], []
    for position, name in enumerate(wanted, 1):
        if not name or name in uses:
            stem, number = (name, uses[name] + 1) if name else ("column", position)
            while f"{stem}_{number}" in reserved:
                number += 1
            uses[name] = number
            name = f"{stem}_{number}"
            reserved.add(name)
            changed.append(name)
        uses[name] = 1
        names.append(name)
    return names, (f"Named empty or repeated headers: {listed(changed)}.",) if changed else ()


def header_name(cell: str | None) -> str:
    """A name from a file's header, on one line and without padding."""
    return " ".join((cell or "").strip(PADDING).split())


def no_rows(source: str) -> InputError:
    return InputError(f"{source} has no data rows")


def check_ragged(count: int, line_count: int, place: str, cause: str) -> None:
    """One line with too many cells, or a few, are findings. More mean that the file is misread."""
    if count > max(1, line_count * _MOST_RAGGED):
        raise InputError(f"{place}: {cause} (more than {_MOST_RAGGED:.0%} of lines have too many)")


def table_of(
    columns: Mapping[str, Converted], source: str, lines: np.ndarray | None = None, **rest: Any
) -> Table:
    cells = pl.DataFrame({name: column.cells for name, column in columns.items()})
    typed = {name: each.numbers for name, each in columns.items() if each.numbers is not None}
    return Table(cells, lines, source, typed_numbers=typed, **rest)


def with_empty_as_null(cells: pl.Series) -> pl.Series:
    is_empty = cells == ""
    return cells.alias("").replace("", None).alias(cells.name) if is_empty.any() else cells
