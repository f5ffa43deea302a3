"""What a scan found, as plain data for results, the terminal and the report."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddrows.findings.accepting import Accepted, are_accepted
from oddrows.findings.chance import NEAR_MISS_STRENGTH, as_surprise
from oddrows.findings.finding import Finding
from oddrows.findings.judging import Verdicts
from oddrows.findings.ledger import NO_ENTRY, Hits
from oddrows.findings.listing import Findings
from oddrows.findings.patterns import Patterns
from oddrows.findings.reasons import Describer
from oddrows.profile.schema import Encoded
from oddrows.tables.table import Table
from oddrows.tables.wording import counted

_MOST_NEAR_MISSES = 20
_SMALL_TABLE = 50


@dataclass(frozen=True, eq=False)
class Outcome:
    table: Table
    encoded: Encoded
    """Its schema names the columns that findings refer to by position, and those left out."""
    patterns: Patterns
    fitted: bool
    """False for new rows, judged against a table of ``patterns.rows`` rows that is not here."""
    false_alarm: float
    scores: np.ndarray
    score_note: str
    """A sentence on any sampling behind ``scores``, or ""."""
    verdicts: Verdicts
    accepted: list[Accepted]

    def __post_init__(self) -> None:
        # A fault in an accept file should stop the scan, not the first look at its result.
        self._is_accepted  # noqa: B018

    @cached_property
    def surprise(self) -> np.ndarray:
        return as_surprise(self.verdicts.strength)

    @cached_property
    def flagged(self) -> np.ndarray:
        flagged = np.zeros(len(self.encoded), dtype=bool)
        flagged[self.verdicts.hits.rows[~self._is_accepted]] = True
        return flagged

    @cached_property
    def findings(self) -> Findings:
        return Findings(self.verdicts.hits.take(~self._is_accepted), self.describer)

    @cached_property
    def accepted_findings(self) -> Findings:
        """Those that an accept file took out of ``findings``."""
        return Findings(self.verdicts.hits.take(self._is_accepted), self.describer)

    @cached_property
    def near_misses(self) -> list[Finding]:
        """The strongest candidates of rows that are not flagged, if they are worth a look."""
        close = self.verdicts.strength >= NEAR_MISS_STRENGTH
        close[self.verdicts.hits.rows] = False
        hits = self._candidates(np.flatnonzero(close))
        hits = hits.take(~are_accepted(hits, self.accepted, self.describer))
        return Findings(hits, self.describer)[:_MOST_NEAR_MISSES]

    def candidate(self, row: int) -> Finding | None:
        """A row's strongest candidate, however weak."""
        if self.verdicts.entry[row] == NO_ENTRY:
            return None
        return Findings(self._candidates(np.array([row])), self.describer)[0]

    @property
    def searched(self) -> str:
        """A sentence on what the findings cover."""
        patterns, columns = self.patterns, len(self.encoded.values)
        searched, possible = patterns.triples_searched, patterns.triples_possible
        parts = [counted(columns, "column"), *["all their pairs"] * (columns > 1)]
        if searched < possible:
            parts.append(f"the {searched:,} most related of {possible:,} triples")
        elif possible:
            parts.append("all triples with common values")
        scope = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        against = "" if self.fitted else f", against {counted(patterns.rows, 'fitted row')}"
        return f"Searched {scope}{against}."

    @property
    def caveat(self) -> str:
        """A sentence on a table too small to show much, or ""."""
        is_small = self.patterns.rows < _SMALL_TABLE
        return "With so few rows, only a glaring fault can be told from chance." * is_small

    def rows_per_column(self) -> np.ndarray:
        """How many flagged rows have a finding whose odd column is each column."""
        hits, columns = self.findings.hits, len(self.encoded.values)
        cells = np.unique(hits.rows * columns + self.patterns.entry_columns[hits.entries, 0])
        return np.bincount(cells % columns, minlength=columns)

    @cached_property
    def describer(self) -> Describer:
        return Describer(self.patterns, self.table, self.encoded, self.fitted)

    @cached_property
    def _is_accepted(self) -> np.ndarray:
        return are_accepted(self.verdicts.hits, self.accepted, self.describer)

    def _candidates(self, rows: np.ndarray) -> Hits:
        return Hits(rows, self.verdicts.entry[rows], self.verdicts.strength[rows])
