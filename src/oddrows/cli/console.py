"""Printing. Whatever comes from a user's file reaches the terminal as plain text."""

import shutil
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from oddrows.tables.wording import counted, listed, printable

if TYPE_CHECKING:
    from oddrows.profile.schema import Encoded
    from oddrows.tables.table import Table

__all__ = ["describe_input", "note", "notes", "printable", "show"]

_TITLES = {
    "number": "Numbers",
    "date": "Dates",
    "category": "Categories",
    "id": "Ids",
    "text": "Text",
}
_UNTYPED = {"the id": "id", "identifier": "id", "free text": "text"}


def show(text: object = "", *, bold: bool = False, dim: bool = False) -> None:
    """Print a result on standard output. Line breaks are kept; no markup is interpreted."""
    lines = "\n".join(map(printable, str(text).split("\n")))
    click.secho(lines, bold=bold or None, dim=dim or None)


def note(text: object) -> None:
    """Print a remark on standard error, wrapped to the terminal."""
    width = min(shutil.get_terminal_size().columns, 100)
    wrapped = textwrap.fill(
        printable(text),
        width,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    click.secho(wrapped, err=True, dim=True)


def notes(texts: Iterable[object]) -> None:
    for text in texts:
        note(text)


def describe_input(
    table: "Table", encoded: "Encoded | None" = None, checks_text: bool = False
) -> None:
    """Say on standard error what was read, what was guessed and what was left out."""
    size = f"{counted(len(table))} and {counted(len(table.columns), 'column')}"
    note(f"Read {size} from {table.source}.")
    notes(table.notes)
    if encoded is None:
        return
    kinds = _grouped((column.name, column.kind) for column in encoded.schema.columns)
    left_out = dict(encoded.schema.left_out)
    if checks_text:
        untyped = [name for name, reason in left_out.items() if reason in _UNTYPED]
        kinds |= _grouped((name, _UNTYPED[left_out.pop(name)]) for name in untyped)
    for kind, title in _TITLES.items():
        if kind in kinds:
            note(f"{title}: {listed(kinds[kind])}.")
    if reasons := _grouped(left_out.items()):
        parts = [f"{listed(names)} ({reason})" for reason, names in reasons.items()]
        note(f"Left out: {'; '.join(parts)}.")
    notes(encoded.notes)


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, group in pairs:
        groups.setdefault(group, []).append(name)
    return groups
