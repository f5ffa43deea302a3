"""What is to change, and the refusal of what cannot be changed without loss."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from oddrows.errors import InputError
from oddrows.tables.table import Table

Cell = tuple[int, str]
"""A row's position, and a column's name."""


@dataclass(frozen=True)
class Edits:
    changes: Mapping[Cell, str] = field(default_factory=dict)
    """Each cell's new text; "" is a missing value."""
    removed: Collection[int] = ()

    def without(self, refused: "Refused") -> "Edits":
        return Edits(
            {cell: text for cell, text in self.changes.items() if cell not in refused.changes},
            [row for row in self.removed if row not in refused.removals],
        )

    def checked(self, table: Table) -> "Edits":
        """In row order, with exact names, and without changes to rows that go."""
        removed = sorted({int(row) for row in self.removed})
        for row in (*removed, *(row for row, _ in self.changes)):
            if not 0 <= row < len(table):
                raise InputError(f"{table.source} has no row at position {row}")
        given = list({name: None for _, name in self.changes})
        names = dict(zip(given, (table.columns[at] for at in table.positions(given)), strict=True))
        gone = set(removed)
        changes = {
            (int(row), names[name]): text
            for (row, name), text in self.changes.items()
            if row not in gone
        }
        return Edits(dict(sorted(changes.items())), removed)

    def by_row(self) -> dict[int, dict[str, str]]:
        rows: dict[int, dict[str, str]] = {}
        for (row, name), text in self.changes.items():
            rows.setdefault(row, {})[name] = text
        return rows

    def by_column(self) -> dict[str, dict[int, str]]:
        columns: dict[str, dict[int, str]] = {}
        for (row, name), text in self.changes.items():
            columns.setdefault(name, {})[row] = text
        return columns


class Unfit(Exception):
    """Why one edit cannot be made."""


class Refused(InputError):
    """Every edit that cannot be made, with its reason. None of the others was made either."""

    def __init__(self) -> None:
        self.changes: dict[Cell, str] = {}
        self.removals: dict[int, str] = {}

    def __str__(self) -> str:
        reasons = [
            *(
                f"change {name!r} in row {row + 1:,}: {why}"
                for (row, name), why in self.changes.items()
            ),
            *(f"remove row {row + 1:,}: {why}" for row, why in self.removals.items()),
        ]
        more = f" (and {len(reasons) - 1:,} more)" if len(reasons) > 1 else ""
        return f"cannot {reasons[0]}{more}"

    @contextmanager
    def noting(self, row: int, name: str | None = None) -> Iterator[None]:
        """Keep the reason if the change of a cell, or the removal of a row, is unfit."""
        try:
            yield
        except Unfit as reason:
            if name is None:
                self.removals[row] = str(reason)
            else:
                self.changes[row, name] = str(reason)

    def raise_if_any(self) -> None:
        if self.changes or self.removals:
            raise self
