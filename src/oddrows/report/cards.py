"""One finding as a reader meets it: its words, its rows beside typical ones, and a picture."""

from dataclasses import dataclass
from functools import cached_property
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


@dataclass(frozen=True, eq=False)
class CardMaker:
    outcome: Outcome
    first_row: int

    def card(self, finding: Finding, rank: int, with_evidence: bool) -> Card:
        columns, usual = self.outcome.encoded.schema.columns, self._usual_text(finding)
        terms = tuple(
            Term(
                columns[at].name,
                compared(value or MISSING, usual if at == finding.odd else ""),
                at in finding.marked,
            )
            for at, value in zip(finding.columns, finding.values, strict=True)
            if finding.marked
        )
        return Card(
            rank,
            finding.kind,
            finding.columns if terms else (),
            terms,
            cut(finding.title),
            tuple(_shortened(sentence, finding) for sentence in finding.sentences),
            finding.surprise,
            len(finding.rows),
            tuple((finding.rows[:_ROW_NUMBERS] + self.first_row).tolist()),
            self._evidence(finding, usual) if with_evidence else None,
        )

    @cached_property
    def excerpter(self) -> Excerpter:
        return Excerpter(self.outcome, self.first_row)

    @cached_property
    def _counter(self) -> Counter:
        return Counter(self.outcome)

    def _usual_text(self, finding: Finding) -> str:
        """The category that a rare value may be a slip for."""
        column = self.outcome.encoded.schema.columns[finding.odd]
        if finding.kind == "rare value" and column.kind == "category" and finding.usual:
            return column.labels[int(finding.usual.low)]
        return ""

    def _evidence(self, finding: Finding, usual: str) -> Evidence:
        odd = finding.rows[:_ROWS_WITH_CELLS].tolist()
        typical = typical_rows(self.outcome, finding).tolist() if finding.marked else []
        excerpt = self.excerpter.excerpt(
            odd + typical,
            finding.columns if finding.marked else (),
            dict.fromkeys(odd, finding.marked),
            {finding.odd: usual},
        )
        return Evidence(excerpt, len(odd), self._picture(finding, usual))

    def _picture(self, finding: Finding, usual: str) -> Plot | HeatMap | Bars | None:
        if finding.kind == "extreme number":
            return number_picture(self.outcome, finding)
        if finding.kind == "combination":
            return self._counter.heat_map(finding)
        return self._counter.bars(finding, usual) if finding.marked else None


def _shortened(sentence: str, finding: Finding) -> str:
    """Long values are cut one by one, so that the counts around them survive."""
    for condition in filter(None, (*finding.context, finding.usual)):
        sentence = sentence.replace(condition.text, cut(condition.text))
    return cut(sentence, _LONGEST_SENTENCE)
