"""Everything that a scan's report says, as plain data of bounded size."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddrows.findings.outcome import Outcome
from oddrows.report.cards import Card, make_cards
from oddrows.report.distributions import score_picture
from oddrows.report.excerpts import Excerpt, Excerpter, counted_rows
from oddrows.report.overview import Overview, Tally
from oddrows.report.plots import Plot
from oddrows.report.wording import cut, file_name, joined, left_out_by_reason
from oddrows.tables.wording import counted

_MOST_TALLIES = 300
_PAGE_WIDTH = 105
_KIND_NOUNS = {"combination": "unlikely combination", "unreadable": "unreadable cell"}


class Room(NamedTuple):
    """How many of each thing a report has room for."""

    findings: int
    with_evidence: int
    near_misses: int
    unusual_rows: int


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
class ScanSummary:
    source: str
    verdict: str
    gist: str
    searched: str
    false_alarm: float
    fitted_rows: int | None
    """The size of the table that new rows were judged against; None if it is this one."""
    left_out: dict[str, list[str]]
    notes: tuple[str, ...]
    findings: int
    accepted: int
    cards: tuple[Card, ...]
    near_misses: tuple[Card, ...]
    by_column: list[Tally]
    columns_with_findings: int
    by_pair: list[Tally]
    pairs_with_findings: int
    unusual: Unusual | None


def summarise(outcome: Outcome, room: Room, first_row: int) -> ScanSummary:
    overview = Overview(outcome)
    cards = _cards(overview, room, first_row)
    near_misses = dict(enumerate(outcome.near_misses[: room.near_misses], 1))
    by_pair, pairs = overview.by_pair(_MOST_TALLIES)
    notes = (outcome.caveat, *outcome.table.notes, *outcome.encoded.notes)
    return ScanSummary(
        source=file_name(outcome.table.source),
        verdict=_verdict(outcome),
        gist=_gist(outcome, cards),
        searched=outcome.searched,
        false_alarm=outcome.false_alarm,
        fitted_rows=None if outcome.fitted else outcome.patterns.rows,
        left_out=left_out_by_reason(outcome.encoded.schema),
        notes=tuple(cut(note, 400) for note in notes if note)[:20],
        findings=len(outcome.findings),
        accepted=len(outcome.accepted_findings),
        cards=cards,
        near_misses=make_cards(outcome, near_misses, near_misses, first_row),
        by_column=overview.by_column[:_MOST_TALLIES],
        columns_with_findings=len(overview.by_column),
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


def _verdict(outcome: Outcome) -> str:
    odd, rows = int(outcome.flagged.sum()), counted_rows(outcome, len(outcome.encoded))
    if not odd:
        return f"Nothing {'else ' * bool(len(outcome.accepted_findings))}odd found in {rows}"
    return f"{odd:,} of {rows} {'is' if odd == 1 else 'are'} odd"


def _gist(outcome: Outcome, cards: tuple[Card, ...]) -> str:
    findings = len(outcome.findings)
    if not findings:
        other = "other " * bool(len(outcome.accepted_findings))
        return f"No {other}value or combination stands out by more than chance can explain."
    if len(cards) < findings:
        return f"{counted(findings, 'finding')}, of which {len(cards):,} are listed here."
    kinds = Counter(_KIND_NOUNS.get(card.kind, card.kind) for card in cards).most_common()
    if findings == 1:
        return f"1 finding: {'an' if kinds[0][0][0] in 'aeiou' else 'a'} {kinds[0][0]}."
    if len(kinds) == 1:
        return f"{findings:,} findings, all {kinds[0][0]}s."
    parts = (counted(count, kind) for kind, count in kinds)
    return f"{counted(findings, 'finding')}: {joined(parts)}."


def _unusual(outcome: Outcome, most: int, first_row: int) -> Unusual | None:
    scores = outcome.scores
    if not (count := min(most, len(scores))):
        return None
    highest = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    rows = highest[np.argsort(-scores[highest], kind="stable")[:count]].tolist()
    findings = outcome.findings
    own = {row: np.sort(findings.of_hit[findings.hits.rows == row]).tolist() for row in rows}
    odd_cells = {row: [at for each in own[row] for at in findings[each].marked] for row in rows}
    marked = sorted({at for columns in odd_cells.values() for at in columns})
    return Unusual(
        score_picture(outcome),
        Excerpter(outcome, first_row, rows, _PAGE_WIDTH).excerpt(rows, marked, odd_cells),
        tuple(scores[rows].tolist()),
        tuple(own[row][0] + 1 if own[row] else None for row in rows),
        outcome.score_note,
    )
