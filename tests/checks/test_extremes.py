import numpy as np
import polars as pl
import pytest

import oddrows

DRAWS = {
    "normal": lambda random, rows: random.normal(50, 10, rows),
    "log-normal": lambda random, rows: random.lognormal(3, 2, rows),
    "power law": lambda random, rows: random.pareto(1.2, rows),
    "mostly zero": lambda random, rows: random.lognormal(6, 1, rows) * (random.random(rows) < 0.05),
    "two modes": lambda random, rows: random.normal(size=rows) + 99 * (random.random(rows) < 0.1),
    "counts": lambda random, rows: random.poisson(0.3, rows) * 1.0,
    "capped": lambda random, rows: np.minimum(random.normal(100, 20, rows), 100),
}


def flagged(**columns):
    types = dict.fromkeys((name for name in columns if name != "group"), "number")
    return np.flatnonzero(oddrows.scan(pl.DataFrame(columns), types=types).flagged).tolist()


@pytest.mark.parametrize("name", DRAWS)
def test_a_shape_is_not_a_finding_but_a_value_far_outside_it_is(name):
    values = DRAWS[name](np.random.default_rng(1), 3000)
    assert flagged(x=values) == []
    values[7] = values.max() * 1e5
    assert flagged(x=values) == [7]


@pytest.mark.parametrize(("rows", "deviations"), [(30, 200), (100, 40), (1000, 25), (20_000, 11)])
def test_how_far_out_a_normal_value_must_be(rows, deviations):
    values = np.random.default_rng(0).normal(size=rows)
    values[:2] = deviations, -deviations
    assert flagged(x=values) == [0, 1]


def test_one_outlier_does_not_hide_another():
    values = np.random.default_rng(0).uniform(18, 90, 2000)
    values[:12] = [1e9, 455, 460, *[-999] * 9]
    assert flagged(x=values) == list(range(12))


@pytest.mark.parametrize(("factor", "shift"), [(1e-60, 0), (1e60, 0), (3, 1e6), (-1, 0)])
def test_units_do_not_matter(factor, shift):
    values = np.random.default_rng(0).normal(size=500)
    values[3] = 30
    assert flagged(x=values * factor + shift) == [3]


def test_a_negative_stands_out_only_where_zero_is_a_floor():
    random = np.random.default_rng(0)
    amounts = random.exponential(50, 2000)
    amounts[5] = -2
    assert flagged(x=amounts) == [5]
    assert flagged(x=np.append(random.normal(35, 10, 2000), -2)) == []


def test_a_value_well_past_a_limit():
    age = np.random.default_rng(0).integers(0, 80, 10_000)
    group = np.where(age < 18, "child", "adult")
    age[:2], group[:2] = (2, 17), "adult"
    assert flagged(age=age, group=group) == [0]


def test_a_step_in_a_number_is_not_odd_at_the_edge_of_a_band():
    x = np.random.default_rng(0).uniform(0, 100, 3000)
    assert flagged(x=x, y=x // 9.4 * 1000) == []


def test_a_number_off_a_curve():
    random = np.random.default_rng(0)
    x = random.uniform(-3, 3, 4000)
    y = x**2 + random.normal(0, 0.05, 4000)
    x[9], y[9] = 0.0, 6.0
    assert flagged(x=x, y=y) == [9]


@pytest.mark.parametrize("line", [lambda x: 9.5 * x, lambda x: 32 + 1.8 * x, lambda x: 900 - x])
def test_a_number_off_a_line(line):
    random = np.random.default_rng(0)
    x = random.uniform(1, 100, 400)
    y = line(x) + random.normal(0, 0.2, 400)
    x[9], y[9] = 30.0, line(70.0)
    assert flagged(x=x, y=y) == [9]


def test_next_months_dates_are_not_extreme():
    days = np.datetime64("2025-01-01") + np.random.default_rng(0).integers(31, size=3000)
    model = oddrows.scan(pl.DataFrame({"day": days})).model
    later = np.array(["2025-02-28", "2025-12-31", "2052-01-15"], dtype="datetime64[D]")
    assert model.scan(pl.DataFrame({"day": later})).flagged.tolist() == [False, False, True]


def test_a_large_group_is_judged_by_its_own_tail():
    random = np.random.default_rng(0)
    is_pay = np.arange(4000) < 600
    amounts = np.where(is_pay, random.normal(2800, 300, 4000), -random.lognormal(3, 1.3, 4000))
    amounts[0] = -9800
    assert flagged(group=np.where(is_pay, "pay", "card"), amount=amounts) == [0]


def test_a_total_is_checked_in_spite_of_discounts():
    random = np.random.default_rng(0)
    price, quantity = random.lognormal(3, 1, 2000).round(2), random.geometric(0.3, 2000)
    total = (price * quantity * random.choice([1, 0.9, 0.8], 2000)).round(2)
    assert flagged(price=price, quantity=quantity, total=total) == []
    total[0] *= 3
    assert flagged(price=price, quantity=quantity, total=total) == [0]
