"""Plain lines, for a terminal or a Python prompt."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from oddrows.checks.common.wording import quoted, shown
from oddrows.findings.outcome import Outcome
from oddrows.tables.table import Table
from oddrows.tables.wording import shortened

Style = Literal["plain", "bold", "dim"]


class Line(NamedTuple):
    text: str = ""
    style: Style = "plain"


def wrapped(
    text: str, width: int, first: str = "", rest: str = "", style: Style = "plain"
) -> Iterator[Line]:
    lines = textwrap.wrap(
        text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
    return (Line(line, style) for line in lines)


def place_in(outcome: Outcome, row: int, first_row: int) -> str:
    shift = int(outcome.judged.placed(np.array(row))) - row
    return place(outcome.table, outcome.ids([row])[0], row, first_row + shift)


def place(table: Table, ids: Mapping[str, str], row: int, first_row: int) -> str:
    """A row's number, with its line in the file and its id where it has them."""
    details = [where] if (where := table.place(row)) else []
    details += [f"{quoted(name)} {shown(shortened(text))}" for name, text in ids.items()]
    return f"{row + first_row} ({', '.join(details)})" if details else str(row + first_row)
