import errno
import subprocess
import sys
from types import SimpleNamespace

import click
import pytest
from click.testing import CliRunner

from oddrows import InputError
from oddrows.cli import console, main, options, progress_bar


def run(monkeypatch, command, *arguments):
    monkeypatch.setattr(main, "import_module", lambda _: SimpleNamespace(command=command))
    return CliRunner().invoke(main.cli, ["scan", *arguments])


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (InputError("no column 'a\x1b[2J'"), 2, "Error: no column 'a\\x1b[2J'\n"),
        (OSError(errno.ENOSPC, "No space left", "out.csv"), 2, "Error: out.csv: No space left\n"),
        (MemoryError(), 2, "Error: out of memory; try fewer rows, or --ignore some columns\n"),
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
        (BrokenPipeError(), 141, ""),
    ],
)
def test_failures_become_one_line_and_a_status(monkeypatch, error, status, message):
    @click.command
    def failing():
        raise error

    result = run(monkeypatch, failing)
    assert (result.exit_code, result.stdout, result.stderr) == (status, "", message)


def test_shared_options_reach_the_command(monkeypatch):
    @click.command
    @options.table_options
    @options.runner_options
    def command(options, runner):
        click.echo((options.typing, runner.n_jobs))

    result = run(monkeypatch, command, "--ignore", "a", "--type", "b=c=date", "--jobs", "3")
    assert result.stdout == "({'ignore': ('a',), 'types': {'b=c': 'date'}, 'id_column': None}, 3)\n"
    result = run(monkeypatch, command, "--type", "b=colour")
    assert result.exit_code == 2
    assert "is not COL=KIND" in result.stderr


def test_help_imports_nothing_heavy():
    arguments = [sys.executable, "-X", "importtime", "-m", "oddrows", "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "oddrows scan FILE" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "polars", "numba", "rich"}


def test_users_text_stays_text(capsys):
    console.show("[bold]中\x1b]0;title\x07\u202e\nnext")
    assert capsys.readouterr().out == "[bold]中\\x1b]0;title\\x07\\u202e\nnext\n"


def test_the_bar_appears_only_for_work_that_lasts(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    for patience, is_shown in [(60, False), (0, True)]:
        monkeypatch.setattr(progress_bar, "PATIENCE_SECONDS", patience)
        bar = progress_bar.ProgressBar()
        for done in range(4):
            bar("Counting", done, 3)
        assert ("Counting" in capsys.readouterr().err) == is_shown
