"""``scan``: learn what is usual in a table, then judge its rows or new ones."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from oddrows.api.summary import summary_lines
from oddrows.compute.running import Runner
from oddrows.errors import InputError
from oddrows.findings.accepting import Accepted, accept_file_text, read_accepted
from oddrows.findings.chance import DEFAULT_FALSE_ALARM, least_strength
from oddrows.findings.frames import findings_frame, highlights, row_frames
from oddrows.findings.judging import Verdicts, judge
from oddrows.findings.outcome import Outcome
from oddrows.findings.patterns import Patterns, fit_patterns
from oddrows.findings.views import fit_views, level_matrix
from oddrows.profile.encoding import encode, encode_like
from oddrows.profile.schema import Encoded
from oddrows.scoring.ranking import Ranking, fit_ranking
from oddrows.tables.atomic import write_text
from oddrows.tables.frames import as_table, frame_like
from oddrows.tables.table import Table
from oddrows.tables.writing import write_frames

if TYPE_CHECKING:
    from oddrows.api.explanation import Explanation


def scan(
    table: Any,
    *,
    ignore: Iterable[str | int] = (),
    types: Mapping[Any, str] | None = None,
    id_column: str | int | None = None,
    false_alarm: float = DEFAULT_FALSE_ALARM,
    accept: str | Path | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
    resume: str | Path | None = None,
) -> "ScanResult":
    """Find the odd rows of a table, with the columns and counts that show why.

    Args:
        table: A pandas or polars frame, a pyarrow table, a 2-D array or a ``Table``.
        ignore: Columns to leave out, by name or position.
        types: Overrides for the guessed kinds, such as ``{"zip": "category"}``.
        id_column: A column to leave out, and show beside each row.
        false_alarm: The chance of any flag in a table with nothing odd.
        accept: A file of findings that are known to be fine.
        n_jobs: Threads; all cores by default.
        executor: A Dask client to run on instead.
        resume: A folder for finished work, so that a second run does only the rest.
    """
    check_false_alarm(false_alarm)
    accepted = read_accepted(accept) if accept is not None else []
    runner = Runner(n_jobs, executor, None if resume is None else Path(resume))
    cells = as_table(table)
    encoded = encode(cells, ignore=ignore, types=types, id_column=id_column)
    return scan_encoded(cells, encoded, false_alarm, accepted, runner, like=table)


def check_false_alarm(false_alarm: object) -> None:
    if not (isinstance(false_alarm, Real) and 0 < float(false_alarm) < 1):
        raise InputError(f"the false-alarm rate must be above 0 and below 1, not {false_alarm!r}")


def scan_encoded(
    table: Table,
    encoded: Encoded,
    false_alarm: float,
    accepted: list[Accepted],
    runner: Runner,
    like: Any = None,
) -> "ScanResult":
    runner.claim(encoded, false_alarm)
    ranking, scores = fit_ranking(encoded, runner)
    views = fit_views(encoded, runner)
    levels = level_matrix(views, encoded, runner)
    patterns = fit_patterns(encoded, views, levels, runner)
    cut = least_strength(false_alarm)
    verdicts = judge(patterns, table, encoded, levels, cut, runner, fitted=True)
    outcome = Outcome(
        table, encoded, patterns, True, false_alarm, scores, ranking.note, verdicts, accepted
    )
    return ScanResult(outcome, ScanModel(patterns, ranking, float(false_alarm)), like)


@dataclass(frozen=True, eq=False, repr=False)
class ScanModel:
    """What a scan learned: ``scan`` judges new rows by it, and ``oddrows.save`` stores it."""

    patterns: Patterns
    ranking: Ranking
    false_alarm: float

    def __post_init__(self) -> None:
        check_false_alarm(self.false_alarm)

    def __repr__(self) -> str:
        columns = len(self.patterns.schema.columns)
        return f"<ScanModel of {self.patterns.rows:,} rows and {columns:,} columns>"

    def scan(
        self,
        table: Any,
        *,
        accept: str | Path | None = None,
        n_jobs: int | None = None,
        executor: Any = None,
    ) -> "ScanResult":
        """Judge each row of ``table`` on its own against the fitted table.

        Columns match by name. Rows are held to the fitted table's cut, so expect a false flag
        with chance ``false_alarm`` in each batch of the fitted size.
        """
        accepted = read_accepted(accept) if accept is not None else []
        cells = as_table(table)
        encoded = encode_like(cells, self.patterns.schema)
        return self._scan_encoded(cells, encoded, accepted, Runner(n_jobs, executor), like=table)

    def _scan_encoded(
        self,
        table: Table,
        encoded: Encoded,
        accepted: list[Accepted],
        runner: Runner,
        like: Any = None,
    ) -> "ScanResult":
        scores, verdicts = self.ranking.scores(encoded, runner), self._judge(table, encoded, runner)
        facts = (self.false_alarm, scores, self.ranking.note, verdicts, accepted)
        return ScanResult(Outcome(table, encoded, self.patterns, False, *facts), self, like)

    def _judge(self, table: Table, encoded: Encoded, runner: Runner) -> Verdicts:
        levels = level_matrix(self.patterns.views, encoded, runner)
        cut = least_strength(self.false_alarm)
        return judge(self.patterns, table, encoded, levels, cut, runner)

    def _stored(self) -> "ScanModel":
        return self

    @classmethod
    def _restore(cls, stored: "ScanModel") -> "ScanModel":
        return stored


ScanModel._stored_type = ScanModel  # type: ignore[attr-defined]


class ScanResult:
    """The odd rows of one table. Arrays are in row order, and higher means odder."""

    def __init__(self, outcome: Outcome, model: ScanModel, like: Any) -> None:
        self._outcome, self._like = outcome, like
        self.model = model
        """What was learned, for judging new rows."""

    @property
    def scores(self) -> np.ndarray:
        """How unusual each row is overall."""
        return self._outcome.scores

    @property
    def surprise(self) -> np.ndarray:
        """The strength of each row's strongest candidate finding; about 2 is flagged by default."""
        return self._outcome.surprise

    @property
    def flagged(self) -> np.ndarray:
        """Whether each row has a finding that chance does not explain."""
        return self._outcome.flagged

    @cached_property
    def findings(self) -> Any:
        """Strongest first: kind, columns, values, rows, seen, expected, surprise, reason."""
        return self._frame(self._outcome.findings)

    @cached_property
    def near_misses(self) -> Any:
        """A frame like ``findings``, of the best candidates that chance might explain."""
        return self._frame(self._outcome.near_misses)

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that were not analysed, each with the reason."""
        return dict(self._outcome.encoded.schema.left_out)

    def explain(self, row: int) -> "Explanation":
        """Why a row, counted from 0, is or is not odd."""
        from oddrows.api.explanation import Explanation

        return Explanation(self._outcome, self.model.ranking, row, self._like)

    def write(self, path: str | Path) -> None:
        """Write a line per row, as ``--out`` does: .csv, .jsonl, .parquet or .xlsx.

        A workbook also holds the table's own columns, with the odd cells highlighted.
        """
        is_workbook = Path(path).suffix.lower() == ".xlsx"
        marks = highlights(self._outcome) if is_workbook else None
        write_frames(path, row_frames(self._outcome, with_cells=is_workbook), highlights=marks)

    def write_accept(self, path: str | Path) -> None:
        """Write every finding, accepted or not, as a file to edit and pass as ``accept``."""
        write_text(
            path, accept_file_text([*self._outcome.accepted_findings, *self._outcome.findings])
        )

    def to_html(self, path: str | Path) -> None:
        """Write the report: one file that needs no network."""
        write_text(path, self._page(compact=False))

    def _repr_html_(self) -> str:
        return self._page(compact=True)

    def __repr__(self) -> str:
        return "\n".join(line.text for line in summary_lines(self._outcome, first_row=0))

    def _page(self, compact: bool) -> str:
        from oddrows.report.scan import render_scan

        return render_scan(self._outcome, compact=compact)

    def _frame(self, findings: Any) -> Any:
        return frame_like(self._like, findings_frame(findings, self._outcome.encoded.schema))
