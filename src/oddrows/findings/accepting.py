"""Accept files: findings that the user has judged fine, one per line, by columns and values."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, reduce
from os import PathLike
from pathlib import Path

import numpy as np

from oddrows.checks.common.wording import MISSING, quoted
from oddrows.compute.paths import resolve
from oddrows.compute.records import run_starts
from oddrows.errors import InputError
from oddrows.findings.claims import WHOLE_FILE, Claims
from oddrows.findings.judging import Judged
from oddrows.findings.listing import Findings
from oddrows.profile.display import format_value
from oddrows.profile.schema import UNSEEN, Encoded
from oddrows.tables.table import Table
from oddrows.tables.wording import shortened

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_PART = re.compile(
    rf"\s*({_QUOTED}|[^\",][^,]*? (?==)|[^\",=]+)\s*=\s*({_QUOTED}|[^\",][^,]*?|)\s*(?:,|$)"
)
_HEADER = """\
# Findings that are fine, one per line: columns and values, joined by commas.
# Delete the lines that are not fine, and pass this file to --accept."""
_WEAKER = "# Weaker findings in the same rows, which show once those above are accepted:"
_ADDED = "# Findings that this file did not have. Remove the # from those that are fine:"


@dataclass(frozen=True)
class Accepted:
    """One line. A value of None stands for any that is not missing."""

    place: str
    values: dict[str, str | None]

    def __str__(self) -> str:
        def written(value: str | None) -> str:
            return "(any)" if value is None else quoted(value) if value else MISSING

        return ", ".join(f"{quoted(name)} = {written(v)}" for name, v in self.values.items())


def read_accepted(path: str | Path) -> list[Accepted]:
    return _lines_in(_read(path), path)


def _read(path: str | Path) -> str:
    if not isinstance(path, str | PathLike):
        raise InputError(f"accept must be the path of a file, not {shortened(repr(path))}")
    try:
        return resolve(path).read_bytes().decode()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save the accept file as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _lines_in(text: str, path: str | Path) -> list[Accepted]:
    return [
        _parsed(line.strip(), f"line {number} of {path}")
        for number, line in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]


def lines_of(findings: Findings) -> Iterator[Accepted]:
    """The lines that accept these findings: one for each different set of values."""
    table, judged = findings.judged.rows.table, findings.judged.rows
    for index, finding in enumerate(findings):
        if not len(finding.rows):
            continue
        if finding.columns:
            names = finding.columns
            cells = [findings.written.cells(name, finding.rows).tolist() for name in names]
        else:  # Whole rows are named by their id if they have one.
            id_column = judged.encoded.schema.id_column
            names = (id_column,) if id_column in table.columns else tuple(judged.names)
            cells = [table.text(name, finding.rows) for name in names]
        for at, name in enumerate(names):
            if name in finding.why.phrases:
                cells[at] = [None] * len(finding.rows)
        for values in dict.fromkeys(zip(*cells, strict=True)):
            yield Accepted(f"finding {index + 1}", dict(zip(names, values, strict=True)))


def accept_file_text(path: Path, shown: Iterable[Findings], behind: Iterable[Findings]) -> str:
    """A new file; or the one at ``path`` as it is, and then the lines that it lacks.

    Those are added as comments, since the user may have deleted them as not fine.
    """
    lines, weaker = (
        dict.fromkeys(str(line) for findings in part for line in lines_of(findings))
        for part in (shown, behind)
    )
    weaker = {line: None for line in weaker if line not in lines}
    old = _read(path) if path.is_file() else ""
    if not old.strip():
        return "\n".join([_HEADER, *lines, *([_WEAKER, *weaker] if weaker else ()), ""])
    known = {*map(str, _lines_in(old, path)), *(line[1:].strip() for line in old.splitlines())}
    added = [f"# {line}" for line in (*lines, *weaker) if line not in known]
    end = "\r\n" if "\r\n" in old else "\n"
    return old + end * (not old.endswith("\n")) + end.join([_ADDED, *added, ""]) if added else old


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


def are_accepted(judged: Judged, claims: Claims, accepted: list[Accepted]) -> np.ndarray:
    """Whether each claim's row has a line's values, and the line names the cell that it blames.

    The columns need not be the same: next month another context may show the same cell best.
    Where no cell is blamed, the line must name all of the claim's columns.
    """
    table, encoded = judged.rows.table, judged.rows.encoded
    found = np.zeros(len(claims), dtype=bool)
    of_rows = np.flatnonzero(claims.rows != WHOLE_FILE)
    whole_row = {encoded.schema.id_column}, set(judged.rows.names)

    @cache
    def is_named(source: int, names: tuple[str, ...]) -> bool:
        suspects = judged.sources[source].suspects
        named = {table.columns[at] for at in table.positions(names)}
        if suspects.blamed is not None:
            return suspects.blamed in named
        return named >= set(suspects.columns) if suspects.columns else named in whole_row

    for line, which in matching(accepted, table, claims.rows[of_rows], _printer(encoded)):
        which, names = of_rows[which], tuple(line.values)
        found[which] |= [
            is_named(source, names) for source in claims.source[which].tolist()
        ] or False
    return found


def _printer(encoded: Encoded) -> Callable[[str, int], str | None]:
    """A cell by its value, so that a line holds however the next export writes it."""
    positions = {column.name: at for at, column in enumerate(encoded.schema.columns)}

    def printed(name: str, row: int) -> str | None:
        if (at := positions.get(name)) is None or row in encoded.unreadable.get(at, ()):
            return None
        column, value = encoded.schema.columns[at], encoded.values[at][row]
        if column.kind != "category":
            return format_value(column, value)
        return None if value == UNSEEN else column.labels[value]

    return printed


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
