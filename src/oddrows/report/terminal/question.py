"""One cell, with what a person needs in order to answer for it."""

from collections.abc import Iterator

from oddrows.checks.common.wording import equation, shown
from oddrows.findings.finding import Finding
from oddrows.findings.outcome import Outcome
from oddrows.report.terminal.lines import Line, place_in, wrapped
from oddrows.tables.wording import shortened

_CELLS_SHOWN = 12


def question_lines(outcome: Outcome, row: int, name: str, width: int) -> Iterator[Line]:
    table, finding = outcome.table, _finding(outcome, row, name)
    where = place_in(outcome, row, first_row=1)
    yield from wrapped(
        f"Row {where}: {equation(name, table.text(name, [row])[0])}", width, style="bold"
    )
    others = dict.fromkeys([*(finding.columns if finding else ()), *outcome.rows.names])
    cells = [
        equation(other, shortened(table.text(other, [row])[0]))
        for other in [each for each in others if each != name][:_CELLS_SHOWN]
    ]
    yield from wrapped(", ".join(cells), width, "  ", "  ", "dim")
    unsuspected = ("Nothing points to this cell. Is this how the column should be written?",)
    for sentence in finding.why.sentences if finding else unsuspected:
        yield from wrapped(sentence, width, "  ", "  ")
    if (suggestion := suggestion_for(outcome, row, name)) is not None:
        yield from wrapped(f"Change it to {shown(suggestion)}?", width, "  ", "  ")


def suggestion_for(outcome: Outcome, row: int, name: str) -> str | None:
    finding = _finding(outcome, row, name)
    return finding.suggestions[0] if finding else None


def _finding(outcome: Outcome, row: int, name: str) -> Finding | None:
    """The likeliest claim on the cell, flagged or not."""
    claims, sources = outcome.claims, outcome.judged.sources
    claims = claims.take(claims.rows == row)
    own = [at for at, each in enumerate(claims.source) if sources[each].suspects.blamed == name]
    if not own:
        return None
    best = max(own, key=lambda at: (claims.probability[at], claims.evidence[at]))
    return outcome.listed(claims.take(slice(best, best + 1)))[0]
