"""Two dates, shifted blocks and series."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oddrows
from benchmarks._habits import readings
from oddrows.checks.common.events import lasting, members, spans
from oddrows.checks.common.exceedances import Exceedances
from oddrows.checks.series.readings import Readings
from oddrows.checks.series.spikes import _falls, _heights

START = np.datetime64("2024-01-01")


def found(result, check):
    return [each for each in result._outcome.findings if each.check == check]


def stays(rows=500, names=("admitted", "discharged"), days=None):
    random = np.random.default_rng(0)
    start = START + random.integers(365, size=rows)
    days = random.integers(1, 15, rows) if days is None else days
    return {names[0]: start, names[1]: start + days}


def test_an_end_before_its_start_and_a_long_duration(tmp_path):
    cells = stays()
    cells["admitted"][[7, 9, 11]] = START + 30
    cells["discharged"][[7, 9, 11]] = START + np.array([29, 10, 330])
    result = oddrows.scan(pl.DataFrame(cells))
    early, long = sorted(found(result, "intervals"), key=lambda each: each.kind)
    assert (early.rows.tolist(), early.level, early.blamed) == ([7, 9], "error", "discharged")
    assert "Of the 500 rows with both, 498 have it the same or later" in early.reason
    assert long.rows.tolist() == [11]
    assert "497 last at most 14 days" in long.reason
    oddrows.save(result.model, tmp_path / "model")
    again = oddrows.load(tmp_path / "model").scan(pl.DataFrame(cells)[7:9])
    assert list(again.flagged) == [True, False]


def test_a_date_that_breaks_two_intervals_gets_the_blame():
    cells = stays(names=("ordered", "shipped"))
    cells["delivered"] = cells["shipped"] + np.arange(500) % 4
    cells["ordered"][3], cells["shipped"][3], cells["delivered"][3] = START + np.array([60, 40, 43])
    assert {each.blamed for each in found(oddrows.scan(pl.DataFrame(cells)), "intervals")} == {
        "ordered"
    }


def test_dates_that_may_come_in_either_order_and_long_terms_are_fine():
    late = np.random.default_rng(1).normal(20, 8, 2000).round().astype(int)
    assert (late < 0).sum() > 3
    assert not found(
        oddrows.scan(pl.DataFrame(stays(2000, ("promised", "delivered"), late))), "intervals"
    )
    terms = np.where(np.arange(500) < 4, 365, 30)
    assert not found(oddrows.scan(pl.DataFrame(stays(days=terms))), "intervals")


def test_a_day_is_not_before_a_time_on_that_day():
    cells = stays(names=("created", "closed"), days=np.arange(500) % 9)
    cells["created"] = cells["created"].astype("datetime64[ms]") + np.arange(1, 501) * 100_000
    assert not found(oddrows.scan(pl.DataFrame(cells)), "intervals")


def homes(rows=600):
    random = np.random.default_rng(0)
    towns, kinds = random.choice(["Leeds", "York", "Hull"], rows), ["flat", "house", "plot"]
    cells = [
        towns,
        random.choice(kinds, rows),
        random.integers(1, 7, rows),
        random.normal(90, 15, rows).round(1),
    ]
    return np.column_stack(cells).tolist()


@pytest.mark.parametrize(
    ("move", "way"),
    [
        (lambda row: ["", *row[:-1]], "right"),
        (lambda row: [*row[1:], ""], "left"),
        (lambda row: [row[0], "", *row[1:]], "right"),
    ],
)
def test_a_shifted_block_is_one_finding(read, move, way):
    lines = [move(row) if 100 <= at < 105 else row for at, row in enumerate(homes())]
    result = oddrows.scan(
        read("\n".join(map(",".join, [["town", "kind", "rooms", "area"], *lines])))
    )
    [finding] = result._outcome.findings
    assert finding.rows.tolist() == list(range(100, 105))
    assert finding.title == f"A block of rows stands one column to the {way}"


def test_a_block_of_empty_cells_is_no_shift(read):
    lines = [["", *row[1:]] if at < 60 else row for at, row in enumerate(homes())]
    table = read("\n".join(map(",".join, [["town", "kind", "rooms", "area"], *lines])))
    assert not found(oddrows.scan(table), "shifts")


def cases_found(frame, result):
    assert all(all(frame["case"].gather(each.rows)) for each in found(result, "series"))
    return {case for each in found(result, "series") for case in frame["case"].gather(each.rows)}


def test_spikes_stuck_values_and_holes_in_any_order_and_in_new_rows(tmp_path):
    frame = readings(0, sensors=3, steps=600, cases=2).sample(fraction=1, shuffle=True, seed=0)
    result, cases = oddrows.scan(frame, ignore=["case"]), set(frame["case"]) - {""}
    assert cases_found(frame, result) == cases
    spike = next(each for each in found(result, "series") if each.kind == "spike")
    assert (spike.level, spike.estimated) == ("error", True)
    assert result.fixed().equals(frame)
    result.to_html(tmp_path / "page.html")
    oddrows.save(oddrows.scan(readings(0, 3, 600, 0), ignore=["case"]).model, tmp_path / "model")
    model = oddrows.load(tmp_path / "model")
    assert cases_found(frame, model.scan(frame)) == cases
    assert not found(model.scan(frame[:2]), "series")


def test_series_that_two_columns_name():
    number = pl.col("sensor").str.slice(1).cast(int)
    frame = readings(1, sensors=6, steps=300, cases=1)
    frame = frame.with_columns(site=number // 3, depth=number % 3).drop("sensor")
    assert len(cases_found(frame, oddrows.scan(frame, ignore=["case"]))) == 3


def test_a_crash_weekends_and_holidays_are_fine():
    random = np.random.default_rng(0)
    returns = 0.01 * random.standard_t(4, 1500)
    returns[700] = -0.25
    days = np.busday_offset(START, np.arange(1500))
    frame = pl.DataFrame({"day": days, "close": (100 * np.exp(returns.cumsum())).round(2)})
    assert not found(oddrows.scan(frame.filter(random.random(1500) > 0.03)), "series")


def test_real_faults(data_dir):
    def scanned(name):
        return oddrows.scan(oddrows.read_table(data_dir / "real" / f"{name}.csv.gz"))

    assert {215, 908, 6227} <= set(found(scanned("taxis"), "intervals")[0].rows)
    assert not found(scanned("sp500"), "series")


@given(st.lists(st.tuples(st.integers(-20, 20), st.integers(0, 9)), min_size=3, max_size=40))
def test_running_medians_stay_within_a_stretch(pairs):
    values, marks = np.array(pairs, float).T
    is_first, places = np.append(True, marks[1:] == 0), np.arange(len(values))
    series, usual = Readings("x", places, places * 0, values, is_first), np.ones(len(values))
    naive = [
        np.median(part[at - reach : at + reach + 1])
        for part in np.split(values, np.flatnonzero(is_first)[1:])
        for at in range(len(part))
        for reach in [min(3, at, len(part) - 1 - at)]
    ]
    assert _heights(series, usual, _falls(series, usual), places).expected.tolist() == naive


@given(st.lists(st.booleans()))
def test_runs_hold_each_joined_item_and_the_one_before(joined):
    is_joined = np.array([False, *joined])
    expected = np.flatnonzero(is_joined | np.roll(is_joined, -1))
    assert members(*spans(is_joined))[0].tolist() == expected.tolist()


@pytest.mark.parametrize(
    "draw", [lambda r: r.exponential(size=400), lambda r: r.standard_t(4, 400) ** 2]
)
def test_a_tail_keeps_its_rate_and_a_far_group_does_not_hide(draw):
    random, cut = np.random.default_rng(0), -np.log(0.01)
    tables = [draw(random) for _ in range(200)]
    assert sum(Exceedances.fit(each, 0.01, cut).evidence(each).max() >= cut for each in tables) <= 6
    spoilt = np.append(tables[0], tables[0].max() * random.uniform(5, 10, 10))
    assert (Exceedances.fit(spoilt, 0.01, cut).evidence(spoilt)[-10:] >= cut).all()


def test_durations_in_words():
    spans_in_days = (41 / 86_400, 1 / 24, 0.988, 40, 800)
    expected = ["41 seconds", "1 hour", "23.7 hours", "40 days", "2.2 years"]
    assert list(map(lasting, spans_in_days)) == expected
