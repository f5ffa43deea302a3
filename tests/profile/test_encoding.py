import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddrows import InputError, read_table
from oddrows.profile import dates
from oddrows.profile.display import format_value
from oddrows.profile.encoding import encode, encode_like
from oddrows.profile.schema import UNSEEN, Column
from oddrows.tables.frames import as_table

RNG = np.random.default_rng(0)


def table_of(**columns):
    return as_table({name: [str(cell) for cell in cells] for name, cells in columns.items()})


def guess(cells, name="x"):
    other = [f"k{row % 2}" for row in range(len(cells))]
    schema = encode(table_of(**{name: cells, "other": other})).schema
    return schema.left_out.get(name) or schema.columns[0].kind


GUESSES = {
    "flag": (RNG.integers(0, 2, 200), "category"),
    "class": (RNG.integers(1, 4, 200), "category"),
    "status": (RNG.choice([200, 404, 500], 200), "category"),
    "quantity": (RNG.integers(1, 4, 200), "number"),
    "siblings": (RNG.poisson(2, 200), "number"),
    "few with an extreme": ([1, 2, 3] * 60 + [500], "number"),
    "age": (RNG.integers(18, 90, 2000), "number"),
    "year": (RNG.integers(1990, 2020, 200), "number"),
    "all different": (RNG.normal(size=200), "number"),
    "all different and whole": (RNG.integers(0, 10**6, 200), "number"),
    "rounded pay": (RNG.integers(30, 90, 500) * 1000, "number"),
    "running": (RNG.permutation(200) + 5000, "identifier"),
    "running with gaps": (RNG.permutation(600)[:300], "identifier"),
    "customerId": (RNG.integers(0, 10**9, 200), "identifier"),
    "store_code": (RNG.integers(1, 30, 200), "category"),
    "lines of code": (RNG.integers(1, 300, 200), "number"),
    "provider": ([*RNG.choice(RNG.integers(10000, 99999, 20), 200), "1x018"], "category"),
    "padded": (RNG.choice([f"{n:03}" for n in range(30)], 200), "category"),
    "industry": (np.repeat(np.arange(40), RNG.lognormal(4, 1.5, 40).astype(int) + 1), "category"),
    "twenty digits": ([10**19 + n % 7 for n in range(200)], "category"),
    "boats": ([*range(1, 17), "A", "B", "C"] * 10, "category"),
    "laboratory": ([*RNG.uniform(1, 9, 100).round(1), *["<0.5"] * 20], "number"),
    "seats": ([f"{n % 20}A" for n in range(200)], "category"),
    "tickets": ([f"T-{n}" for n in range(200)], "identifier"),
    "remarks": ([f"call back on day {n}" for n in range(200)], "free text"),
    "long and repeated": (
        [f"a long description of measure {n % 9}" for n in range(200)],
        "category",
    ),
    "same": (["a"] * 50, "constant"),
    "same value": (["2.5", "2.50"] * 25, "constant"),
    "nothing": ([""] * 50, "empty"),
    "compact dates": ([20240100 + n % 28 + 1 for n in range(200)], "date"),
}


@pytest.mark.parametrize("name", GUESSES)
def test_kinds_are_guessed_from_content_in_any_order(name):
    cells, kind = GUESSES[name]
    assert guess(cells, name) == guess(sorted(map(str, cells)), name) == kind


VALUES = [1234.5, -12.25, 7.0, 1234567.75, 0.5, 99.0]


@pytest.mark.parametrize(
    "cells",
    [
        "1234.5|-12.25|7|1234567.75|.5|+99",
        " 1234.5 |-12.25|7.0|1.23456775E6|0.5|９９",  # noqa: RUF001
        "1,234.5|(12.25)|7|1,234,567.75|0.5|99",
        "1,234.5|12.25-|7|12,34,567.75|0.5|99",
        "1234,5|\u221212,25|7|1234567,75|0,5|99",
        "1.234,5|-12,25|7|1.234.567,75|0,5|99",
        "1\u00a0234,5|-12,25|7|1 234 567,75|0,5|99",
        "1'234.5|-12.25|7|1'234'567.75|0.5|99",
        "$1,234.50|-$12.25|$7|$1,234,567.75|$0.50|99",
        "$1,234.50|($12.25)|$ 7|$1,234,567.75|$0.50|$99",
        "1.234,50 €|-12,25 €|7 €|1.234.567,75 €|0,50€|99 €",
        "1234.5%|-12.25%|7%|1234567.75%|0.5 %|99%",
        "1234.5 days|-12.25 days|7 day|1234567.75 days|0.5 days|99 days",
    ],
)
def test_numbers_in_any_spelling(cells):
    encoded = encode(table_of(x=cells.split("|")))
    assert encoded.values[0].tolist() == VALUES
    assert not encoded.unreadable


@pytest.mark.parametrize("dirt", ["12O", "inf", "1e999", "#REF!", "ca. 5", "1,2,3", "€5", "1%2"])
def test_a_dirty_cell_is_unreadable_and_a_marker_is_missing(dirt):
    encoded = encode(table_of(x=[*np.arange(30) / 4, dirt, "n/a", "", "NaN", "?"]))
    assert encoded.unreadable[0].tolist() == [30]
    assert np.isnan(encoded.values[0]).tolist() == [False] * 30 + [True] * 5


