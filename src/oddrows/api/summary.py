"""An outcome as plain lines, for a terminal or a Python prompt."""

import textwrap
from collections.abc import Iterator
from typing import Literal, NamedTuple

from oddrows.findings.finding import Finding
from oddrows.findings.outcome import Outcome
from oddrows.findings.phrases import quoted
from oddrows.tables.table import Table
from oddrows.tables.wording import counted, shortened

DEFAULT_TOP = 10
_NEAR_MISSES = 5
_ROWS_SHOWN = 4
_COLUMNS_SHOWN = 5


class Line(NamedTuple):
    text: str = ""
    style: Literal["plain", "bold", "dim"] = "plain"


def summary_lines(
    outcome: Outcome, first_row: int, top: int = DEFAULT_TOP, width: int = 80
) -> Iterator[Line]:
    """The verdict, the ``top`` findings and a few near misses, with rows from ``first_row``."""
    findings = outcome.findings
    yield from wrapped(verdict(outcome), width, style="bold")
    yield from wrapped(outcome.searched, width, style="dim")
    if accepted := len(outcome.accepted_findings):
        yield Line(f"Accepted, so not counted: {counted(accepted, 'finding')}.", "dim")
    yield from wrapped(outcome.caveat, width)
    digits = len(str(min(top, len(findings))))
    for number, finding in enumerate(findings[:top], 1):
        yield Line()
        yield from finding_lines(outcome, finding, first_row, width, f"{number:>{digits}}. ")
    if len(findings) > top:
        yield Line()
        yield from wrapped(_the_rest(outcome, top), width)
    if near_misses := outcome.near_misses[: min(_NEAR_MISSES, top)]:
        yield Line()
        yield Line("Worth a look, though chance could explain them:", "bold")
        for finding in near_misses:
            yield Line()
            yield from finding_lines(outcome, finding, first_row, width, "-".ljust(digits + 2))


def _the_rest(outcome: Outcome, top: int) -> str:
    hidden = len(outcome.findings) - top
    sentence = f"{counted(hidden, 'more finding' if top else 'finding')} not shown."
    if hidden <= DEFAULT_TOP:
        return sentence
    rows, columns = outcome.rows_per_column(), outcome.encoded.schema.columns
    busiest = [at for at in (-rows).argsort(kind="stable")[:_COLUMNS_SHOWN] if rows[at]]
    counts = ", ".join(f"{quoted(columns[at].name)} ({rows[at]:,})" for at in busiest)
    return f"{sentence} The odd cell is most often in {counts}."


def verdict(outcome: Outcome) -> str:
    flagged, rows = int(outcome.flagged.sum()), counted(len(outcome.encoded))
    if not flagged:
        return f"Nothing odd found in {rows}."
    findings = counted(len(outcome.findings), "finding")
    return f"{flagged:,} of {rows} {'is' if flagged == 1 else 'are'} odd: {findings}."


def finding_lines(
    outcome: Outcome, finding: Finding, first_row: int | None, width: int, bullet: str
) -> Iterator[Line]:
    """A finding's title, its rows unless ``first_row`` is None, and its sentences."""
    indent = " " * len(bullet)
    yield from wrapped(finding.title, width, bullet, indent, "bold")
    if first_row is not None:
        id_column, shown = outcome.encoded.schema.id_column, finding.rows[:_ROWS_SHOWN].tolist()
        places = [place(outcome.table, id_column, row, first_row) for row in shown]
        more = len(finding.rows) - len(places)
        rows = (
            f"row{'s' * (len(places) > 1)} {', '.join(places)}{f' and {more:,} more' * (more > 0)}"
        )
        yield from wrapped(rows, width, indent, indent, "dim")
    for sentence in finding.sentences:
        yield from wrapped(sentence, width, indent, indent)


def place(table: Table, id_column: str | None, row: int, first_row: int) -> str:
    """A row's number, with its line in the file and its id where it has them."""
    details = []
    if table.lines is not None:
        details.append(f"line {table.lines[row]}")
    if id_column is not None and id_column in table.columns:
        details.append(f"{quoted(id_column)} {quoted(shortened(table.text(id_column, [row])[0]))}")
    return f"{row + first_row} ({', '.join(details)})" if details else str(row + first_row)


def wrapped(
    text: str,
    width: int,
    first: str = "",
    rest: str = "",
    style: Literal["plain", "bold", "dim"] = "plain",
) -> Iterator[Line]:
    lines = textwrap.wrap(
        text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
    return (Line(line, style) for line in lines)
