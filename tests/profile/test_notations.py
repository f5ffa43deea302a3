"""Numbers, durations and dates as people write them, and the cells that are written otherwise."""

import datetime
import math

import numpy as np
import polars as pl
import pytest

from oddrows.profile.display import format_value, write_like
from oddrows.profile.encoding import encode, encode_like
from oddrows.profile.rereading import reread
from oddrows.profile.schema import Column, Schema
from oddrows.tables.frames import as_table
from oddrows.tables.table import Table

PLAIN = [f"{1 + n / 7:.2f}" for n in range(100)]


def typed(cells):
    encoded = encode(as_table({"x": cells}))
    assert encode(as_table({"x": cells[::-1]})).schema == encoded.schema
    again = encode_like(as_table({"x": cells}), encoded.schema)
    np.testing.assert_array_equal(again.values[0], encoded.values[0])
    return encoded


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("$1.1M|$870K|$56.7B|$950|-$2.5m", [1.1e6, 870e3, 56.7e9, 950, -2.5e6]),
        ("1.4k|870|12k|2.5M", [1400, 870, 12e3, 2.5e6]),
        ("1,4M €|870K €|2,25M €", [1.4e6, 870e3, 2.25e6]),
        ("1.4m|87m|2.25m", [1.4, 87, 2.25]),
        ("12.0 oz.|16.0 oz.|19.2 oz|24 ounce|8.4 OZ.", [12, 16, 19.2, 24, 8.4]),
        ("1.5 GB|2 GB|3 GB|500 MB", [1.5, 2, 3, 0.5]),
        ("0:30:37|23:10:00|900:00:00|0:00:01.5", [1837, 83_400, 3_240_000, 1.5]),
        ("7:10 a.m.|12:00 p.m.|12:30 a.m.|11:59 PM", [25_800, 43_200, 1800, 86_340]),
        ("07:10|18:45|00:05", [25_800, 67_500, 300]),
        ("59:30|1:02:10|45:10", [3570, 3730, 2710]),
        ("1 days 02:00:00|0 days 00:00:30|2 days, 0:00:00", [93_600, 30, 172_800]),
        ("1h 30m|2h 5m|45m|PT1H30M", [5400, 7500, 2700, 5400]),
        ("257.718|408.404|1.020.400" + "|65.905" * 30, [257_718, 408_404, 1_020_400]),
    ],
)
def test_quantities_in_any_notation(cells, values):
    encoded = typed(cells.split("|"))
    assert encoded.values[0].tolist()[: len(values)] == values
    assert not encoded.unreadable


@pytest.mark.parametrize(
    "cells",
    [
        "$1.1M|$870K|$56.7B|$950",
        "0:30:37|23:10:00|900:00:00",
        "7:10 a.m.|12:00 p.m.|12:30 a.m.",
        "07:10|18:45|00:05",
        "59:30|1:02:10|45:10",
    ],
)
def test_they_are_written_back_alike(cells):
    cells = cells.split("|")
    encoded = typed(cells)
    column = encoded.schema.columns[0]
    assert [write_like(column, value, pl.Series(cells)) for value in encoded.values[0]] == cells


@pytest.mark.parametrize(
    "usual", [["<0.5"] * 12, ["<0.1", "< 0.2", "<=0.3"], ["inf", "-inf"] * 7, ["empty"] * 15]
)
def test_a_usual_way_to_give_no_value_is_noted_once(usual):
    encoded = typed([*PLAIN, *usual, "12O"])
    assert np.isnan(encoded.values[0]).sum() == len(usual) + 1
    assert encoded.unreadable[0].tolist() == [100 + len(usual)]
    (note,) = encoded.notes
    assert note.startswith("Usual in x")


def test_many_infinities_among_floats():
    encoded = typed([*map(float, PLAIN), *[math.inf] * 9])
    assert not encoded.unreadable
    assert np.isnan(encoded.values[0]).sum() == 9


@pytest.mark.parametrize("failure", ["#DIV/0!", "ERROR", "***"])
def test_failures_are_never_usual(failure):
    assert len(typed([*PLAIN, *[failure] * 30]).unreadable[0]) == 30


@pytest.mark.parametrize(
    "cells",
    [
        ["5E1", "2E2", "4E1", "6E2", "5A1"] * 20,
        [*map(str, range(1, 90)), "01A", "01B", "02A", "02B"] * 5,
        [*map(str, range(9)), "9+"] * 20,
    ],
)
def test_codes_are_no_numbers(cells):
    assert typed(cells).schema.columns[0].kind == "category"


@pytest.mark.parametrize(
    ("clean", "kind"),
    [
        ([str(100 + 7 * n % 90 * 3) for n in range(300)], "number"),
        ([f"{n % 90}%" for n in range(300)], "number"),
        ([f"{1 + n % 12}:{n % 60:02} a.m." for n in range(300)], "number"),
        ([f"{1 + n % 12}/{1 + n % 28}/2020" for n in range(300)], "date"),
    ],
)
def test_a_third_of_typos_leaves_the_type(clean, kind):
    cells = [f"{text[0]}x{text[1:]}" if n % 3 == 0 else text for n, text in enumerate(clean)]
    encoded = typed(cells)
    assert encoded.schema.columns[0].kind == kind
    assert encoded.unreadable[0].tolist() == list(range(0, 300, 3))


