"""What every command promises about the files that it reads and writes."""

import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import oddrows
from oddrows.cli.main import cli


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A table whose names are patterns to polars, with a far number and a ragged line."""
    rng = np.random.default_rng(0)
    kinds = rng.choice(["Köln", "Łódź"], 300)
    prices = rng.normal(50, 3, 300).round(2)
    prices[99] = 5000
    lines = [
        f"k{n},{kind},{price},2024-01-{n % 28 + 1:02},{'ab'[n % 5 == 0]}"
        for n, (kind, price) in enumerate(zip(kinds, prices, strict=True))
    ]
    lines[9] = "k9,Köln,49,5,2024-01-10,a"
    lines[19] = "k19,Köln,12O,2024-01-10,a"
    (tmp_path / "in.csv").write_text("\n".join(["^id$,*,^price$,^day$,^y$", *lines]), "utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / "in.csv"


def test_a_ragged_line_is_one_finding_with_its_line(source):
    result = oddrows.scan(oddrows.read_table(source))
    [finding] = [each for each in result.findings.to_dicts() if 9 in each["rows"]]
    assert finding["kind"] == "ragged line"
    assert "line 11: 'a'" in finding["reason"]
    assert {"^price$"} == set(result.cells.filter(pl.col("row").is_in([19, 99]))["column"])


def test_a_command_without_findings_leaves_a_ragged_line_out(source):
    result = run("subspaces", source, "--sizes", 2, "--per-row", "--id", "^id$", "--out", "o.csv")
    assert result.exit_code == 0, result.stderr
    assert "more cells than the header: line 11" in result.stderr
    written = pl.read_csv("o.csv")
    assert written["row"].to_list() == [row for row in range(1, 301) if row != 10]
    assert written["id"].to_list() == [f"k{row - 1}" for row in written["row"]]


@pytest.mark.parametrize("out", ["o.csv", "o.jsonl", "o.parquet", "o.xlsx"])
def test_outputs_are_as_private_as_the_input_and_keep_any_name(source, out):
    source.chmod(0o600)
    outputs = ["--out", f"~/{out}", "--report", "r.html", "--save", "~/m", "--write-accept", "~/a"]
    assert run("scan", "~/in.csv", "--id", "^id$", *outputs).exit_code == 0
    assert run("score", "~/m", source, "--accept", "~/a", "--report", "s.html").exit_code == 0
    assert {path.stat().st_mode & 0o777 for path in source.parent.iterdir()} == {0o600}
    assert oddrows.read_table(out).text("^id$", [299]) == ["k299"]


def test_a_name_that_is_a_pattern_goes_through_every_output(source):
    kept = ["--keep-columns", "--out", "o.parquet", "--cells", "c.xlsx", "--json"]
    assert "^price$" in run("scan", source, *kept).stdout
    assert oddrows.read_table("o.parquet").text("^price$", [99]) == ["5000.0"]
    assert run("fix", source, "--out", "fixed.csv", "--log", "log.csv").exit_code == 0
    assert oddrows.read_table("fixed.csv").columns == oddrows.read_table(source).columns


def test_each_row_of_several_files_is_shown_with_its_file(source):
    (other := source.with_name("more.csv")).write_text(
        "^id$,*,^price$,^day$,^y$\nz,Köln,51,,a", "utf-8"
    )
    assert "in.csv, line 101" in run("scan", other, source, "--out", "o.csv").stdout
    assert oddrows.read_table("o.csv").text("file", [0, 1]) == ["more.csv", "in.csv"]


def test_python_protects_the_file_of_a_table_too(source):
    source.chmod(0o600)
    table = oddrows.read_table(source)
    result = oddrows.scan(table)
    assert "^price$" in repr(result.explain(99))
    for write in (result.write, result.to_html, lambda path: oddrows.save(result.model, path)):
        with pytest.raises(oddrows.InputError, match="also an input"):
            write("~/in.csv")
        write("o.csv")
    oddrows.save(oddrows.SubspaceLOF().fit(table), "m")
    oddrows.save(oddrows.load("m"), "m")
    oddrows.save(oddrows.load("m"), "copy")
    assert {path.stat().st_mode & 0o777 for path in source.parent.iterdir()} == {0o600}


def test_a_failed_output_keeps_the_old_model(source):
    source.write_text(source.read_text("utf-8").replace("k5,", "k" * 40_000 + ","), "utf-8")
    (model := source.with_name("m")).write_text("old")
    assert run("scan", source, "--save", model, "--out", "o.xlsx").exit_code == 2
    assert model.read_text() == "old"
    assert sorted(path.name for path in source.parent.iterdir()) == ["in.csv", "m"]


def test_help_into_a_closed_pipe_is_not_status_1():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([sys.executable, "-m", "oddrows", "--help"], stdout=writing)
    os.close(writing)
    assert done.returncode == 141


_PRINTING = """
import click, oddrows.cli.main as main, oddrows.cli.console as console, sys
@click.command
def command():
    console.show("Łódź")
    assert sys.argv[1] != "score"
main._Commands.get_command = lambda *_: command
main.main()
"""


@pytest.mark.parametrize(
    ("command", "is_closed", "status", "printed"),
    [
        ("scan", False, 0, b"\\u0141\xf3d\\u017a\n"),
        ("scan", True, 0, b""),
        ("score", True, 70, b""),
    ],
)
def test_any_standard_output_will_do_and_a_fault_is_not_status_1(
    command, is_closed, status, printed
):
    done = subprocess.run(
        [sys.executable, "-c", _PRINTING, command],
        env=os.environ | {"PYTHONIOENCODING": "latin-1"},
        capture_output=True,
        preexec_fn=lambda: is_closed and os.close(1),
    )
    assert (done.returncode, done.stdout) == (status, printed)
