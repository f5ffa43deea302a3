"""Rows against their own entity's history."""

import re

import numpy as np
import polars as pl
import pytest

import oddrows
from benchmarks._habits import HABITS, Habits, payments

SMALL = Habits(cards=80, rows_each=40, days=60)
KINDS = {
    "amount": "unusual amount",
    "hour": "unusual hour",
    "burst": "burst",
    "twice": "repeated event",
    "shared": "shared value",
}


def own(result):
    return [each for each in result._outcome.findings if each.check in ("habits", "activity")]


@pytest.fixture(scope="module")
def frame():
    return payments(SMALL, 0, cases=4)


@pytest.fixture(scope="module")
def result(frame):
    return oddrows.scan(frame, ignore=["case"])


def test_each_case_is_one_unusual_finding_of_its_kind(frame, result, tmp_path):
    cases = [(max(frame["case"].gather(each.rows)), each.kind, each.level) for each in own(result)]
    expected = [(case, KINDS[case.split()[0]], "unusual") for case in set(frame["case"]) - {""}]
    assert sorted(cases) == sorted(expected)
    assert all(each.why.picture() is not None for each in own(result))
    result.to_html(tmp_path / "page.html")


def test_counts_are_true(frame, result):
    for finding in own(result):
        rows = frame.filter(card=frame["card"][int(finding.rows[0])])
        if finding.kind == "unusual amount":
            pattern = r"f the (\d+) rows with card = \w+, (\d+) have amount from (\S+) to (\S+)\. "
            total, inside, low, high = map(float, re.search(pattern, finding.reason).groups())
            assert (total, inside) == (len(rows), rows["amount"].is_between(low, high).sum())
        elif finding.kind == "unusual hour":
            pattern = r"of the (\d+) rows.* only (\d+) .* between (\S+) and (\S+)\."
            total, inside, low, high = re.search(pattern, finding.reason).groups()
            clock = rows["at"].dt.strftime("%H:%M")
            between = (
                (clock >= low) & (clock < high) if low < high else (clock >= low) | (clock < high)
            )
            assert (int(total), int(inside)) == (len(rows), between.sum())


def test_the_order_of_rows_and_columns_changes_nothing(frame, result):
    order = np.random.default_rng(0).permutation(len(frame))
    shuffled = oddrows.scan(frame[order].select(reversed(frame.columns)), ignore=["case"])
    assert np.allclose(shuffled.surprise, np.asarray(result.surprise)[order])


def test_a_saved_model_judges_amounts_and_hours_row_by_row(frame, result, tmp_path):
    oddrows.save(result.model, tmp_path / "model")
    model = oddrows.load(tmp_path / "model")
    assert {each.kind for each in own(model.scan(frame))} == set(KINDS.values())
    for case in ("amount 0", "hour 0"):
        [finding] = own(model.scan(frame.filter(case=case)))
        assert finding.kind == KINDS[case.split()[0]]


def test_new_cards_are_told_apart_and_held_to_the_habits_of_all(frame):
    is_new = pl.col("case").str.starts_with("burst")
    frame = frame.drop("device")
    strangers = frame.with_columns(
        card=pl.when(is_new).then(pl.col("card") + "00").otherwise("card")
    )
    found = own(oddrows.scan(frame.filter(case=""), ignore=["case"]).model.scan(strangers))
    assert sum(each.kind == "burst" for each in found) == 4
    assert all(any(strangers["case"].gather(each.rows)) for each in found)


def test_a_model_keeps_no_value_of_a_shared_id(frame, tmp_path):
    is_shared = pl.col("case").str.starts_with("shared")
    address = pl.when(is_shared).then("device").otherwise(pl.int_range(pl.len()).cast(str))
    result = oddrows.scan(
        frame.with_columns(ip="192.0.2." + address).drop("device"), ignore=["case"]
    )
    assert sum(each.kind == "shared value" for each in own(result)) == 4
    assert "192.0.2." not in repr(result.model.checks["activity"])


@pytest.mark.parametrize("name", ["two peaks, regular purchases", "shifts, rent, shared offices"])
def test_habits_that_are_kept_are_quiet(name):
    assert not own(oddrows.scan(payments(HABITS[name]._replace(cards=100), 1, 0), ignore=["case"]))


def test_sessions_are_no_bursts():
    random = np.random.default_rng(0)
    session = np.repeat(np.arange(600), random.geometric(0.25, 600))
    seconds = random.uniform(0, 3e6, 600)[session] + random.exponential(60, len(session))
    at = np.datetime64("2025-01-01", "ms") + seconds.astype("timedelta64[s]")
    assert not own(oddrows.scan(pl.DataFrame({"user": [f"u{x % 60}" for x in session], "at": at})))


def test_only_guessed_roles_are_remarked_on(frame, result):
    assert result.model.checks["habits"].remarks() == (
        "Took card as the entity and at as the time; --entity or --time chooses another.",
    )
    chosen = oddrows.scan(frame, ignore=["case"], entity="card", time="at")
    assert chosen.model.checks["habits"].remarks() == ()
