import html
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oddrows
from oddrows.report.html import scan as scan_report
from oddrows.report.html.contents import Room, contents_of
from oddrows.report.html.pages import render
from oddrows.report.html.scan import render_scan
from oddrows.report.wording import compared, short_names

ROOM = Room(findings=100, with_evidence=100, near_misses=5, unusual_rows=5)


def text_of(page):
    return html.unescape(re.sub(r"<(style|script)>.*?</\1>|<[^>]*>", "", page, flags=re.DOTALL))


def texts(line):
    return ["".join(piece.text for piece in cell.pieces) for cell in line.cells]


def test_each_finding_has_its_rows_with_the_odd_cells_marked_and_typical_rows(orders):
    outcome = orders._outcome
    for card, finding in zip(contents_of(outcome, ROOM, 1).cards, outcome.findings, strict=True):
        excerpt, odd = card.evidence.excerpt, card.evidence.odd_lines
        names = [heading.name for heading in excerpt.headings]
        assert [line.number - 1 for line in excerpt.lines[:odd]] == finding.rows[:5].tolist()
        assert len(excerpt.lines) > odd
        assert card.evidence.picture is not None
        for at, line in enumerate(excerpt.lines):
            row = outcome.table.cells.row(line.number - 1, named=True)
            assert (texts(line), line.id) == ([row[name] for name in names], row["order_id"])
            assert line.file_line == line.number + 1
            marked = {name for name, cell in zip(names, line.cells, strict=True) if cell.is_odd}
            assert marked == {name for name in finding.marked if at < odd}


