"""One row under the magnifying glass."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from oddrows.checks.common.wording import quoted
from oddrows.errors import InputError
from oddrows.findings.frames import findings_frame
from oddrows.findings.outcome import Outcome
from oddrows.findings.typical import rows_like
from oddrows.report.terminal.lines import Line, place_in, wrapped
from oddrows.report.terminal.scan import finding_lines
from oddrows.scoring.outlying_subspaces import outlying_subspaces
from oddrows.scoring.ranking import Ranking
from oddrows.tables.frames import frame_like
from oddrows.tables.wording import shortened

_SUBSPACES_SHOWN = 5
_LEAST_LOF_SHOWN = 1.2
_NARROWEST = 8


def check_row(row: object, rows: int, first_row: int) -> None:
    if not isinstance(row, Integral) or not first_row <= int(row) < rows + first_row:
        raise InputError(
            f"there is no row {row}: rows run from {first_row} to {rows + first_row - 1}"
        )


class Explanation:
    """Why a row is or is not odd. Print it, or read its frames."""

    def __init__(self, outcome: Outcome, ranking: Ranking, row: int, like: Any) -> None:
        check_row(row, len(outcome.encoded), first_row=0)
        self._row, self._outcome, self._like = int(row), outcome, like
        self.row = int(outcome.judged.placed(np.array(row)))
        self._findings = outcome.findings.of_row(self._row)
        self._accepted = outcome.accepted_findings.of_row(self._row)
        candidate = None if self._findings or self._accepted else outcome.candidate(self._row)
        self._candidates = [candidate] if candidate else []
        leads = [*self._findings, *self._accepted, *self._candidates]
        self._names = [column.name for column in outcome.encoded.schema.columns]
        typed = ([at for at, name in enumerate(self._names) if name in f.columns] for f in leads)
        hints = [tuple(positions) for positions in typed if positions]
        self._outlying = outlying_subspaces(
            ranking, outcome.encoded, self._row, hints, outcome.fitted
        )
        self._typical = rows_like(outcome, self._row, leads[0] if leads else None)
        self._marked = {column for finding in self._findings for column in finding.marked}

    @property
    def findings(self) -> Any:
        """The row's findings, with the columns of ``result.findings``; empty if not flagged."""
        return frame_like(self._like, findings_frame(self._findings))

    @property
    def subspaces(self) -> Any:
        """The sets of ``columns`` where the row stands apart most, with its exact ``lof``."""
        lines = {
            "columns": [
                [self._names[at] for at in columns] for columns, _ in self._outlying.subspaces
            ],
            "lof": [float(lof) for _, lof in self._outlying.subspaces],
        }
        types = {"columns": pl.List(pl.String), "lof": pl.Float64()}
        return frame_like(self._like, pl.DataFrame(lines, schema=types))

    @property
    def typical_rows(self) -> Any:
        """Ordinary rows that resemble this one: their position, then the analysed columns."""
        cells, name = self._outcome.table.cells[self._names][self._typical], "row"
        while name in self._names:
            name += "_"
        return frame_like(
            self._like,
            cells.insert_column(0, pl.Series(name, self._outcome.judged.placed(self._typical))),
        )

    def __repr__(self) -> str:
        return "\n".join(line.text for line in self._lines(first_row=0))

    def _lines(self, first_row: int, width: int = 80) -> Iterator[Line]:
        outcome, score = self._outcome, self._outcome.scores[self._row]
        state = "is odd" if self._findings else "is not flagged"
        where = place_in(outcome, self._row, first_row)
        yield from wrapped(f"Row {where} {state}.", width, style="bold")
        share = np.floor(1000 * np.mean(outcome.scores < score)) / 10
        yield Line(f"Overall it is more unusual than {share:g}% of the rows (score {score:.3g}).")
        sections = [
            ("", self._findings),
            ("Accepted:", self._accepted),
            ("The closest that it comes to a finding:", self._candidates),
        ]
        for heading, findings in sections:
            if heading and findings:
                yield from (Line(), Line(heading))
            for finding in findings:
                yield Line()
                yield from finding_lines(outcome, finding, None, width, "- ")
        yield from self._subspace_lines(width)
        yield from self._comparison_lines(first_row, width)

    def _subspace_lines(self, width: int) -> Iterator[Line]:
        if not self._outlying.subspaces:
            return
        yield Line()
        k = self._outlying.k
        heading = f"Where it stands apart most (local outlier factor, k = {k}; 1 is usual):"
        yield from wrapped(heading, width)
        apart = [found for found in self._outlying.subspaces if found[1] >= _LEAST_LOF_SHOWN]
        for columns, lof in apart[:_SUBSPACES_SHOWN] or self._outlying.subspaces[:1]:
            names = ", ".join(quoted(self._names[at]) for at in columns)
            yield from wrapped(names, width, f"{lof:10,.2f}  ", " " * 12)
        yield from wrapped(self._outlying.note, width, style="dim")

    def _comparison_lines(self, first_row: int, width: int) -> Iterator[Line]:
        """The row beside typical ones, a column of the table to a line."""
        rows = [self._row, *self._typical.tolist()]
        grid = [
            ["", *(f"row {row + first_row}" for row in self._outcome.judged.placed(np.array(rows)))]
        ]
        for name in self._names:
            cells = [_plain(text) or "-" for text in self._outcome.table.text(name, rows)]
            grid.append([f"{'*' if name in self._marked else ' '} {_plain(name)}", *cells])
        widths = [max(len(line[at]) for line in grid) for at in range(len(rows) + 1)]
        # Names matter most, then the row's own cells.
        worth = np.array([3.0, 1.5, *[1.0] * len(self._typical)])
        while sum(widths) + 2 * len(rows) > width and max(widths) > _NARROWEST:
            widths[np.argmax([(size > _NARROWEST) * size for size in widths] / worth)] -= 1
        yield Line()
        heading = "The row beside ordinary rows like it" if len(rows) > 1 else "The row"
        yield Line(f"{heading}{' (* marks the odd cells)' * bool(self._marked)}:")
        for line in grid:
            cells = [
                shortened(text, most).ljust(most) for text, most in zip(line, widths, strict=True)
            ]
            yield Line("  ".join(cells).rstrip(), "bold" if line[0].startswith("*") else "plain")


def _plain(text: str) -> str:
    return text if text.isprintable() else quoted(text)
