"""Everything that a scan's page shows, as plain data of bounded size."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddrows.findings.finding import Level
from oddrows.findings.outcome import Outcome
from oddrows.report.html.cards import Card, make_cards
from oddrows.report.html.choices import choices_of
from oddrows.report.html.distributions import score_picture
from oddrows.report.html.excerpts import Excerpt, Excerpter
from oddrows.report.html.overview import Overview, Tally
from oddrows.report.html.plots import Plot
from oddrows.report.summary import HEADINGS, Summary, summarise
from oddrows.report.wording import cut, file_name, left_out_by_reason

_MOST_TALLIES = 300
_PAGE_WIDTH = 105


class Room(NamedTuple):
    """How many of each thing a report has room for."""

    findings: int
    with_evidence: int
    near_misses: int
    unusual_rows: int
    characters_of_cells: int = 0


@dataclass(frozen=True)
class Unusual:
    """The rows with the highest scores."""

    picture: Plot
    excerpt: Excerpt
    scores: tuple[float, ...]
    ranks: tuple[int | None, ...]
    """Of each row's strongest finding."""
    note: str


@dataclass(frozen=True)
class Contents:
    source: str
    summary: Summary
    headings: dict[Level, str]
    false_alarm: float
    fitted_rows: int | None
    """The size of the table that new rows were judged against; None if it is this one."""
    left_out: dict[str, list[str]]
    notes: tuple[str, ...]
    findings: int
    cards: tuple[Card, ...]
    choices: dict[str, Any]
    near_misses: tuple[Card, ...]
    more_near_misses: int
    by_column: list[Tally]
    columns_with_findings: int
    involved: list[Tally]
    by_pair: list[Tally]
    pairs_with_findings: int
    unusual: Unusual | None


def contents_of(outcome: Outcome, room: Room, first_row: int) -> Contents:
    summary = summarise(outcome)
    overview = Overview(outcome, summary)
    cards = _cards(overview, room, first_row)
    near_misses = dict(enumerate(outcome.near_misses[: room.near_misses], 1))
    by_pair, pairs = overview.by_pair(_MOST_TALLIES)
    notes = (summary.caveat, *outcome.table.notes, *outcome.encoded.notes)
    return Contents(
        source=file_name(outcome.table.source),
        summary=summary,
        headings=HEADINGS,
        false_alarm=outcome.judged.false_alarm,
        fitted_rows=outcome.fitted_rows if outcome.is_new else None,
        left_out=left_out_by_reason(summary.left_out),
        notes=tuple(cut(note, 400) for note in notes if note)[:20],
        findings=len(outcome.findings),
        cards=cards,
        near_misses=make_cards(outcome, near_misses, near_misses, first_row),
        more_near_misses=len(outcome.near_misses) - len(near_misses),
        choices=choices_of(outcome, (card.rank for card in cards), room.characters_of_cells),
        by_column=overview.by_column[:_MOST_TALLIES],
        columns_with_findings=len(overview.by_column),
        involved=overview.involved[:_MOST_TALLIES],
        by_pair=by_pair,
        pairs_with_findings=pairs,
        unusual=_unusual(outcome, room.unusual_rows, first_row),
    )


def _cards(overview: Overview, room: Room, first_row: int) -> tuple[Card, ...]:
    """The strongest findings; where not all fit, each column's strongest gets a place too."""
    findings, firsts = overview.outcome.findings, overview.strongest_of_each_column()

    def chosen(most: int) -> set[int]:
        wanted = [*range(most - most // 10), *firsts, *range(most)]
        return set([at for at in dict.fromkeys(wanted) if at < len(findings)][:most])

    with_evidence = chosen(room.with_evidence)
    ranked = {at + 1: findings[at] for at in sorted(chosen(room.findings) | with_evidence)}
    return make_cards(overview.outcome, ranked, [at + 1 for at in with_evidence], first_row)


def _unusual(outcome: Outcome, most: int, first_row: int) -> Unusual | None:
    scores = outcome.scores
    if outcome.whole or not (count := min(most, len(scores))):
        return None
    highest = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    rows = highest[np.argsort(-scores[highest], kind="stable")[:count]].tolist()
    findings = outcome.findings
    own = {row: np.sort(findings.of_claim[findings.claims.rows == row]).tolist() for row in rows}
    odd_cells = {row: {at: "" for each in own[row] for at in findings[each].marked} for row in rows}
    marked = sorted({at for columns in odd_cells.values() for at in columns})
    return Unusual(
        score_picture(outcome),
        Excerpter(outcome, first_row, rows, _PAGE_WIDTH).excerpt(rows, marked, odd_cells),
        tuple(scores[rows].tolist()),
        tuple(own[row][0] + 1 if own[row] else None for row in rows),
        outcome.score_note,
    )