def test_tallies_count_every_finding_however_few_are_listed(orders):
    summary = contents_of(orders._outcome, ROOM._replace(findings=2, with_evidence=1), 1)
    columns = [set(each) for each in orders.findings["columns"]]
    for tally in summary.by_pair:
        assert tally.total == sum(set(tally.names) <= each for each in columns)
    cells = dict(orders.cells["column"].value_counts().iter_rows())
    assert {tally.names[0]: tally.total for tally in summary.by_column} == cells
    pairs = sum(len(each) * (len(each) - 1) // 2 for each in columns)
    assert sum(tally.total for tally in summary.by_pair) == pairs
    assert (len(summary.cards), summary.findings) == (2, len(columns))


def test_a_column_is_listed_even_if_stronger_findings_would_fill_the_report(towns, scan_slips):
    colours = [*np.random.default_rng(0).choice(["green", "yellow"], 1_799), "yelow"]
    outcome = scan_slips(towns(60).with_columns(colour=pl.Series(colours)))
    rank = [finding.blamed for finding in outcome.findings].index("colour") + 1
    summary = contents_of(outcome, ROOM._replace(findings=20, with_evidence=20), 1)
    assert rank > 20
    assert len(summary.cards) == 20
    assert rank in [card.rank for card in summary.cards]


def test_it_holds_only_the_rows_it_shows_and_no_cell_of_a_column_left_out(orders):
    rows = range(1000)
    cells = orders._outcome.table.cells.with_columns(
        diagnosis=pl.Series([f"SECRET{row % 3}" for row in rows]),
        email=pl.Series([f"SECRET{row}@example.org" for row in rows]),
    )
    table = replace(orders._outcome.table, cells=cells, source="/home/SECRET/orders.csv")
    result = oddrows.scan(table, ignore=["diagnosis"], id_column="order_id")
    assert result.left_out["diagnosis"] == "ignored"
    for outcome in (result._outcome, result.model.scan(table)._outcome):
        for compact in (False, True):
            page = render_scan(outcome, compact)
            assert "SECRET" not in page
            assert "diagnosis (ignored)" in text_of(page)
            ids = re.findall(r"A-1\d{4}", page)
            assert set(ids) == set(re.findall(r"<td>(A-1\d{4})</td>", page))
            assert 0 < len(set(ids)) < 100


def test_long_names_that_differ_only_late_are_told_apart():
    names = [f"How satisfied are you, all things considered, with {it}?" for it in ("work", "pay")]
    names += ["x" * 90 + "a" + "y" * 90 + end for end in "12"]
    short = short_names(names)
    assert len(set(short.values())) == 4 and max(map(len, short.values())) <= 40
    assert "work" in short[names[0]] and "pay" in short[names[1]]


def test_the_page_and_the_terminal_name_the_same_columns_first(orders):
    contents = contents_of(orders._outcome, ROOM, 1)
    first = contents.by_column[0]
    assert f"Likely wrong cells: {first.names[0]} ({first.solid})" in " ".join(repr(orders).split())


def test_a_shortened_list_of_near_misses_says_so(orders):
    outcome = oddrows.scan(orders._outcome.table, false_alarm=1e-300)._outcome
    contents = contents_of(outcome, ROOM._replace(near_misses=1), 1)
    assert contents.more_near_misses == len(outcome.near_misses) - 1 > 0
    assert "more are not shown" in render("scan.html", scan=contents)


def test_endless_decimals_are_rounded():
    page = render_scan(oddrows.scan(pl.DataFrame({"x": [1 / 3, 0.125, 2.5, 7.0, 0.1]}))._outcome)
    assert ">0.333333</td>" in page
    assert ">0.125</td>" in page


def test_no_findings(noise):
    for compact in (False, True):
        text = text_of(render_scan(noise._outcome, compact))
        assert "Nothing odd found in 500 rows" in text
        assert "Findings by column" not in text


def test_accepted_findings_are_counted_but_not_listed(orders, tmp_path):
    orders.write_accept(tmp_path / "fine.txt")
    result = oddrows.scan(orders._outcome.table, id_column=0, accept=tmp_path / "fine.txt")
    page = render_scan(result._outcome)
    assert "Nothing odd found" in page
    assert f"Accepted, so not counted: {len(orders.findings)} findings." in page
    assert 'id="cards"' not in page


def test_new_rows_are_told_apart_from_fitted_ones(next_orders):
    summary = contents_of(next_orders._outcome, ROOM, 1)
    assert summary.summary.verdict == f"{next_orders.flagged.sum()} of 120 new rows are odd"
    for card in summary.cards:
        assert re.search("(?i)(new|fitted) rows", card.evidence.picture.caption)
    assert "An earlier table of 1,000 rows" in render_scan(next_orders._outcome)


def test_a_single_new_row_has_a_report(orders):
    cells = orders._outcome.table.cells
    for row in np.flatnonzero(orders.flagged).tolist():
        result = orders.model.scan(cells[row])
        assert ("1 of 1 new row is odd" in render_scan(result._outcome)) == result.flagged[0]


def test_rows_count_from_one_in_a_page_and_from_zero_in_a_notebook(orders, tmp_path):
    [row] = orders.findings["rows"][0]
    orders.to_html(tmp_path / "report.html")
    assert f"<span>row {row + 1}</span>" in (tmp_path / "report.html").read_text("utf-8")
    assert f"<span>row {row}</span>" in orders._repr_html_()


def test_control_characters_are_spelled_out(towns, scan_slips):
    page = render_scan(scan_slips(towns(5, "a\x1b\u202e\nb")))
    assert not {"\x1b", "\u202e"} & set(page)
    assert r"a\x1b\u202e\nbcoxe0" in text_of(page)


@pytest.mark.parametrize(
    ("text", "usual", "differing"),
    [
        ("birmxngham", "birmingham", ["x"]),
        ("Paris", "London", []),
        ("a" * 500 + "bxd", "a" * 500 + "bcd", ["x"]),
    ],
)
def test_a_slip_is_singled_out_even_far_into_a_long_value(text, usual, differing):
    assert [piece.text for piece in compared(text, usual) if piece.differs] == differing


def test_thousands_of_findings_with_long_cells_stay_under_five_megabytes(towns, scan_slips):
    outcome = scan_slips(towns(2_000, '"😀' * 100))
    page = render_scan(outcome)
    assert len(outcome.findings) == 2_000
    assert 1_000_000 < len(page.encode()) < 5_000_000
    assert re.search(r"\d+ of 2,000 findings are listed", page)


def test_three_hundred_columns_and_huge_cells_give_a_small_page(towns, scan_slips):
    rng = np.random.default_rng(0)
    more = {f"c{at}": rng.choice(["yes", "no"], 120) for at in range(298)}
    table = towns(4, "x" * 50_000).with_columns(**more)
    page = render_scan(scan_slips(table))
    assert "+ 276 columns" in page
    assert len(page.encode()) < 200_000


def test_many_suspect_cells_give_a_page_of_bounded_size(towns, scan_slips):
    page = render_scan(scan_slips(towns(3)[[0, 1] * 100_000]))
    assert "100,000 of 200,000 rows are odd" in page
    assert len(page.encode()) < 2_000_000


def test_a_page_that_is_too_large_lists_less_and_says_so(orders, monkeypatch):
    monkeypatch.setattr(scan_report, "MOST_BYTES", 60_000)
    page = render_scan(orders._outcome)
    assert len(page.encode()) <= 60_000
    assert f"of {len(orders.findings)} findings are listed" in page


NUMBERS = st.sampled_from([0.0, 1.0, -7.5, 1e-300, 1e9, 2.0**60, 1.7e308, -1.7e308, None])


@settings(max_examples=40)
@given(
    st.sampled_from([3, 40, 300]), st.sampled_from([1e-9, 1, 1e12]), st.lists(NUMBERS, max_size=3)
)
def test_any_numbers_can_be_drawn(rows, unit, strays):
    rng = np.random.default_rng(rows)
    count, price = rng.integers(1, 30, rows), rng.lognormal(size=rows) * unit
    total, flat = (count * price).tolist(), [5.0] * rows
    total[: len(strays)] = flat[: len(strays)] = strays
    table = pl.DataFrame({"count": count, "price": price, "total": total, "flat": flat})
    page = render_scan(oddrows.scan(table)._outcome)
    places = re.findall(r' c?[xy][12]?="([^"]*)%"', page)
    assert places
    assert all(0 <= float(place) <= 100 for place in places)


def test_the_report_imports_no_slow_library():
    slow = "{'sklearn', 'pandas', 'scipy.stats', 'contourpy'}"
    code = (
        f"import sys, oddrows.report.html.scan; sys.exit(sorted({slow} & {{*sys.modules}}) or None)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
