"""Wrong cells found and repaired by whole scans of the tables in ``dirty/``, without labels.

``python -m benchmarks.wrong_cells [SET ...] [--half tuning|held-out] [--every N] [--tables]``
"""

import argparse
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import polars as pl

import oddrows
from benchmarks.common import DATA, print_table

SETS = ("hospital", "flights", "beers", "rayyan", "typos", "swaps", "mixed")
HALVES = ("tuning", "held-out")
"""A folder's tables take turns, in the order of their names. Settings were chosen on the first."""
BANDS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.01)

CALLED = pl.col("probability") >= 0.5


def tables(name: str) -> Iterator[tuple[Path, str]]:
    """The tables of a set, each with its half."""
    folder = DATA / "dirty" / name
    paths = folder.glob("*.csv.gz") if folder.is_dir() else [folder.with_suffix(".csv.gz")]
    for position, path in enumerate(sorted(p for p in paths if ".errors." not in p.name)):
        yield path, HALVES[position % 2]


def errors_of(path: Path) -> pl.DataFrame:
    """``row``, ``column``, the ``right`` text and whether it ``counts``, for each wrong cell."""
    errors = pl.read_csv(str(path).replace(".csv.gz", ".errors.csv.gz"), infer_schema=False)
    return errors.with_columns(
        pl.col("row").cast(pl.Int64),
        pl.col("right").fill_null(""),
        pl.col("counts").str.to_lowercase() == "true",
    )


def judged(cells: pl.DataFrame, errors: pl.DataFrame) -> pl.DataFrame:
    """Each cell that is suspect or ``wrong``, and whether its suggestion has ``repaired`` it."""
    both = cells.with_columns(pl.col("row").cast(pl.Int64)).join(
        errors, on=["row", "column"], how="full", coalesce=True
    )
    suggested, right = (pl.col(name).str.replace_all(r"\s", "") for name in ("suggestion", "right"))
    as_numbers = suggested.cast(pl.Float64, strict=False) == right.cast(pl.Float64, strict=False)
    return both.filter(pl.col("counts").fill_null(True)).with_columns(
        pl.col("probability").fill_null(0.0),
        wrong=pl.col("counts").is_not_null(),
        repaired=((suggested == right) | as_numbers).fill_null(False),
    )


def scanned(path: Path) -> pl.DataFrame:
    try:
        result = oddrows.scan(oddrows.read_table(path), n_jobs=1)
    except oddrows.InputError as refusal:
        print(f"{path.name} counts as missed: {refusal}")
        texts = dict.fromkeys(("column", "suggestion", "check"), pl.String)
        cells = pl.DataFrame(schema={"row": pl.Int64, "probability": pl.Float64, **texts})
    else:
        checks = result.findings["check"].gather(result.cells["finding"])
        cells = result.cells.select("row", "probability", "column", "suggestion", check=checks)
    return judged(cells, errors_of(path))


def quality(cells: pl.DataFrame) -> list[str]:
    """Wrong cells, precision, recall, F1 and repair F1."""
    called, wrong = cells.filter(CALLED), cells["wrong"].sum()
    hits, suggested = called["wrong"].sum(), called["suggestion"].count()
    shares = (
        hits / max(len(called), 1),
        hits / max(wrong, 1),
        2 * hits / max(len(called) + wrong, 1),
        2 * called["repaired"].sum() / max(suggested + wrong, 1),
    )
    return [f"{wrong:,}", *(f"{share:.3f}" for share in shares)]


def reliability(cells: pl.DataFrame) -> list[str]:
    """Cells, the share that is wrong, suggestions, and the share of those that is right."""
    suggested = cells.drop_nulls("suggestion")
    return [
        text
        for part, outcome in ((cells, "wrong"), (suggested, "repaired"))
        for text in (f"{len(part):,}", f"{part[outcome].mean():.1%}" if len(part) else "")
    ]


def report(cells: pl.DataFrame, by_table: bool = False) -> None:
    rows = []
    for (name,), part in cells.group_by("set", maintain_order=True):
        rows.append([name, *quality(part)])
        for column in ("half", "table") if by_table else ("half",):
            if part[column].n_unique() > 1:
                groups = part.group_by(column, maintain_order=True)
                rows += [[f"{name}, {key}", *quality(each)] for (key,), each in groups]
    print_table("Wrong cells", ["tables", "wrong", "precision", "recall", "F1", "repair F1"], rows)
    header = ["cells", "wrong", "suggestions", "right"]
    probability = pl.col("probability")
    bands = [
        [f"{low} to {min(high, 1)}", *reliability(cells.filter(within))]
        for low, high in (*pairwise(BANDS), (0.9, BANDS[-1]))
        for within in [probability.is_between(low, high, closed="left")]
    ]
    print_table("Calibration", ["probability", *header], bands)
    checks = [
        [name, *reliability(part), *reliability(part.filter(probability >= 0.9))]
        for (name,), part in cells.filter(CALLED)
        .sort("check")
        .group_by("check", maintain_order=True)
    ]
    print_table("Likely errors by check", ["check", *header, "from 0.9", *header[1:]], checks)


def known_lines() -> Iterator[list[object]]:
    """For each line of ``real/known.csv``, the likely errors in its columns and rows."""
    known = pl.read_csv(DATA / "real" / "known.csv")
    for (name,), lines in known.group_by("table", maintain_order=True):
        cells = oddrows.scan(oddrows.read_table(DATA / "real" / f"{name}.gz"), n_jobs=1).cells
        for columns, verdict, rows in lines.select("columns", "verdict", "rows").rows():
            own = cells.filter(pl.col("column").is_in(columns.split("|")) | (columns == "*"))
            listed = [int(row) for row in (rows or "").split()]
            own = own.filter(pl.col("row").is_in(listed)) if listed else own
            likely = len(own.filter(CALLED))
            where = f"{name.partition('.')[0]}: {columns.replace('|', ' or ')}"
            yield [where, verdict, len(listed) or "", likely, len(own) - likely]


def main(arguments: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"any of {', '.join(SETS)}")
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth table")
    parser.add_argument("--tables", action="store_true", help="a line for each table")
    parser.add_argument("--known", action="store_true", help="only the tables in real/")
    parser.add_argument("--cells", help="write every suspect or wrong cell to this Parquet file")
    options = parser.parse_args(arguments)
    if options.known or not arguments:
        header = ["column", "its odd cells are", "known", "likely errors", "unusual"]
        print_table("Real tables", header, known_lines())
        if options.known:
            return
    parts = []
    for name in options.sets or SETS:
        chosen = [(path, half) for path, half in tables(name) if options.half in (None, half)]
        for path, half in chosen[:: options.every]:
            labels = {"set": name, "half": half, "table": path.name.removesuffix(".csv.gz")}
            parts.append(scanned(path).with_columns(**{k: pl.lit(v) for k, v in labels.items()}))
    cells = pl.concat(parts, how="diagonal_relaxed")
    if options.cells:
        cells.write_parquet(options.cells)
    report(cells, options.tables)


if __name__ == "__main__":
    import sys

    main(sys.argv[1:])