def test_a_dirty_cell_far_down_a_long_file(read):
    rows = [f"{n / 8},{n % 50 / 4},k{n % 3}\n" for n in range(60_000)]
    rows[55_000] = "12O,n/a,\n"
    encoded = encode(read("x,y,z\n" + "".join(rows)))
    assert [column.kind for column in encoded.schema.columns] == ["number", "number", "category"]
    assert {at: rows.tolist() for at, rows in encoded.unreadable.items()} == {0: [55_000]}
    assert [values[-1] for values in encoded.values] == [59_999 / 8, 49 / 4, 3]
    assert encoded.values[2][55_000] == 0


def test_numbers_with_too_much_text_are_not_dropped_silently():
    cells = [f"word{n}" if n % 9 < 4 else n + 0.5 for n in range(60)]
    assert "--type COL=number" in encode(table_of(x=cells, y=["a", "b"] * 30)).notes[0]


UNCLEAR = ["850", "1,234", "12,567", "999", "3,141", "12"]


def test_an_unclear_mark_stops_with_the_fix():
    with pytest.raises(InputError, match=r"'1,234' in column 'x'.*--type x=decimal-comma"):
        encode(table_of(x=UNCLEAR))
    assert encode(table_of(x=UNCLEAR), types={"x": "decimal-comma"}).values[0][1] == 1.234
    assert encode(table_of(x=UNCLEAR), types={"x": "decimal-point"}).values[0][1] == 1234


@pytest.mark.parametrize(("other", "value"), [("2,5", 1.234), ("2.5", 1234)])
def test_another_column_settles_an_unclear_mark(other, value):
    assert encode(table_of(x=UNCLEAR, y=[other] * 5 + ["1"])).values[0][1] == value


def test_a_likely_mark_is_taken_and_said():
    encoded = encode(table_of(x=[*UNCLEAR, "1,200"]))
    assert encoded.values[0][1] == 1234
    assert "In x, the mark in 1,200 was taken to separate thousands" in encoded.notes[0]
    assert encode(table_of(x=["1.125", "2", "3.375", "4.875"])).values[0][0] == 1.125


MOMENTS = [datetime.datetime(2024, 1 + n, 3 + 4 * n, 4 * n, 30) for n in range(6)]


@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y"],
        *["%d %B %Y", "%b %d, %Y", "%a, %d %b %Y %H:%M:%S GMT", "%Y-%m-%dT%H:%M:%S.%fZ"],
        *["%Y-%m-%d %H:%M", "%m/%d/%Y %I:%M %p", "%Y-%m-%d %H:%M:%S+00:00", "%Y年%m月%d日 %H:%M"],
    ],
)
def test_dates_in_any_spelling(form):
    encoded = encode(table_of(x=[moment.strftime(form) for moment in MOMENTS]))
    shown = [format_value(encoded.schema.columns[0], value) for value in encoded.values[0]]
    assert shown == [str(moment if "%M" in form else moment.date()) for moment in MOMENTS]


def test_offsets_are_applied_and_impossible_dates_unreadable():
    cells = ["2024-03-01T12:00:00+02:00", "2024-03-01 10:00:00", "2024-02-30 10:00:00"]
    encoded = encode(table_of(x=cells), types={"x": "date"})
    assert encoded.values[0][0] == encoded.values[0][1]
    assert encoded.unreadable[0].tolist() == [2]


@settings(max_examples=30)
@given(
    st.lists(
        st.from_regex(
            r"[0-2]024-[01][023]-[0-3][019][T ][02][34]:[056]0:[056]0(\.5)?Z?", fullmatch=True
        ),
        min_size=1,
    )
)
def test_the_quick_way_with_timestamps_agrees_with_the_general_one(texts):
    texts = pl.Series(texts)
    for column in (Column("x", "date"), Column("x", "date", has_fractions=True)):
        quick, general = dates.parse_dates(texts, column), dates._parse_any(texts, column)
        np.testing.assert_array_equal(quick, general)


def test_unclear_dates_stop_with_the_line_and_the_fix(read):
    table = read("due date,n\n" + "".join(f"0{n}/02/2024,{n / 2}\n" for n in range(1, 9)))
    with pytest.raises(InputError, match=r"'01/02/2024' on line 2.*--type 'due date=day-first'"):
        encode(table)
    assert np.diff(encode(table, types={"due date": "day-first"}).values[0]).tolist() == [1] * 7
    assert encode(table, ignore=["due date"]).schema.left_out == {"due date": "ignored"}


def test_categories_stay_as_written_but_for_what_cannot_be_seen():
    cells = ["NA", "None", "", " NA ", "Ko\u0308ln", "Köln", "na", "01234"]
    encoded = encode(table_of(x=cells))
    assert encoded.schema.columns[0].labels == ("", "01234", "Köln", "NA", "None", "na")
    assert encoded.values[0].tolist() == [3, 4, 0, 3, 2, 2, 5, 1]


