"""The commands ``scan``, ``explain`` and ``score``."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from click.testing import CliRunner

import oddrows
from oddrows.cli.main import cli
from tests.checks.tables import spoilt_shop

FRAME, FAULTS = spoilt_shop()
OUT_COLUMNS = ["row", "score", "flagged", "columns", "reason", "surprise"]


def run(line):
    return CliRunner().invoke(cli, line.split(), env={"COLUMNS": "80"}, catch_exceptions=False)


@pytest.fixture(autouse=True)
def shop_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.with_columns(ref=pl.format("r{}", pl.int_range(len(FRAME)))).write_csv("shop.csv")


def test_the_terminal_shows_the_top_findings_within_80_columns():
    result = run("scan shop.csv --top 3 --id ref")
    assert result.exit_code == 0
    assert result.stdout.startswith("10 of 1,500 rows are odd")
    row, line, ref = map(
        int, re.search(r"row (\d+) \(line (\d+), ref r(\d+)\)", result.stdout).groups()
    )
    assert (line, ref) == (row + 1, row - 1)
    assert "\n3. " in result.stdout and "\n4. " not in result.stdout
    assert max(map(len, result.output.splitlines())) <= 80


def test_out_has_a_line_per_row():
    run("scan shop.csv --out rows.csv")
    rows = pl.read_csv("rows.csv")
    assert rows.columns == OUT_COLUMNS
    assert rows["row"].to_list() == list(range(1, 1501))
    assert rows["flagged"].equals(rows["reason"].is_not_null(), check_names=False)
    assert all(fault in rows["columns"][row].split("|") for row, fault in enumerate(FAULTS))
    assert (rows["columns"].is_not_null() >= (rows["surprise"] > 0)).all()


def test_a_row_with_two_faults_lists_both_strongest_first():
    frame = FRAME.clone()
    frame[0, "age"] = "421"
    frame.write_csv("shop.csv")
    run("scan shop.csv --out rows.parquet")
    row = pl.read_parquet("rows.parquet").row(0, named=True)
    assert row["columns"] == "country|currency|age"
    assert " | age = 421" in row["reason"]


def test_a_workbook_holds_the_table_with_odd_cells_highlighted():
    FRAME.rename({"age": "score"}).write_csv("shop.csv")
    run("scan shop.csv --out rows.xlsx")
    header, *lines = openpyxl.load_workbook("rows.xlsx").active.iter_rows(max_row=30)
    names = [cell.value for cell in header]
    assert names == [*OUT_COLUMNS, *FRAME.columns[:-1], "score (input)"]
    marked = [
        [name for name, cell in zip(names, line, strict=True) if cell.fill.fill_type]
        for line in lines
    ]
    assert (marked[3], marked[7]) == (["score (input)"], ["price"])
    assert all(marked[:10]) and not any(marked[10:])


def test_as_a_check_in_a_pipeline():
    assert run("scan shop.csv --fail-on-findings --write-accept fine.txt").exit_code == 1
    passed = run("scan shop.csv --fail-on-findings --accept fine.txt")
    assert passed.exit_code == 0 and "Nothing odd found" in passed.stdout


def test_a_saved_model_scores_new_rows():
    run("scan shop.csv --save model --id ref")
    FRAME[[20, 3, 21]].write_csv("next.csv")
    result = run("score model next.csv --out rows.jsonl --fail-on-findings")
    assert result.exit_code == 1 and "age = 420" in result.stdout
    rows = pl.read_ndjson("rows.jsonl")
    assert rows.columns == OUT_COLUMNS and rows["flagged"].to_list() == [False, True, False]
    refused = run("score model next.csv --ignore age")
    assert refused.exit_code == 2 and "fit it again" in refused.stderr


def test_a_trained_model_scores_and_accepts():
    rows = np.random.default_rng(0).normal(size=(120, 2)).round(2)
    rows[:20] += 6
    model = oddrows.GPLVMSVC().fit(pl.DataFrame(rows, schema=["x", "y"]), np.arange(120) < 20)
    oddrows.save(model, "model")
    Path("next.csv").write_text("name,x,y\nann,0.1,0.2\nbob,6.5,6.1\n")
    result = run("score model next.csv --out rows.csv --id name --fail-on-findings")
    assert result.exit_code == 1 and "row 2 (line 3, name bob)" in result.stdout
    assert pl.read_csv("rows.csv").columns == [*OUT_COLUMNS[:-1], "novelty", "name"]
    Path("fine.txt").write_text("x = 6.5, y = 6.1")
    assert run("score model next.csv --accept fine.txt --fail-on-findings").exit_code == 0


def test_explain_counts_rows_from_one():
    result = run("explain shop.csv --row 4")
    assert result.stdout.startswith("Row 4 (line 5) is odd.") and "* age" in result.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain shop.csv --row 0", "rows run from 1 to 1500"),
        ("scan shop.csv --out shop.csv", "also an input"),
        ("scan shop.csv --accept a.txt --write-accept a.txt", "a.txt"),
        ("scan shop.csv --out rows.txt", "must end in"),
        ("scan shop.csv --false-alarm 2", "false-alarm"),
        ("scan shop.csv --false-alarm nan", "false-alarm"),
        ("scan shop.csv --accept absent.txt", "cannot read absent.txt"),
        ("score shop.csv shop.csv", "not an oddrows model"),
    ],
)
def test_bad_requests(line, message):
    result = run(line)
    assert result.exit_code == 2 and message in result.stderr


def test_a_cell_cannot_control_the_terminal():
    frame = FRAME.clone()
    frame[7, "price"] = "\x1b[2J\nsurprise"
    frame.write_csv("shop.csv")
    for line in ("scan shop.csv --top 20", "explain shop.csv --row 8"):
        output = run(line).output
        assert "\x1b" not in output and r'"\u001b[2J\nsurprise"' in output


def test_scan_imports_no_heavy_library():
    script = (
        "import sys; from oddrows.cli.main import cli;"
        "cli(['scan', 'shop.csv', '--out', 'rows.csv'], standalone_mode=False);"
        "assert not {'sklearn', 'pandas', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
