import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import oddrows
from oddrows.cli.main import cli
from tests.latent.samples import payments


@pytest.fixture
def train(tmp_path, monkeypatch):
    frame, is_fraud = payments(100)
    frame = frame.with_columns(kind=pl.Series(np.where(is_fraud, "\x1b[31mfraud", "ok")))
    frame[3, "weight"] = np.inf
    monkeypatch.chdir(tmp_path)
    frame.write_csv("payments.csv")
    fixed = ["train", "payments.csv", "--label", "kind", "--normal", "ok", "--save", "model"]
    return lambda *options: CliRunner().invoke(cli, [*fixed, "--max-q", "2", *options])


@pytest.mark.parametrize(("recipe", "title"), [("default", "Choosing q"), ("paper", "protocol")])
def test_prints_both_tables_and_saves_a_model(train, recipe, title):
    result = train("--recipe", recipe, "--ignore", "day")
    assert result.exit_code == 0, result.output
    for words in (title, "q = 2 (chosen)", "held-out rows", "plain SVM", "treated as missing"):
        assert words in " ".join(result.stdout.split())
    assert "\x1b" not in result.output and max(map(len, result.stdout.splitlines())) <= 80
    assert oddrows.load("model").judge(oddrows.read_table("payments.csv"))["flagged"][0]


def test_json_holds_the_figures_and_nothing_else(train):
    found = json.loads(train("--json", "--time", "day").stdout)
    assert (found["command"], found["rows"], found["q"], found["time"]) == ("train", 100, 2, "day")
    flagged = found["held_out"]["flagged"]
    assert flagged["caught"] > 0 == flagged["missed"] and flagged["tpr_range"][1] == 1
    assert found["held_out"]["since"].startswith("2024-") and found["normal"] == {"ok": 90}


def test_score_writes_what_the_trained_model_judges(train, tmp_path):
    assert train("--report", "report.html").exit_code == 0
    assert "<svg" in (tmp_path / "report.html").read_text(encoding="utf-8")
    result = CliRunner().invoke(cli, ["score", "model", "payments.csv", "--out", "out.parquet"])
    assert result.exit_code == 0, result.output
    judged = oddrows.load("model").judge(oddrows.read_table("payments.csv"))
    assert pl.read_parquet("out.parquet").to_dicts() == judged.to_dicts()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--label", "knid"], "did you mean 'kind'"),
        (["--normal", "good"], "no row has kind = 'good'"),
        (["--save", "payments.csv"], "also an input"),
        (["--report", "model"], "twice"),
        (["--false-alarm-rate", "nan"], "false-alarm rate"),
    ],
)
def test_bad_usage_writes_nothing(train, tmp_path, options, words):
    result = train(*options)
    assert result.exit_code == 2 and words in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["payments.csv"]
