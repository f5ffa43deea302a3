import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import oddrows
from oddrows.api.training import train, training_data
from oddrows.checks.pictures import Counts
from oddrows.checks.protocol import Check, Reason, Suspects
from oddrows.compute.running import Runner
from oddrows.findings.judging import judge
from oddrows.findings.outcome import Outcome
from oddrows.latent.detector import Options
from oddrows.profile.encoding import encode
from oddrows.tables.frames import as_table

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def orders():
    return oddrows.scan(oddrows.read_table(EXAMPLES / "orders.csv"), id_column="order_id")


@pytest.fixture(scope="session")
def next_orders(orders):
    return orders.model.scan(oddrows.read_table(EXAMPLES / "orders_next.csv"))


@pytest.fixture(scope="session")
def noise():
    rng = np.random.default_rng(0)
    return oddrows.scan(pl.DataFrame({name: rng.choice(list("abcd"), 500) for name in "xyz"}))


@pytest.fixture(scope="session")
def towns():
    """Makes a table in which each town has one code, but for one slip per town."""

    def make(count, padding=""):
        town = np.repeat(np.arange(count), 30)
        codes = [f"{padding}code{at}" for at in town]
        codes[::30] = [f"{padding}coxe{at}" for at in range(count)]
        return pl.DataFrame({"town": [f"{padding}town{at}" for at in town], "code": codes})

    return make


@dataclass(frozen=True)
class Slips(Check):
    """One finding for each slip of ``towns``, so that no real check decides what a page lists."""

    name = looks_for = "slips"
    checked = ()

    @classmethod
    def fit(cls, rows):
        return cls()

    def detect(self, rows):
        found = []
        for name, slip, right, evidence in (
            ("code", "coxe", "code", 90),
            ("colour", "elow", "ellow", 30),
        ):
            if name in rows.names:
                cells = np.array(rows.table.text(name), object)
                odd = np.flatnonzero([slip in cell for cell in cells])
                causes = np.unique(cells[odd], return_inverse=True)[1]
                meant = np.array([cell.replace(slip, right) for cell in cells[odd]], object)
                where = ("rare value", tuple(dict.fromkeys([name, rows.names[0]])), name, odd)
                found.append(Suspects(*where, np.full(len(odd), evidence), 0.95, causes, meant))
        return found

    def explain(self, rows, suspects):
        bars = Counts("Rows", ("usual", "slip"), (29, 1), (1,))
        return Reason(("It is a slip.",), 1, picture=lambda: bars)


@pytest.fixture
def scan_slips():
    def scan(frame):
        table = as_table(frame)
        encoded = encode(table, types={0: "category", 1: "category"})
        judged = judge(table, encoded, [Slips], 0.01, Runner(1), fitted=True)
        return Outcome(judged, len(table), np.zeros(len(table)), "", [])

    return scan


@pytest.fixture(scope="session")
def training():
    data = training_data(oddrows.read_table(EXAMPLES / "connections.csv"), "label", ["normal"])
    return train(data, Options(max_components=3))[1]


@pytest.fixture(scope="session")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML from a file. Any console message, dialog or other request fails the test."""
    pages, troubles = [], []

    def visit(html, width=1200, **options):
        path = tmp_path / f"report{len(pages)}.html"
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        pages.append(page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda trouble: troubles.append(trouble))
        page.on("request", lambda request: request.url == path.as_uri() or troubles.append(request))
        page.goto(path.as_uri())
        return page

    yield visit
    for page in pages:
        page.close()
    assert troubles == []
