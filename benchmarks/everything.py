"""Every command and public function on tables of five shapes, to find what is out of line."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import oddrows
from benchmarks import _tables
from benchmarks.common import print_table, run_python, seconds
from benchmarks.scan_speed import isolation_forest

SHAPES = {
    "small: 1,000 x 20": lambda: _tables.mixed(1000),
    "large: 200,000 x 20": lambda: _tables.mixed(200_000),
    "wide: 3,000 x 300": lambda: _tables.mixed(3000, 300),
    "many categories: 50,000 x 6": lambda: _tables.many_categories(50_000),
    "all distinct: 50,000 x 8": lambda: _tables.all_distinct(50_000),
}
INPUTS = ["csv", "csv.gz", "jsonl", "parquet", "xlsx", "arff"]
OUTPUTS = ["csv", "jsonl", "parquet", "xlsx"]


def write_inputs(frame, folder):
    frame.write_csv(folder / "in.csv")
    frame.write_csv(folder / "in.csv.gz", compression="gzip")
    frame.write_ndjson(folder / "in.jsonl")
    frame.write_parquet(folder / "in.parquet")
    frame.write_excel(folder / "in.xlsx")
    kinds = {
        name: "numeric" if kind.is_numeric() else "string" for name, kind in frame.schema.items()
    }
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    cells = frame.write_csv(include_header=False, null_value="?")
    (folder / "in.arff").write_text(f"@relation table\n{header}@data\n{cells}")


def functions(frame, labels, folder):
    """Each step's name and work, in an order in which later ones can use earlier results."""
    made = {}

    def keeping(name, make):
        return lambda: made.__setitem__(name, make())

    for suffix in INPUTS:
        yield f"read_table, {suffix}", partial(oddrows.read_table, folder / f"in.{suffix}")
    yield "scan", keeping("scan", lambda: oddrows.scan(frame))
    result = made["scan"]
    yield "findings", lambda: result.findings
    yield "questions", lambda: result.questions
    yield "fixed", result.fixed
    yield "explain", lambda: str(result.explain(0))
    yield "to_html", lambda: result.to_html(folder / "report.html")
    for suffix in OUTPUTS:
        yield f"write, {suffix}", partial(result.write, folder / f"out.{suffix}")
    yield "save", lambda: oddrows.save(result.model, folder / "scan.oddrows")
    yield "load", lambda: oddrows.load(folder / "scan.oddrows")
    yield "model.scan", lambda: result.model.scan(frame)
    yield "SubspaceLOF.fit_predict", lambda: oddrows.SubspaceLOF().fit_predict(frame)
    narrow = frame[:, :8]
    for metric in ("hamming", "mixed"):
        yield f"lof, 4 columns, {metric}", partial(oddrows.lof, frame, [range(4)], metric=metric)
        request = {"sizes": [1, 2, 3], "metric": metric}
        yield (
            f"strongest_subspaces, 1-3 of 8, {metric}",
            partial(oddrows.strongest_subspaces, narrow, **request),
        )
    yield (
        "local_outliers, 1-3 of 8, hamming",
        lambda: list(oddrows.local_outliers(narrow, sizes=[1, 2, 3])),
    )
    numbers = frame[:2000].select(pl.all().to_physical().fill_null(0)).to_numpy().astype(float)
    yield "GPLVM.fit_transform, 2,000 rows", lambda: oddrows.GPLVM().fit_transform(numbers)
    yield "GPLVMSVC.fit", keeping("svc", lambda: oddrows.GPLVMSVC().fit(frame, labels))
    yield "GPLVMSVC.predict", lambda: made["svc"].predict(frame)
    yield "GPLVMSVC.novelty_score", lambda: made["svc"].novelty_score(frame)


def commands(folder):
    table, model, out = folder / "in.csv", folder / "train.oddrows", ["--out", folder / "out.csv"]
    for name, arguments in {
        "scan": ["scan", table],
        "scan --out --report": ["scan", table, *out, "--report", folder / "report.html"],
        "fix": ["fix", table, *out],
        "explain": ["explain", table, "--row", 1],
        "subspaces --sizes 1": ["subspaces", table, "--sizes", 1, "--per-row", *out],
        "score, a scan's model": ["score", folder / "scan.oddrows", table, *out],
        "train": [
            "train",
            folder / "labelled.csv",
            "--label",
            "label",
            "--normal",
            "false",
            "--save",
            model,
        ],
        "score, a trained model": ["score", model, table, *out],
    }.items():
        yield f"oddrows {name}", partial(run_python, "-m", "oddrows", *arguments)


def measure(frame):
    labels = np.random.default_rng(0).random(len(frame)) < 0.05
    labels &= (
        frame.to_series().to_physical() <= frame.to_series().to_physical().median()
    ).to_numpy()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(frame, folder)
        frame.with_columns(label=labels).write_csv(folder / "labelled.csv")
        times = {step: seconds(work) for step, work in functions(frame, labels, folder)}
        times |= {step: seconds(work) for step, work in commands(folder)}
    plain = frame.to_pandas()
    return times | {"peer: one-hot + IForest": seconds(lambda: isolation_forest(plain))}


def main():
    measure(_tables.mixed(3000, 10))  # Compiles and imports.
    columns = [measure(make()) for make in SHAPES.values()]
    rows = ([step, *(f"{column[step]:.2f}" for column in columns)] for step in columns[0])
    print_table("Seconds for everything", ["", *SHAPES], rows)
