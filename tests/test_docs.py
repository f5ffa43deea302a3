"""The manual's examples run, its links lead somewhere, and its printed output is real."""

import doctest
import os
import re
import shlex
import shutil
import sys
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner

import oddrows
from oddrows.cli.main import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_command(line):
    """In this process where the line is a plain call of oddrows, which saves its start-up."""
    words = shlex.split(line, comments=True)
    if not words or words[0] in ("make", "pip"):  # Setting up is what CI itself does.
        return ""
    if words[0] != "oddrows" or re.search(r"[|<>&;]", line):
        assert os.system(line) == 0, line
        return ""
    result = CliRunner().invoke(cli, words[1:], env={"COLUMNS": "80"}, catch_exceptions=False)
    assert result.exit_code in (0, int("--fail-on-" in line)), f"{line}\n{result.output}"
    return result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                run_command(line)
        elif language == "console":
            command, *shown = code.splitlines()
            printed = run_command(command.removeprefix("$ ")).splitlines()
            assert [line for line in shown if line not in [*printed, "..."]] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("command", cli.list_commands(None))
def test_every_option_is_documented(command):
    page = (ROOT / "docs" / "command-line.md").read_text()
    options = [name for option in cli.get_command(None, command).params for name in option.opts]
    assert [name for name in options if name.startswith("-") and f"`{name}" not in page] == []


@pytest.mark.parametrize("name", oddrows.__all__)
def test_public_names_are_documented_and_their_docstrings_run(name):
    assert f"`{name}" in (ROOT / "docs" / "python.md").read_text()
    public = getattr(oddrows, name)
    names = vars(import_module(public.__module__)).copy()
    for example in doctest.DocTestFinder().find(public, globs=names):
        assert not doctest.DocTestRunner().run(example).failed
