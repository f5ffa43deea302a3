"""A table's cells as typed arrays."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from oddrows.compute.threads import map_columns
from oddrows.errors import InputError
from oddrows.profile.categories import read_categories
from oddrows.profile.guessing import Guess, Guesser
from oddrows.profile.kinds import KIND_OF_TYPE, LEFT_OUT_TYPES, TYPE_NAMES
from oddrows.profile.matching import positions_of
from oddrows.profile.measures import read_measures
from oddrows.profile.roles import find_roles
from oddrows.profile.schema import Column, Encoded, Schema, Style
from oddrows.profile.typing_notes import doubt_error, new_table_notes, typing_notes
from oddrows.tables.cells import distinct
from oddrows.tables.table import Table
from oddrows.tables.wording import listed

_STAGE = "Typing columns"
_TIME = "time"


def encode(
    table: Table,
    *,
    ignore: Iterable[str | int] = (),
    types: Mapping[Any, str] | None = None,
    id_column: str | int | None = None,
    keep_all: bool = False,
    entity: str | int | None = None,
    time: str | int | None = None,
    needs_typed: bool = True,
) -> Encoded:
    """Guess each column's kind, and leave out those that say nothing about a row.

    ``types`` overrides guesses, with the names in ``kinds.TYPE_NAMES``. Under ``keep_all``,
    identifiers, free text and constants stay. ``entity`` and ``time`` override those roles.
    Unless ``needs_typed``, a table of nothing but such columns is no error.
    """
    names = table.columns
    asked = checked_types(table, types)
    excluded = {
        name: LEFT_OUT_TYPES[kind] for name, kind in asked.items() if kind in LEFT_OUT_TYPES
    }
    excluded |= {names[position]: "ignored" for position in table.positions(ignore)}
    id_name, entity, time = (
        None if column is None else names[table.positions([column])[0]]
        for column in (id_column, entity, time)
    )
    if entity is not None and entity == time:
        raise InputError(f"column {entity!r} cannot be both the entity and the time")
    if id_name is not None and id_name not in (entity, time):
        excluded[id_name] = "the id"
    if entity is not None:
        asked[entity] = "category"
    if time is not None and KIND_OF_TYPE.get(asked.get(time, "")) in (None, "category"):
        asked[time] = _TIME

    guesses = _guess_all(table, [name for name in names if name not in excluded], asked, keep_all)
    excluded |= {name: guess.left_out for name, guess in guesses.items() if guess.left_out}
    left_out = {name: excluded[name] for name in names if name in excluded}
    kept = [(guess.column, guess) for guess in guesses.values() if guess.column]
    is_all_ignored = all(reason == "ignored" for reason in map(left_out.get, names))
    if not kept and (needs_typed or is_all_ignored):
        reasons = listed(f"{name} ({reason})" for name, reason in left_out.items())
        raise InputError(
            f"{table.source} has no column left to analyse: {reasons}; "
            "--type COL=category or COL=number keeps one"
        )
    encoded = Encoded(
        Schema(tuple(column for column, _ in kept), left_out, id_name),
        tuple(guess.values for _, guess in kept),
        {at: guess.unreadable for at, (_, guess) in enumerate(kept) if len(guess.unreadable)},
        typing_notes(guesses),
        len(table),
    )
    roles = find_roles(table, encoded, entity, time)
    return replace(encoded, schema=replace(encoded.schema, roles=roles))


def checked_types(table: Table, types: Mapping[Any, str] | None) -> dict[str, str]:
    """``types`` by the columns' exact names."""
    types = {} if types is None else types
    if not isinstance(types, Mapping):
        raise InputError(
            f"types must map columns to types, as in {{'zip': 'category'}}, not be {types!r}"
        )
    for kind in types.values():
        if not isinstance(kind, str) or kind not in TYPE_NAMES:
            raise InputError(f"unknown type {kind!r}; choose from {', '.join(TYPE_NAMES)}")
    names = table.columns
    return dict(zip((names[at] for at in table.positions(types)), types.values(), strict=True))


def _guess_all(
    table: Table, names: list[str], asked: dict[str, str], keep_all: bool
) -> dict[str, Guess]:
    def guess(name: str, style: Style = "") -> Guess:
        guesser = Guesser(name, table.column(name), table.typed_numbers.get(name), keep_all, style)
        if asked.get(name) == _TIME:
            return guesser.time()
        if name in asked:
            return guesser.declared(asked[name])
        return guesser.categories() if name in table.declared_categories else guesser.guess()

    guesses = dict(zip(names, map_columns(_STAGE, guess, names, len(table)), strict=True))
    # One program wrote the whole file, so a column that shows its style settles the others.
    shown = {found.spelling.style for found in guesses.values() if found.spelling.is_shown}
    for name, found in guesses.items():
        if found.column and found.spelling.unclear:
            styles = [style for style in shown if KIND_OF_TYPE[style] == found.column.kind]
            if len(styles) == 1:
                guesses[name] = guess(name, styles[0])
            elif found.spelling.is_open:
                raise doubt_error(table, found.column, found.spelling)
    return guesses | _related_counters(guesses)


def _related_counters(guesses: Mapping[str, Guess]) -> dict[str, Guess]:
    """Running numbers that rise together are points on a line, where one may be off it."""
    counters = {name: guess.as_numbers for name, guess in guesses.items() if guess.as_numbers}
    if len(counters) < 2:
        return {}
    ranks = pl.DataFrame([guess.values for guess in counters.values()], nan_to_null=True)
    ranks = ranks.drop_nulls().select(pl.all().rank())
    if len(ranks) < 8:
        return {}
    with np.errstate(all="ignore"):
        correlations = np.abs(np.corrcoef(ranks.to_numpy().T))
    # In perfect step, they are two numberings of the rows.
    related = ((correlations > 0.9) & (correlations < 1 - 1e-12)).any(axis=1)
    return {name: counters[name] for name in np.array(list(counters), object)[related]}


def encode_like(table: Table, schema: Schema) -> Encoded:
    """Read new rows the way the schema's own table was read, each row on its own."""
    positions = positions_of(table, [column.name for column in schema.columns])

    def read(pair: tuple[Column, int]) -> tuple[np.ndarray, np.ndarray]:
        column, name = pair[0], table.columns[pair[1]]
        cells = table.column(name)
        if column.kind == "category":
            return read_categories(distinct(cells), column.labels), np.empty(0, np.int64)
        measures = read_measures(cells, column, typed=table.typed_numbers.get(name))
        return measures.values, measures.unreadable

    pairs = list(zip(schema.columns, positions, strict=True))
    results = map_columns(_STAGE, read, pairs, len(table))
    unreadable = {at: rows for at, (_, rows) in enumerate(results) if len(rows)}
    notes = new_table_notes(table, schema, positions, unreadable)
    return Encoded(schema, tuple(values for values, _ in results), unreadable, notes, len(table))


def stored_numbers(table: Table) -> dict[str, str]:
    """As ``types``, the columns stored as numbers.

    A guess could take 1 to 5 for codes and 0.1 to 0.5 for numbers: the unit would matter.
    """
    return {
        name: "number"
        for name, kind in table.cells.schema.items()
        if kind.is_numeric() and name not in table.declared_categories
    }