def test_options_override_guesses():
    table = table_of(
        a=range(30), b=[1, 2] * 15, c=np.arange(30) / 2, d=["x"] * 30, e=["p", "q"] * 15
    )
    schema = encode(table, types={"a": "number", 1: "number", "c": "text"}, id_column="e").schema
    assert [(column.name, column.kind) for column in schema.columns] == [
        ("a", "number"),
        ("b", "number"),
    ]
    assert schema.left_out == {"c": "free text", "d": "constant", "e": "the id"}
    kinds = [column.kind for column in encode(table, keep_all=True).schema.columns]
    assert kinds == ["number", "category", "number", "category", "category"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["colr"]}, "no column 'colr'; did you mean 'colour'"),
        ({"ignore": [3]}, "positions run from 0 to 0"),
        ({"ignore": "colour"}, r"no column left to analyse: colour \(ignored\)"),
        ({"types": {"colour": "hue"}}, "unknown type 'hue'"),
        ({"types": {"colour": "number"}}, "cannot be a number"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        encode(table_of(colour=["red", "blue"] * 5), **options)


def test_a_single_new_row_is_read_like_the_fitted_table():
    fitted = table_of(
        unit_price=["1,5 €", "2,25 €"] * 9,
        day=["25/01/2024", "26/01/2024"] * 9,
        zip=["01234", "99501"] * 9,
    )
    schema = encode(fitted).schema
    new = as_table({"extra": [1], "zip": [1234.0], "day": ["02/01/1970"], "Unit Price": ["1.234"]})
    encoded = encode_like(new, schema)
    assert [values.tolist() for values in encoded.values] == [[1234], [1], [0]]
    assert encoded.notes == ("Not in the model, so not looked at: extra.",)
    unseen = encode_like(table_of(zip=["7"], day=["soon"], unit_price=[""]), schema)
    assert unseen.values[2].tolist() == [UNSEEN]
    assert list(unseen.unreadable) == [1]
    with pytest.raises(InputError, match="lacks unit_price, day, which the model needs"):
        encode_like(table_of(zip=["7"]), schema)


CELLS = ["1", "1.0", "2,5", "1,234", "$3", "", "NA", "true", "x", "2024-01-31", "31/1/24", "007"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4), st.randoms(use_true_random=False))
def test_a_row_is_encoded_the_same_in_any_order_and_batch(kinds, random):
    cells = random.choices(kinds, [20, 4, 1, 1][: len(kinds)], k=40)
    try:
        encoded = encode(table_of(x=cells), keep_all=True)
    except InputError:
        with pytest.raises(InputError):
            encode(table_of(x=cells[::-1]), keep_all=True)
        return
    backwards = encode(table_of(x=cells[::-1]), keep_all=True)
    assert backwards.schema == encoded.schema
    np.testing.assert_array_equal(backwards.values[0][::-1], encoded.values[0])
    for cell in set(cells):
        alone = encode_like(table_of(x=[cell]), encoded.schema)
        np.testing.assert_array_equal(alone.values[0][0], encoded.values[0][cells.index(cell)])


@pytest.mark.parametrize(
    ("column", "value", "text"),
    [
        (Column("x", "number"), 75.0, "75"),
        (Column("x", "number"), 0.1 + 0.2, "0.3"),
        (Column("x", "number"), 1234567.891, "1234567.89"),
        (Column("x", "number", prefix="$"), -5.5, "-$5.5"),
        (Column("x", "number"), np.nan, ""),
        (Column("x", "date"), 1.5, "1970-01-02 12:00:00"),
    ],
)
def test_values_are_shown_plainly(column, value, text):
    assert format_value(column, value) == text


def test_the_guesses_on_real_tables(data_dir):
    hospital = encode(read_table(data_dir / "raw" / "hospital.csv"))
    columns = hospital.schema.columns
    assert [column.name for column in columns if column.kind != "category"] == ["Score", "Sample"]
    assert [columns[at].name for at in hospital.unreadable] == ["Score", "Sample"]
    titanic = encode(read_table(data_dir / "raw" / "titanic.csv")).schema
    numbers = [column.name for column in titanic.columns if column.kind == "number"]
    assert numbers == ["age", "sibsp", "parch", "fare"]
    assert list(titanic.left_out) == ["name", "ticket", "cabin", "body"]


@pytest.mark.parametrize("types", [["a"], "a", {"a": ["number"]}, {"a": float}])
def test_types_of_the_wrong_form_are_refused(types):
    with pytest.raises(InputError, match="type"):
        encode(as_table({"a": [1, 2, 3]}), types=types)


def test_a_constant_column_that_now_varies_is_remarked_on():
    schema = encode(as_table({"a": [1.5, 2.5], "unit": ["kg", "kg"]})).schema
    assert not encode_like(as_table({"a": [1.5, 2.5], "unit": ["kg", "kg"]}), schema).notes
    (note,) = encode_like(as_table({"a": [1.5, 2.5], "unit": ["kg", "lb"]}), schema).notes
    assert note.endswith("constant when fitted: unit.")
