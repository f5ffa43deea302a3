"""Telling the user how numbers and dates were read, or why they could not be."""

from collections.abc import Mapping, Sequence, Sized
from shlex import quote

from oddrows.errors import InputError
from oddrows.profile.guessing import CONSTANT, EMPTY, Guess
from oddrows.profile.schema import Column, Schema
from oddrows.profile.spelling import Spelling
from oddrows.profile.units import MAGNITUDES
from oddrows.tables.table import Table
from oddrows.tables.wording import listed

_TITLES = {
    "decimal-comma": "Read with a decimal comma",
    "day-first": "Read with the day before the month",
    "month-first": "Read with the month before the day",
    "epoch-s": "Read as seconds since 1970",
    "epoch-ms": "Read as milliseconds since 1970",
    "epoch-us": "Read as microseconds since 1970",
    "epoch-ns": "Read as nanoseconds since 1970",
    "minutes": "Read as minutes and seconds",
}


def typing_notes(guesses: Mapping[str, Guess]) -> tuple[str, ...]:
    typed = [(guess.column, guess.spelling) for guess in guesses.values() if guess.column]
    notes = [
        f"{title}: {listed(names)}."
        for style, title in _TITLES.items()
        if (names := [column.name for column, _ in typed if column.style == style])
    ]
    for column, spelling in typed:
        # A point before three digits is a decimal point to nearly everyone: not worth a remark.
        if spelling.unclear and (column.style or "," in spelling.unclear):
            parts = "decimals" if ("," in spelling.unclear) == bool(column.style) else "thousands"
            other = "decimal-point" if column.style else "decimal-comma"
            notes.append(
                f"In {column.name}, the mark in {spelling.unclear} was taken to separate "
                f"{parts}; if not, pass {_option(column, other)}."
            )
    for column, _ in typed:
        if column.first_year != Column.first_year:
            notes.append(
                f"In {column.name}, years of two digits were read as {column.first_year} to "
                f"{column.first_year + 99}."
            )
        if column.markers and (leftovers := guesses[column.name].leftovers):
            examples = listed(map(leftovers.example, column.markers))
            notes.append(f"Usual in {column.name}, and read as no value: cells such as {examples}.")
        if len(set(column.units.values()) - {1}) and column.units != MAGNITUDES:
            others = listed(unit for unit, factor in column.units.items() if factor != 1)
            notes.append(f"In {column.name}, converted to {column.suffix.strip()}: {others}.")
    if mixed := [name for name, guess in guesses.items() if guess.is_partly_numbers]:
        notes.append(
            f"Too much other text to read as numbers: {listed(mixed)}; --type COL=number insists."
        )
    return tuple(notes)


def new_table_notes(
    table: Table, schema: Schema, positions: Sequence[int], unreadable: Mapping[int, Sized]
) -> tuple[str, ...]:
    """How a table differs from the one that its schema came from."""
    notes = []
    known = {*positions}
    names = (name for position, name in enumerate(table.columns) if position not in known)
    if new := [name for name in names if name not in schema.left_out]:
        notes.append(f"Not in the model, so not looked at: {listed(new)}.")
    same = [name for name in table.columns if schema.left_out.get(name) in (CONSTANT, EMPTY)]
    if varying := [
        name
        for name in same
        if name not in schema.roles.moving and table.column(name).n_unique() > 1
    ]:
        notes.append(f"Varying here, but constant when fitted: {listed(varying)}.")
    if changed := [at for at, rows in unreadable.items() if len(rows) > max(1, len(table) / 3)]:
        notes.append(
            "Not written as in the model's own table, so largely unreadable: "
            f"{listed(schema.columns[at].name for at in changed)}."
        )
    return tuple(notes)


def doubt_error(table: Table, column: Column, spelling: Spelling) -> InputError:
    """The error for a column that can be read in two ways."""
    row = [text.strip() == spelling.unclear for text in table.text(column.name)]
    place = (
        f" on line {table.lines[row.index(True)]}" if table.lines is not None and any(row) else ""
    )
    if column.kind == "date":
        doubt, styles = "the day or the month first", ("day-first", "month-first")
    else:
        doubt, styles = "decimals or thousands", ("decimal-point", "decimal-comma")
    return InputError(
        f"{table.source}: {spelling.unclear!r}{place} in column {column.name!r} may have {doubt}, "
        f"and no other cell tells; pass {' or '.join(_option(column, style) for style in styles)} "
        f"(in Python, types={{{column.name!r}: {styles[0]!r}}})"
    )


def _option(column: Column, style: str) -> str:
    return f"--type {quote(f'{column.name}={style}')}"
