import numpy as np
import polars as pl
import pytest

import oddrows
from oddrows.findings.spelling import Speller

LABELS = ["New York", "Male", "never married", "ever so rare", "Austria", "Size 10", "b", "Iran"]


@pytest.mark.parametrize(
    ("label", "meant"),
    [
        ("new  york", "New York"),
        ("MALE", "Male"),
        ("nevr marreid", "never married"),
        ("Austrria", "Austria"),
        ("Australia", None),
        ("ever married", None),
        ("Size 11", None),
        ("B", None),
        ("Iraq", None),
    ],
)
def test_what_counts_as_a_slip(label, meant):
    found = Speller(LABELS, [100] * len(LABELS)).meant(label, 1)
    assert (None if found is None else LABELS[found]) == meant


def test_a_spelling_that_many_rows_have_is_a_value_of_its_own():
    assert Speller(["Ireland"], [1000]).meant("Iceland", 12) is None


def test_one_more_of_a_series_is_not_a_slip():
    assert Speller(["level_a", "level_b"], [500, 400]).meant("level_c", 1) is None


def flagged(values):
    return np.flatnonzero(oddrows.scan(pl.DataFrame({"x": values})).flagged).tolist()


def test_a_stray_value_among_common_ones():
    assert flagged(["X", *["M", "F"] * 500]) == [0]


def test_a_rare_yes_and_a_long_tail_are_not_strays():
    assert flagged(["yes", *["no"] * 5000]) == []
    assert flagged([f"v{rank}" for rank in range(1, 60) for _ in range(3000 // rank**2 + 1)]) == []


def test_a_lone_gap_counts_only_in_a_long_column():
    assert flagged([None, *["a", "b"] * 100]) == []
    assert flagged([None, *["a", "b"] * 10_000]) == [0]


def test_a_repeated_row_is_worth_a_look_but_never_flagged():
    values = np.random.default_rng(0).normal(size=(300, 3))
    values[200] = values[10]
    result = oddrows.scan(values, false_alarm=0.3)
    assert not result.flagged[[10, 200]].any()
    assert result.near_misses.filter(kind="repeated row")["rows"].to_list() == [[10, 200]]


def test_repeats_that_chance_explains_are_not_mentioned():
    cells = np.random.default_rng(0).choice(list("abcdefghij"), (400, 5))
    cells[200] = cells[10]
    assert oddrows.scan(cells).near_misses.filter(kind="repeated row").is_empty()
