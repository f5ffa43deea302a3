"""A check is one file and one line."""

import ast
import re
import sys
from pathlib import Path
from types import ModuleType

import polars as pl
import pytest

import oddrows
from oddrows.checks.registry import CHECKS

ROOT = Path(__file__).parents[2]


@pytest.fixture
def example_check(monkeypatch):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/code.md").read_text(), re.DOTALL)
    module = ModuleType("example_check")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(code, vars(module))
    CHECKS.append(module.Questioned)
    yield
    CHECKS.remove(module.Questioned)


def test_the_manuals_check_reaches_the_terminal_the_page_and_a_model(example_check, tmp_path):
    ports = ["Oslo", "Rotterdam", "Valencia?", "Hamburg"] * 100
    frame = pl.DataFrame(
        {"note": [f"{'via ' * (i % 7)}dock {i}" for i in range(400)], "port": ports}
    )
    frame[7, "note"] = "via via dock 7?"
    result, sentence = oddrows.scan(frame), "It ends in a question mark, unlike 399"
    assert sentence in repr(result)
    result.to_html(tmp_path / "page.html")
    assert sentence in (tmp_path / "page.html").read_text()
    oddrows.save(result.model, tmp_path / "model")
    again = oddrows.load(tmp_path / "model").scan(frame[5:9]).findings
    assert again.filter(check="questioned")["rows"].to_list() == [[2]]


def test_no_check_imports_another():
    shared = {"common", "protocol", "pictures"}
    folder = Path(oddrows.__file__).parent / "checks"
    for path in folder.rglob("*.py"):
        own = path.relative_to(folder).parts[0].removesuffix(".py")
        nodes = ast.walk(ast.parse(path.read_text()))
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        used = {name.split(".")[2] for name in modules if name.startswith("oddrows.checks.")}
        assert own == "registry" or used <= {own, *shared}, path


def test_names_are_distinct():
    assert len({check.name for check in CHECKS}) == len(CHECKS)
