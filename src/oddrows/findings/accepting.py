"""Accept files: findings that the user has judged fine, one per line, by columns and values."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, reduce
from os import PathLike
from pathlib import Path

import numpy as np

from oddrows.compute.records import run_starts
from oddrows.errors import InputError
from oddrows.findings.finding import Finding
from oddrows.findings.ledger import Hits
from oddrows.findings.phrases import MISSING
from oddrows.findings.reasons import Describer
from oddrows.tables.table import Table
from oddrows.tables.wording import shortened

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_PART = re.compile(
    rf"\s*({_QUOTED}|[^\",][^,]*? (?==)|[^\",=]+)\s*=\s*({_QUOTED}|[^\",][^,]*?|)\s*(?:,|$)"
)
_HEADER = """\
# Findings that are fine, one per line: columns and values, joined by commas.
# Delete the lines that are not fine, and pass this file to --accept.
"""


@dataclass(frozen=True)
class Accepted:
    """One line. A value of None stands for any that is not missing."""

    place: str
    values: dict[str, str | None]


def read_accepted(path: str | Path) -> list[Accepted]:
    if not isinstance(path, str | PathLike):
        raise InputError(f"accept must be the path of a file, not {shortened(repr(path))}")
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save the accept file as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return [
        _parsed(line.strip(), f"line {number} of {path}")
        for number, line in enumerate(lines, 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]


def accept_file_text(findings: Iterable[Finding]) -> str:
    return _HEADER + "".join(f"{title}\n" for title in dict.fromkeys(f.title for f in findings))


def _parsed(line: str, place: str) -> Accepted:
    values: dict[str, str | None] = {}
    start = 0
    try:
        while start < len(line):
            if not (part := _PART.match(line, start)):
                raise ValueError
            name, value = part[1].strip(), part[2].strip()
            is_phrase = value.startswith("(") and value.endswith(")")
            values[_unquoted(name)] = (
                "" if value == MISSING else None if is_phrase else _unquoted(value)
            )
            start = part.end()
    except ValueError:
        raise InputError(
            f"{place} is not a finding: {shortened(line)!r}. Write columns and values as scan "
            'prints them, such as: sex = Male, city = "Paris, Texas"'
        ) from None
    return Accepted(place, values)


def _unquoted(text: str) -> str:
    return json.loads(text) if text.startswith('"') else text


def are_accepted(hits: Hits, accepted: list[Accepted], describer: Describer) -> np.ndarray:
    """Whether each hit's row has a line's values, and its odd column is one of the line's.

    The columns need not be the same: next month another context may show the same cell best.
    """
    columns = describer.patterns.schema.columns
    positions = {column.name: position for position, column in enumerate(columns)}
    odd = describer.patterns.entry_columns[hits.entries, 0]

    def printed(name: str, row: int) -> str | None:
        return describer.cell_text(positions[name], row) if name in positions else None

    found = np.zeros(len(hits), dtype=bool)
    for line, which in matching(accepted, describer.table, hits.rows, printed):
        found[which[np.isin(odd[which], [positions.get(name, -1) for name in line.values])]] = True
    return found


def matching(
    accepted: list[Accepted],
    table: Table,
    rows: np.ndarray,
    printed: Callable[[str, int], str | None] = lambda name, row: None,
) -> Iterator[tuple[Accepted, np.ndarray]]:
    """Each line, with the positions in ``rows`` that have its values, as written or as printed."""

    @cache
    def lookup(name: str) -> dict[str | None, np.ndarray]:
        """The positions at which each spelling occurs; under None, those of any value."""
        written = np.array(table.text(name, rows), dtype=np.dtypes.StringDType())
        order = np.argsort(written, kind="stable")
        groups: dict[str | None, list[np.ndarray]] = {}
        for same in np.split(order, run_starts(written[order])[1:-1]) if len(rows) else ():
            text, shown = written[same[0]], printed(name, int(rows[same[0]]))
            shown = text if shown is None else shown
            for spelling in {text, shown, None if shown else ""}:
                groups.setdefault(spelling, []).append(same)
        return {spelling: np.concatenate(parts) for spelling, parts in groups.items()}

    for line in accepted:
        try:
            found = [lookup(name).get(value, rows[:0]) for name, value in line.values.items()]
        except InputError as error:
            raise InputError(f"{line.place}: {error}") from None
        yield line, reduce(np.intersect1d, found)
