"""One finding as a reader meets it: its words, its rows beside typical ones, and a picture."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from oddrows.findings.finding import Finding
from oddrows.findings.outcome import Outcome
from oddrows.findings.phrases import MISSING
from oddrows.findings.typical import typical_rows
from oddrows.report.counts import Bars, Counter, HeatMap
from oddrows.report.distributions import number_picture
from oddrows.report.excerpts import Excerpt, Excerpter
from oddrows.report.plots import Plot
from oddrows.report.wording import LONGEST_VALUE, Piece, compared, cut

_ROWS_WITH_CELLS = 5
_ROW_NUMBERS = 40
_LONGEST_SENTENCE = 4 * LONGEST_VALUE


class Term(NamedTuple):
    """One ``column = value`` of a title."""

    name: str
    value: tuple[Piece, ...]
    is_odd: bool


@dataclass(frozen=True)
class Evidence:
    excerpt: Excerpt
    odd_lines: int
    """The excerpt's first lines are the finding's; the rest are typical."""
    picture: Plot | HeatMap | Bars | None


@dataclass(frozen=True)
class Card:
    rank: int
    kind: str
    columns: tuple[int, ...]
    terms: tuple[Term, ...]
    """Empty where the finding is about whole rows; ``title`` then serves."""
    title: str
    sentences: tuple[str, ...]
    surprise: float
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
    excerpter, counter = Excerpter(outcome, first_row, all_rows), Counter(outcome)

    def evidence(finding: Finding, odd: list[int], typical: list[int]) -> Evidence:
        usual = _usual_text(outcome, finding)
        excerpt = excerpter.excerpt(
            odd + typical,
            [*finding.marked, *finding.columns] if finding.marked else (),
            dict.fromkeys(odd, finding.marked),
            {finding.odd: usual},
        )
        return Evidence(excerpt, len(odd), _picture(counter, finding, usual))

    return tuple(
        Card(
            rank,
            finding.kind,
            finding.columns,
            _terms(outcome, finding) if finding.marked else (),
            cut(finding.title),
            tuple(_shortened(sentence, finding) for sentence in finding.sentences),
            finding.surprise,
            len(finding.rows),
            tuple((finding.rows[:_ROW_NUMBERS] + first_row).tolist()),
            evidence(finding, *rows[rank]) if rank in rows else None,
        )
        for rank, finding in ranked.items()
    )


def _rows_to_show(outcome: Outcome, finding: Finding) -> tuple[list[int], list[int]]:
    typical = typical_rows(outcome, finding).tolist() if finding.marked else []
    return finding.rows[:_ROWS_WITH_CELLS].tolist(), typical


def _terms(outcome: Outcome, finding: Finding) -> tuple[Term, ...]:
    columns, usual = outcome.encoded.schema.columns, _usual_text(outcome, finding)
    return tuple(
        Term(
            columns[at].name,
            compared(value, usual * (at == finding.odd)) if value else (Piece(MISSING),),
            at in finding.marked,
        )
        for at, value in zip(finding.columns, finding.values, strict=True)
    )


def _usual_text(outcome: Outcome, finding: Finding) -> str:
    """The category that a rare value may be a slip for."""
    column = outcome.encoded.schema.columns[finding.odd]
    if finding.kind == "rare value" and column.kind == "category" and finding.usual:
        return column.labels[int(finding.usual.low)]
    return ""


def _picture(counter: Counter, finding: Finding, usual: str) -> Plot | HeatMap | Bars | None:
    if finding.kind == "extreme number":
        return number_picture(counter.outcome, finding)
    if finding.kind == "combination":
        return counter.heat_map(finding)
    return counter.bars(finding, usual) if finding.marked else None


def _shortened(sentence: str, finding: Finding) -> str:
    """Long values are cut one by one, so that the counts around them survive."""
    for condition in filter(None, (*finding.context, finding.usual)):
        sentence = sentence.replace(condition.text, cut(condition.text))
    return cut(sentence, _LONGEST_SENTENCE)
