"""Both reports in Chromium. The ``visit`` fixture fails a test on any console error or request."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import oddrows
from oddrows.findings.answers.decisions import Answer, read_answers
from oddrows.report.html.scan import render_scan
from oddrows.report.html.training import render_training

MARKUP = ["<script>alert(1)</script>", '"><img src=x>', "中文 名称"]


@pytest.fixture(scope="module")
def orders_page(orders):
    return render_scan(orders._outcome)


@pytest.fixture(scope="module")
def marked_up():
    """Markup in names, values and ids, with a finding for each kind of picture."""
    first, second, number = MARKUP
    values = [MARKUP[row % 3] for row in range(600)]
    cells = {first: values, second: values.copy(), number: np.arange(600) % 50 + 0.5}
    cells[second][0], cells[second][1], cells[number][2] = MARKUP[1], "</td><img src=y>", 1e6
    cells["</title>id"] = [f"<b>{row}" for row in range(600)]
    return oddrows.scan(pl.DataFrame(cells), id_column="</title>id")


def shown(page, key="rank"):
    cards = page.locator("#cards > .finding:visible")
    return cards.evaluate_all("(cards, key) => cards.map(card => +card.dataset[key])", key)


def ranks(result, keep):
    findings = result.findings.iter_rows(named=True)
    return [rank for rank, finding in enumerate(findings, 1) if keep(finding)]


def test_the_verdict_and_first_finding_are_on_the_first_screen(visit, orders, orders_page):
    page = visit(orders_page)
    assert page.inner_text("h1") == f"{orders.flagged.sum()} of 1,000 rows are odd"
    assert "for spelling" in page.inner_text(".facts")
    assert page.locator("#finding-1 .odd-rows mark").first.bounding_box()["y"] < 800
    assert shown(page) == ranks(orders, lambda _: True)


def test_it_reads_without_javascript(visit, orders, orders_page):
    page = visit(orders_page, java_script_enabled=False)
    assert page.locator("#cards figure:visible").count() == len(orders.findings)
    assert not page.is_visible(".controls")
    page.click("#finding-1 summary")
    assert not page.is_visible("#finding-1 table.rows")


def test_filters(visit, orders, orders_page):
    page = visit(orders_page)
    page.select_option("#column", label="country")
    with_country = ranks(orders, lambda finding: "country" in finding["columns"])
    assert shown(page) == with_country != []
    assert page.inner_text("[role=status]").startswith(f"Matching: {len(with_country)} of")
    page.select_option("#kind", "rare value")
    assert page.locator("#cards .terms:visible").all_inner_texts() == ["country = Germnay"]
    page.click("#clear")
    assert len(shown(page)) == len(orders.findings)
    page.select_option("#column", label="country + currency")
    assert shown(page) == ranks(orders, lambda each: each["columns"] == ["country", "currency"])


def test_search_looks_at_odd_rows_but_not_typical_ones(visit, orders, orders_page):
    page = visit(orders_page)
    [row] = orders.findings["rows"][0]
    page.fill("#search", f"a-{10001 + row}")
    assert shown(page) == ranks(orders, lambda finding: row in finding["rows"])
    page.fill("#search", page.inner_text("#finding-1 .typical-rows td:nth-of-type(3)"))
    assert shown(page) == []


def test_everything_works_by_keyboard(visit, orders, orders_page):
    page = visit(orders_page)

    def tab_to(selector):
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to(".tallies a")
    column = page.inner_text(":focus span")
    page.keyboard.press("Enter")
    assert shown(page) == ranks(orders, lambda finding: column in finding["columns"])
    tab_to("#clear")
    page.keyboard.press("Enter")
    page.keyboard.type("germnay")
    assert shown(page) == ranks(orders, lambda finding: "Germnay" in finding["values"])
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.press("Delete")
    tab_to("#order")
    page.keyboard.type("In")
    assert shown(page, "row") == sorted(rows[0] + 1 for rows in orders.findings["rows"])
    tab_to(".finding > summary")
    page.keyboard.press("Enter")
    assert page.locator("#cards > .finding").first.get_attribute("open") is None
    tab_to(".sortable button")
    page.keyboard.press("Enter")
    rows = list(map(int, page.locator(".sortable td:first-child").all_inner_texts()))
    assert rows == sorted(rows)
    assert np.sort(orders.scores[np.array(rows) - 1]) == pytest.approx(np.sort(orders.scores)[-15:])


def test_sorting_by_rows_and_showing_a_long_list(visit, towns, scan_slips):
    table = towns(40)
    result = scan_slips(pl.concat([table, table[-30]]))
    page = visit(render_scan(result))
    assert shown(page) == list(range(1, 26))
    page.select_option("#order", "rows")
    assert shown(page, "rows")[:2] == [2, 1]
    page.click("#show-all")
    assert len(shown(page)) == len(result.findings) == 40


def test_search_finds_any_row_by_its_whole_number(visit, towns, scan_slips):
    rows = np.ones(2_000, int)
    rows[[11, 1_500]], rows[[119, *range(200, 300)]], rows[10] = 0, 30, 60
    page = visit(render_scan(scan_slips(towns(3)[rows])))
    for text, size in [("12", 2), ("row 12", 2), ("120", 101), ("row 299", 101), ("1501", 2)]:
        page.fill("#search", text)
        assert shown(page, "rows") == [size], text


def test_a_filter_that_the_browser_refills_is_applied(visit, orders, orders_page):
    page = visit(orders_page)
    page.select_option("#column", label="country")
    chosen = shown(page)
    page.goto("about:blank")
    page.go_back()
    page.wait_for_function("document.querySelector('[role=status]').textContent")
    assert shown(page) == chosen and len(chosen) < len(orders.findings)


def test_choices_last_over_a_reload_and_are_saved_as_decisions(visit, towns, scan_slips, tmp_path):
    frame = towns(4, "=")
    page = visit(render_scan(scan_slips(frame)))
    page.click("#finding-1 .decide >> text=fix")
    page.click("#finding-2 .decide >> text=fine")
    page.click("#finding-3 .decide >> text=other value")
    page.keyboard.type('a "b", c')
    page.reload()
    assert page.locator("[aria-pressed=true]").all_inner_texts() == ["fix", "fine", "other value"]
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "decisions.csv")
    rights = ["=code0", "=coxe1", 'a "b", c']
    wanted = [Answer(30 * at, "code", f"=coxe{at}", right) for at, right in enumerate(rights)]
    assert list(read_answers(tmp_path / "decisions.csv")) == wanted
    assert ',"=' not in (tmp_path / "decisions.csv").read_text()


def test_paper_says_which_columns_it_has_no_room_for(visit, orders_page):
    page = visit(orders_page)
    assert not page.is_visible("#finding-1 .on-paper")
    on_screen = page.locator("#finding-1 .rows thead th:visible").count()
    page.emulate_media(media="print")
    dropped = on_screen - page.locator("#finding-1 .rows thead th:visible").count()
    assert page.inner_text("#finding-1 .on-paper").startswith(f"{dropped} more columns")


def test_a_link_to_a_finding_undoes_the_filter_that_hides_it(visit, orders_page):
    page = visit(orders_page)
    page.fill("#search", "no such text")
    link = page.locator("#unusual a").first
    link.click()
    assert page.is_visible(f"{link.get_attribute('href')} figure")


def test_markup_in_a_table_stays_text(visit, marked_up):
    assert set(marked_up.cells["row"]) | set(marked_up.findings["rows"].explode()) >= {0, 1, 2}
    page = visit(render_scan(marked_up._outcome))
    for text in MARKUP:
        assert text in page.locator("#cards thead th").all_inner_texts()
        assert text in page.locator("#cards tbody td").all_inner_texts()
        assert any(text in each for each in page.locator("#cards figure").all_inner_texts())
        assert text in page.locator("#column option").all_text_contents()
    assert "<b>0" in page.locator("#cards td").all_inner_texts()
    assert (page.locator("img").count(), page.locator("script:not([type])").count()) == (0, 1)
    page.fill("#search", "src=y>")
    assert len(shown(page)) == 1

    # A notebook has no security policy to fall back on.
    notebook = visit(f"<meta charset=utf-8>{marked_up._repr_html_()}")
    assert all(text in notebook.inner_text("body") for text in MARKUP)
    assert notebook.locator("img, script").count() == 0


def test_the_training_report(visit, training):
    hostile = replace(training, source=MARKUP[1], label=MARKUP[0], normal_values={MARKUP[2]: 5})
    page, either = visit(render_training(hostile)), training.held_out.either
    assert all(text in page.inner_text("body") for text in MARKUP)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    counts = [either.caught, either.missed, either.false_alarms, either.passed]
    assert list(map(float, page.locator(".confusion b").all_inner_texts())) == counts
    assert page.locator("#search tbody tr").count() == len(training.history.steps) + 1
    for style in ("boundary", "dots", "crosses", "curve", "baseline"):
        assert page.locator(f"#map .frame path.{style}").bounding_box()["width"] > 20


def test_no_page_scrolls_sideways_on_a_phone(visit, orders, noise, marked_up, training, towns):
    long = towns(3, "W" * 300).rename({"town": "W" * 300})
    results = (orders, noise, marked_up, oddrows.scan(long, types={0: "category", 1: "category"}))
    for html in (render_training(training), *(render_scan(each._outcome) for each in results)):
        page = visit(html, width=320)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_print_has_every_finding_and_cuts_off_no_table(visit, orders_page, towns, scan_slips):
    for html in (orders_page, render_scan(scan_slips(towns(26, "a long name " * 6)))):
        page = visit(html, width=690, color_scheme="dark")
        page.emulate_media(media="print")
        assert len(shown(page)) == page.locator("#cards > .finding").count()
        assert not page.is_visible(".controls")
        too_wide = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
        assert page.locator(".scroller").evaluate_all(too_wide) == 0
        assert page.evaluate("getComputedStyle(document.body).color") == "rgb(27, 36, 48)"


def test_the_compact_form_leaves_a_notebook_alone_and_takes_its_colours(visit, orders):
    around = """<meta charset=utf-8><body style="background: #111; color: rgb(238, 238, 238)">
        <main><p class="quiet"><mark>a</mark><u>b</u><code>c</code></p>
        <figure class="plot"></figure><table class="rows heat"><tr><td class="key">d</table>
        <svg><path class="bars"/></svg></main>"""
    styles = """all => all.map(each => getComputedStyle(each))
        .map(style => Array.from(style, name => style.getPropertyValue(name)).join())"""
    plain, page = visit(around), visit(around + orders._repr_html_())
    assert page.locator("main *").evaluate_all(styles) == plain.locator("main *").evaluate_all(
        styles
    )
    for part in (".headline", ".odd-rows mark", ".typical-rows td", ".counts mark"):
        colour = page.locator(part).first.evaluate("each => getComputedStyle(each).color")
        assert colour == "rgb(238, 238, 238)"