@pytest.mark.parametrize("errors", [["4000"], ["5x"], ["", "x5"]])
def test_a_constant_with_errors_stays(errors):
    assert not typed(["5"] * 19 + errors).schema.left_out


@pytest.mark.parametrize(
    ("suffix", "text", "cause", "value", "bare"),
    [
        (" kg", "2500 g", "unit", 2.5, 2500),
        (" kg", "10lbs", "unit", 4.5359237, 10),
        (" kg", "3 km", "unit", math.nan, 3),
        ("°C", "212°F", "unit", 100, 212),
        ("", "4.7%", "unit", 0.047, 4.7),
        ("", "1.2K", "unit", 1200, 1.2),
        ("", "€5", "unit", math.nan, 5),
        ("", "1,5", "notation", 1.5, math.nan),
        ("", "12O", "slip", 120, math.nan),
        ("", "34c9", "slip", 349, math.nan),
        ("", "<0.5", "limit", math.nan, 0.5),
        ("", "-inf", "infinite", math.nan, math.nan),
        ("", "soon", "text", math.nan, math.nan),
    ],
)
def test_an_odd_cell_is_told_for_what_it_is(suffix, text, cause, value, bare):
    encoded = typed([*(cell + suffix for cell in PLAIN), text])
    assert encoded.unreadable[0].tolist() == [100]
    (found,) = reread(encoded.schema.columns[0], [text])
    assert found.cause == cause
    assert [found.value, found.bare] == pytest.approx([value, bare], nan_ok=True)


def test_times_and_dates_are_mended():
    clock = reread(Column("x", "number", style="hours"), ["8:05aDec 1", "1:10 p.m. (late)"])
    assert [each.value for each in clock] == [29_100, 47_400]
    dates = reread(Column("x", "date", style="month-first"), ["13/1/1970", "1/1l3/1970"])
    assert [(each.cause, each.value) for each in dates] == [("notation", 12), ("slip", 12)]


@pytest.mark.parametrize(("first", "last"), [(-85, -20), (-45, -1), (-3, 8), (-60, -50)])
def test_two_digit_years_stay_together_and_out_of_the_far_future(first, last):
    years = datetime.date.today().year + np.arange(first, last + 1)
    encoded = typed([f"15/06/{year % 100:02}" for year in years])
    column = encoded.schema.columns[0]
    assert [int(format_value(column, day)[:4]) for day in encoded.values[0]] == years.tolist()
    assert any("two digits" in note for note in encoded.notes) == (years[0] < 1969)


def test_zone_names_are_offsets():
    cells = ["2024-05-03 07:00:00 EDT", "2024-05-03 06:00 EST", "2024-05-03 13:00:00 CEST"]
    encoded = typed([*cells, "2024-05-04 11:00:00 UTC", "2024-05-03 11:00:00 XYZ"])
    assert np.ptp(encoded.values[0][:3]) == 0
    assert encoded.unreadable[0].tolist() == [4]


def test_parts_of_a_second_count_but_not_for_an_older_column():
    table = as_table({"x": ["2024-05-03 07:00:00.25", "2024-05-03 07:00:00.75"]})
    assert np.ptp(encode(table).values[0]) * 86_400 == pytest.approx(0.5, abs=1e-5)
    assert np.ptp(encode_like(table, Schema((Column("x", "date"),))).values[0]) == 0


def test_points_on_a_line_are_numbers_and_ids_alone_are_no_error():
    line = {"x": list(range(100)), "y": [*range(50), 500, *range(51, 100)]}
    assert not encode(as_table(line)).schema.left_out
    ids = encode(as_table({"x": [f"T-{n}" for n in range(50)]}), needs_typed=False)
    assert (len(ids), ids.values, ids.schema.left_out) == (50, (), {"x": "identifier"})


def test_numbers_that_the_source_typed_have_no_style():
    cells = pl.DataFrame({"q": ["950.125", "1.5", "2,5", "3,25"], "r": ["1.125", "2.250"] * 2})
    masks = {"q": np.array([True, True, False, False]), "r": np.ones(4, bool)}
    table = Table(cells, typed_numbers=masks)
    encoded = encode(table)
    for read in (encoded, encode_like(table, encoded.schema)):
        assert [each.tolist() for each in read.values] == [
            [950.125, 1.5, 2.5, 3.25],
            [1.125, 2.25] * 2,
        ]


def test_numbers_are_times_by_their_name_their_spread_or_the_user_s_word():
    recent = 1_700_000_000 + 86_413 * np.arange(40) ** 2 // 10
    wide = 700_000_000 + 21_000_007 * np.arange(40)
    columns = {"a": recent, "bytes": recent, "ts": recent + 0.25, "b": wide, "c": wide * 1000}
    encoded = encode(as_table(columns), types={"c": "date"})
    assert [each.style for each in encoded.schema.columns] == [
        "epoch-s",
        "",
        "epoch-s",
        "",
        "epoch-ms",
    ]
    assert encoded.values[4].tolist() == pytest.approx(wide / 86_400)
