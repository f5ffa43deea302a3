"""What 20 answered rows teach, and what ``fix`` changes unasked, on the tables in ``dirty/``."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import polars as pl

import oddrows
from benchmarks.common import print_table
from benchmarks.wrong_cells import CALLED, HALVES, SETS, errors_of, judged, tables

ROUNDS, ROWS_PER_ROUND = 4, 5


def taught(path: Path) -> tuple[pl.DataFrame, float]:
    """Each suspect or wrong cell after the last round, and the slowest round's seconds."""
    table, errors = oddrows.read_table(path), errors_of(path)
    rights = {(row, name): right for row, name, right in errors["row", "column", "right"].rows()}
    result, answers, slowest = oddrows.scan(table), [], 0.0
    asked = result.questions
    for _ in range(ROUNDS):
        done = {row for row, _, _ in answers}
        rows = [row for row in asked["row"].unique(maintain_order=True) if row not in done]
        answers += [
            (row, name, rights.get((row, name), table.text(name, [row])[0]))
            for row in rows[:ROWS_PER_ROUND]
            for name in table.columns
        ]
        start = time.perf_counter()
        decisions = pl.DataFrame(answers, ["row", "column", "right"], orient="row")
        result = oddrows.scan(table, decisions=decisions)
        cells, asked = result.cells, result.questions
        slowest = max(slowest, time.perf_counter() - start)
    cells = cells.filter(CALLED).join(errors, on=["row", "column"], how="full", coalesce=True)
    suggested, right = (pl.col(name).str.replace_all(r"\s", "") for name in ("suggestion", "right"))
    return cells.with_columns(repaired=(suggested == right).fill_null(False)), slowest


def quality(cells: pl.DataFrame) -> list[str]:
    """Every differing cell counts."""
    called, wrong = cells.filter(CALLED), cells["right"].count()
    hits = called["right"].count()
    shares = (
        hits / max(len(called), 1),
        hits / wrong,
        2 * hits / (len(called) + wrong),
        2 * called["repaired"].sum() / (called["suggestion"].count() + wrong),
    )
    return [f"{share:.3f}" for share in shares]


def unasked(path: Path) -> tuple[int, int, int]:
    """Changes made, those that are right, and those that fixing the result would make."""

    def changes(table: oddrows.Table) -> tuple[oddrows.Table, pl.DataFrame]:
        fixed = oddrows.scan(table).fixed()
        lines = [
            (row, name, new)
            for name in table.columns
            for row, (old, new) in enumerate(zip(table.text(name), fixed.text(name), strict=True))
            if old != new
        ]
        types = {"row": pl.Int64, "column": pl.String, "suggestion": pl.String}
        return fixed, pl.DataFrame(lines, types, orient="row")

    fixed, first = changes(oddrows.read_table(path))
    made = judged(first.with_columns(probability=1.0), errors_of(path)).filter(CALLED)
    return len(made), made["repaired"].sum(), len(changes(fixed)[1])


def main(names: Sequence[str] = ()) -> None:
    lines = []
    for name in names or ("hospital", "flights", "beers", "rayyan", "mixed"):
        # Of a folder, only the half that had no part in choosing any setting.
        paths = [path for path, half in tables(name) if name != "mixed" or half == HALVES[1]]
        parts, seconds = zip(*map(taught, paths), strict=True)
        lines.append([name, *quality(pl.concat(parts)), f"{max(seconds):.2f}"])
    header = ["tables", "precision", "recall", "F1", "repair F1", "slowest round, s"]
    print_table("With 20 answered rows", header, lines)
    lines = []
    for name in names or SETS:
        made, right, again = map(
            sum, zip(*(unasked(path) for path, _ in tables(name)), strict=True)
        )
        lines.append([name, f"{made:,}", f"{right / made:.1%}" if made else "", f"{again:,}"])
    print_table("Unasked changes", ["tables", "changes", "right", "in a second pass"], lines)


if __name__ == "__main__":
    main(sys.argv[1:])
