"""Which suggestions to apply, and what is left for a person."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np
import polars as pl

from oddrows.errors import InputError
from oddrows.findings.answers.decisions import REMOVE
from oddrows.findings.frames import cells_frame
from oddrows.findings.outcome import Outcome
from oddrows.tables.wording import counted


@dataclass(frozen=True, eq=False)
class Fixes:
    changes: pl.DataFrame
    """Lines of ``cells_frame``, in table order."""
    removed: np.ndarray
    left: np.ndarray
    """Per finding, how many of its rows stay as they are."""
    refusals: tuple[str, ...]
    """Sentences on the suggestions that the source could not hold."""


def check_probability(least: object) -> None:
    if not (isinstance(least, Real) and 0 <= float(least) <= 1):
        raise InputError(f"the least probability must be from 0 to 1, not {least!r}")


def choose_fixes(
    outcome: Outcome, least: float, refused: Mapping[tuple[int, str], str] | None = None
) -> Fixes:
    """Answers have probability 1, so all of them pass. An estimate or a removal needs one."""
    check_probability(least)
    findings, removed = outcome.findings, outcome.examples.removed
    changes = cells_frame(findings).filter(
        pl.col("probability") >= least,
        pl.col("suggestion") != pl.col("value"),
        ~pl.col("estimated"),
    )
    if refused:
        cells = changes.select("row", "column").iter_rows()
        changes = changes.filter([cell not in refused for cell in cells])
    causes = Counter((name, why) for (_, name), why in (refused or {}).items())
    refusals = (
        f"Left {counted(n, 'cell')} of {name!r}: {why}." for (name, why), n in causes.items()
    )
    is_left = ~np.isin(findings.claims.rows, removed)
    is_left[changes["claim"].to_numpy()] = False
    positions = {name: at for at, name in enumerate(outcome.table.columns)}
    order = pl.col("column").replace_strict(positions, return_dtype=pl.Int64)
    left = np.bincount(findings.of_claim[is_left], minlength=len(findings))
    return Fixes(changes.sort("row", order), removed, left, tuple(refusals))


def log_frame(outcome: Outcome, fixes: Fixes) -> pl.DataFrame:
    """A line for each change, with rows from 1."""
    reasons, of_claim = outcome.findings.reasons()
    changes = fixes.changes.select(
        "row",
        "column",
        old="value",
        new="suggestion",
        probability="probability",
        reason=pl.Series(reasons, dtype=pl.String).gather(of_claim[fixes.changes["claim"]]),
    )
    removals = pl.DataFrame({"row": fixes.removed}).with_columns(
        new=pl.lit(REMOVE), probability=1.0, reason=pl.lit("You chose to remove this row.")
    )
    log = pl.concat([changes, removals], how="diagonal").sort("row", maintain_order=True)
    return log.with_columns(pl.col("row") + 1)
