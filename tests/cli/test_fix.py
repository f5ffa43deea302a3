"""``oddrows fix``, ``--json`` and the other ways out of a scan."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from click.testing import CliRunner

import oddrows
from oddrows.cli.main import cli


def run(line, keys=None):
    return CliRunner().invoke(cli, line.split(), keys, catch_exceptions=False)


@pytest.fixture(autouse=True)
def clean(tmp_path, monkeypatch):
    """Writes a file as a spreadsheet saves it, with two slips; returns it without them."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    towns = random.choice(["Malmö", "Uppsala", "Göteborg"], 400)
    towns[[4, 9]] = "Uppsala"
    weights = [f"{each:.2f}".replace(".", ",") for each in random.normal(50, 5, 400)]
    lines = ["Export of May;", "town;kg", *map('"{}";{}'.format, towns, weights), ""]
    good = "\r\n".join(lines).encode("utf-16")
    lines[6], lines[11] = lines[6].replace("Uppsala", "Upsala"), lines[11].upper()
    Path("in.csv").write_bytes("\r\n".join(lines).encode("utf-16"))
    return good


def test_only_the_wrong_cells_change(clean):
    result = run("fix in.csv --out out.csv --log log.csv")
    assert Path("out.csv").read_bytes() == clean
    assert result.stdout.startswith("Changed 2 cells in 2 rows.")
    log = pl.read_csv("log.csv")
    assert log.columns == ["row", "column", "old", "new", "probability", "reason"]
    assert log["row", "old", "new"].rows() == [(5, "Upsala", "Uppsala"), (10, "UPPSALA", "Uppsala")]
    assert run("fix out.csv --out again.csv").stdout.startswith("Changed nothing.")


def test_it_never_writes_over_an_input():
    before = Path("in.csv").read_bytes()
    for line in (
        "--out in.csv",
        "--out o.csv --log in.csv",
        "--out o.csv --ask --decisions in.csv",
    ):
        assert run(f"fix in.csv {line}").exit_code == 2
    assert Path("in.csv").read_bytes() == before and not Path("o.csv").exists()


def test_decisions_overrule_and_remove():
    Path("d.csv").write_text("row,column,value,right\n5,town,Upsala,Upsala\n1,,,(remove)\n")
    printed = json.loads(run("fix in.csv --out out.csv --decisions d.csv --json").stdout)
    assert (printed["changed_cells"], printed["removed_rows"]) == (1, 1)
    towns = oddrows.read_table("out.csv").text("town")
    assert (len(towns), towns[3], towns[8]) == (399, "Upsala", "Uppsala")


def test_asking_saves_each_answer_undoes_and_resumes():
    def saved():
        return pl.read_csv("d.csv", infer_schema=False)

    line = "fix in.csv --out out.csv --ask --decisions d.csv"
    run(line, "eu")
    assert saved().is_empty()
    run(line, "oLund\nq")
    [(row, name, _, right)] = saved().rows()
    assert right == "Lund" == oddrows.read_table("out.csv").text(name, [int(row) - 1])[0]
    run(line, "sf")
    assert len(saved()) == 2 and saved()["value"][1] == saved()["right"][1]


def test_an_interruption_loses_no_answer(monkeypatch):
    keys = iter("f")

    def key(allowed):
        if pressed := next(keys, None):
            return pressed
        raise KeyboardInterrupt

    monkeypatch.setattr("oddrows.cli.asking._key", key)
    assert run("fix in.csv --out out.csv --ask").exit_code == 130
    assert len(pl.read_csv("out.csv.decisions.csv")) == 1 and not Path("out.csv").exists()


def test_a_workbook_keeps_its_other_sheets_and_formulas():
    book, table = openpyxl.Workbook(), oddrows.read_table("in.csv")
    book.active.append(["town", "n"])
    for row, town in enumerate(table.text("town")):
        book.active.append([town, row % 7])
    book.create_sheet("notes")["A1"] = "=1+1"
    book.save("in.xlsx")
    run("fix in.xlsx --out out.xlsx")
    fixed = openpyxl.load_workbook("out.xlsx")
    assert (fixed.active["A6"].value, fixed["notes"]["A1"].value) == ("Uppsala", "=1+1")


def test_json_is_one_object_and_errors_fail_the_gate(clean):
    result = run("scan in.csv --json --fail-on-errors --save m --cells cells.csv")
    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["failed"], printed["version"]) == (1, True, 1)
    assert printed["wrong_cells"] == {"town": 2}
    assert sorted(row for each in printed["findings"] for row in each["rows"]) == [5, 10]
    assert sorted(pl.read_csv("cells.csv")["row"]) == [5, 10]
    Path("good.csv").write_bytes(clean)
    passed = run("score m good.csv --json --fail-on-errors")
    assert (passed.exit_code, json.loads(passed.stdout)["command"]) == (0, "score")


@pytest.mark.parametrize("name", ["o.csv", "o.jsonl", "o.parquet"])
def test_the_users_columns_follow_ours(name):
    run(f"scan in.csv --out {name} --keep-columns")
    written = oddrows.read_table(name)
    assert written.columns[5:] == ["surprise", "town", "kg"]
    assert written.text("kg") == oddrows.read_table("in.csv").text("kg")


def test_a_pandas_index_is_kept_and_shown():
    frame = oddrows.read_table("in.csv").cells.to_pandas()
    frame.index = [f"r{row}" for row in range(len(frame))]
    result = oddrows.scan(frame)
    assert "(index r4)" in repr(result)
    result.write("o.csv")
    assert pl.read_csv("o.csv")["index"].to_list() == frame.index.tolist()
    fixed = result.fixed()
    assert fixed.index.equals(frame.index) and fixed.loc["r4", "town"] == "Uppsala"
