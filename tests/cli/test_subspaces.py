import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from oddrows.cli.main import cli


def invoke(*arguments):
    return CliRunner().invoke(cli, ["subspaces", *map(str, arguments)])


@pytest.fixture
def example(tmp_path):
    path = tmp_path / "example.csv"
    names = [f"n{row}" for row in range(12)]
    pl.DataFrame({"name": names, "x": list("aaaaabcddddd"), "y": list("123453312345")}).write_csv(
        path
    )
    return path


def random_file(path, rows, columns):
    cells = np.random.default_rng(0).choice(list("aaaabbc"), (columns, rows))
    pl.DataFrame({f"c{i}": column for i, column in enumerate(cells)}).write_csv(path)
    return path


def test_the_listing_counts_rows_from_one(example):
    result = invoke(example, "--all", "-k", 3, "--threshold", 4, "--id", "name")
    lines = pl.read_csv(result.stdout.encode())
    assert lines.drop("lof").rows() == [("x", 6, "n5"), ("x", 7, "n6")]
    assert lines["lof"].to_list() == pytest.approx([51 / 11] * 2)


def test_per_row(example, tmp_path):
    out = tmp_path / "out.parquet"
    invoke(example, "--sizes", "1,2", "-k", 3, "--ignore", "name", "--per-row", "--out", out)
    assert pl.read_parquet(out).row(5, named=True) == pytest.approx(
        {"row": 6, "lof": 51 / 11, "columns": "x", "subspaces": 1}
    )


def test_no_outliers_is_a_header(example):
    assert invoke(example, "--all", "-k", 3, "--threshold", 99).stdout == "columns,row,lof\n"


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "Give one of"),
        (["--all", "--sizes", "1"], "Give one of"),
        (["--sizes", "3-1"], "a range"),
        (["--sizes", "1-999999999", "-k", "3"], "out of range"),
        (["--all"], "below the number of rows"),
    ],
)
def test_bad_usage(example, arguments, cause):
    result = invoke(example, *arguments)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_the_input_is_never_overwritten(example):
    before = example.read_bytes()
    assert invoke(example, "--all", "-k", 3, "--out", example).exit_code == 2
    assert example.read_bytes() == before


def test_a_huge_listing_is_refused_with_its_size(tmp_path):
    path, out = random_file(tmp_path / "wide.csv", 500, 24), tmp_path / "out.csv"
    result = invoke(path, "--all", "--threshold", 1, "--out", out)
    assert result.exit_code == 2
    assert "billion lines" in result.stderr
    assert "--per-row" in result.stderr
    assert not out.exists()


def started(arguments, folder):
    """The command as a process, once it has stored a unit more than the folder holds now."""
    stored = len(list(folder.glob("*.npz")))
    command = [sys.executable, "-m", "oddrows", "subspaces", *map(str, arguments)]
    process = subprocess.Popen([*command, "--resume", folder], stderr=subprocess.PIPE, text=True)
    while len(list(folder.glob("*.npz"))) == stored and process.poll() is None:
        time.sleep(0.005)
    return process


def test_killed_and_interrupted_runs_resume_to_the_same_output(tmp_path):
    arguments = [random_file(tmp_path / "table.csv", 300, 16), "--all", "--threshold", 1.3]
    whole, resumed, folder = tmp_path / "whole.csv", tmp_path / "resumed.csv", tmp_path / "work"
    assert invoke(*arguments, "--out", whole).exit_code == 0
    for sent, status in [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGKILL, -9)]:
        process = started([*arguments, "--jobs", 1, "--out", resumed], folder)
        process.send_signal(sent)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == status
        assert not resumed.exists()
    assert invoke(*arguments, "--out", resumed, "--resume", folder).exit_code == 0
    assert resumed.read_bytes() == whole.read_bytes()
    assert "other options" in invoke(*arguments, "-k", 5, "--resume", folder).stderr
