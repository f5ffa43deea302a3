"""One finding as a reader meets it: its words, its rows beside typical ones, and a picture."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from oddrows.checks.common.wording import LONGEST_VALUE, MISSING
from oddrows.findings.finding import Finding, Level
from oddrows.findings.outcome import Outcome
from oddrows.findings.typical import typical_rows
from oddrows.report.html.excerpts import Excerpt, Excerpter
from oddrows.report.html.pictures import Drawing, drawn
from oddrows.report.wording import Piece, compared, cut, sureness

_ROWS_WITH_CELLS = 5
_ROW_NUMBERS = 40
_LONGEST_SENTENCE = 6 * LONGEST_VALUE


class Term(NamedTuple):
    """One ``column = value`` of a title."""

    name: str
    value: tuple[Piece, ...]
    is_odd: bool


@dataclass(frozen=True)
class Evidence:
    excerpt: Excerpt | None
    """None for a finding about the whole file."""
    odd_lines: int
    """The excerpt's first lines are the finding's; the rest are typical."""
    suggestions: tuple[str | None, ...]
    """For those first lines; empty if none has one."""
    picture: Drawing | None


@dataclass(frozen=True)
class Card:
    rank: int
    kind: str
    level: Level
    columns: tuple[int, ...]
    """Positions in the table."""
    terms: tuple[Term, ...]
    """Empty where the rows' cells differ; ``title`` then serves."""
    title: str
    sentences: tuple[str, ...]
    surprise: float
    sureness: str
    rows: int
    row_numbers: tuple[int, ...]
    """The first few."""
    evidence: Evidence | None


def make_cards(
    outcome: Outcome, ranked: Mapping[int, Finding], with_evidence: Collection[int], first_row: int
) -> tuple[Card, ...]:
    """A card for each finding; those whose rank is in ``with_evidence`` get rows and a picture."""
    rows = {rank: _rows_to_show(outcome, ranked[rank]) for rank in with_evidence}
    all_rows = sorted({row for odd, typical in rows.values() for row in odd + typical})
    excerpter = Excerpter(outcome, first_row, all_rows)
    positions = {name: at for at, name in enumerate(outcome.table.columns)}

    def evidence(finding: Finding, odd: list[int], typical: list[int]) -> Evidence:
        picture = drawn(finding.why.picture and finding.why.picture(), _meant(finding, 0))
        if not odd:
            return Evidence(None, 0, (), picture)
        suggestions = tuple(
            None if text is None else f"{'about ' * finding.estimated}{cut(text) or MISSING}"
            for text in finding.suggestions[: len(odd)]
        )
        width = max(len(text or "") for text in ("Suggested", *suggestions)) + 3
        excerpt = excerpter.excerpt(
            odd + typical,
            [*finding.marked, *finding.columns],
            {row: dict.fromkeys(finding.marked, _meant(finding, at)) for at, row in enumerate(odd)},
            width * any(suggestions),
        )
        return Evidence(excerpt, len(odd), suggestions * any(suggestions), picture)

    return tuple(
        Card(
            rank,
            finding.kind,
            finding.level,
            tuple(positions[name] for name in finding.columns if name in positions),
            _terms(finding, excerpter.names),
            cut(finding.title, _LONGEST_SENTENCE),
            tuple(cut(sentence, _LONGEST_SENTENCE) for sentence in finding.why.sentences),
            finding.surprise,
            sureness(finding.probability),
            len(finding.rows),
            tuple((finding.positions[:_ROW_NUMBERS] + first_row).tolist()),
            evidence(finding, *rows[rank]) if rank in rows else None,
        )
        for rank, finding in ranked.items()
    )


def _rows_to_show(outcome: Outcome, finding: Finding) -> tuple[list[int], list[int]]:
    has_typical = len(finding.rows) and (finding.marked or finding.why.typical)
    typical = typical_rows(outcome, finding).tolist() if has_typical else []
    return finding.rows[:_ROWS_WITH_CELLS].tolist(), typical


def _terms(finding: Finding, names: dict[str, str]) -> tuple[Term, ...]:
    if not (finding.marked and finding.is_uniform and len(finding.rows)):
        return ()
    meant = _meant(finding, 0)
    return tuple(
        Term(
            names.get(name, name),
            compared(value, meant * (name == finding.blamed)) if value else (Piece(MISSING),),
            name in finding.marked,
        )
        for name, value in zip(finding.columns, finding.values, strict=True)
    )


def _meant(finding: Finding, at: int) -> str:
    """What a cell may be a slip for."""
    return (at < len(finding.rows) and not finding.estimated and finding.suggestions[at]) or ""
