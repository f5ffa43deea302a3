"""Finding a model's columns in a new table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from oddrows.errors import InputError
from oddrows.profile.schema import Schema
from oddrows.tables.table import Table
from oddrows.tables.wording import listed


def positions_of(table: Table, names: Sequence[str]) -> list[int]:
    """The position in ``table`` of each of a model's columns."""
    positions = _matches(table, names)
    if absent := [name for name in names if name not in positions]:
        raise _lacking(table, absent)
    return [positions[name] for name in names]


def aligned(table: Table, schema: Schema, fill: bool) -> tuple[Table, tuple[str, ...]]:
    """The table under the model's own names, and the columns that were added to it, empty.

    Without ``fill`` none is. A table that lacks most of them is another table, and an error.
    """
    names = [*(column.name for column in schema.columns), *schema.left_out]
    positions, own = _matches(table, names), table.columns
    needed = [name for name in names if name not in schema.ignored]
    absent = tuple(name for name in needed if fill and name not in positions)
    if 2 * len(absent) > len(needed):
        raise _lacking(table, absent)
    renamed = {own[at]: name for name, at in positions.items() if own[at] != name}
    if not renamed and not absent:
        return table, ()
    columns = [cells.alias(renamed.get(cells.name, cells.name)) for cells in table.cells]
    columns += [pl.Series(name, dtype=pl.String).clear(len(table)) for name in absent]
    typed = {renamed.get(name, name): mask for name, mask in table.typed_numbers.items()}
    return replace(table, cells=pl.DataFrame(columns), typed_numbers=typed), absent


def _matches(table: Table, names: Sequence[str]) -> dict[str, int]:
    exact = {name: position for position, name in enumerate(table.columns)}
    positions = {name: exact[name] for name in names if name in exact}
    for name in names:
        with suppress(InputError):
            if name not in exact and (at := table.positions([name])[0]) not in positions.values():
                positions[name] = at
    return positions


def _lacking(table: Table, absent: Sequence[str]) -> InputError:
    return InputError(
        f"{table.source} lacks {listed(absent)}, which the model needs; "
        f"it has {listed(table.columns)}"
    )
