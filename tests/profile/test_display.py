import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddrows.profile.display import format_apart, write_like
from oddrows.profile.encoding import encode
from oddrows.profile.schema import Column
from oddrows.tables.frames import as_table


@pytest.mark.parametrize(
    "cells",
    [
        "1234.5|12.25|7|0.5|-3",
        "1234.50|12.25|7.00|0.50",
        "7.0|12.25|3.0|4.5",
        "1.234,50 €|-12,25 €|7,00 €|1.234.567,75 €",
        "$1,234.50|($12.25)|$7.00|$0.50",
        "94%|88%|100%|7%|12%|31%",
        "2024-01-31|2023-12-01|2024-03-05",
        "1/31/99|12/1/03|3/5/04",
        "31/01/2024 07:05|01/12/2023 18:30|05/03/2024 00:00",
        "Jun 12 1998|Dec 01 1999|May 07 1998",
        "31 January 2024|1 May 2023|5 March 2024",
        "1/31/2024 7:05 PM|12/1/2023 12:30 AM|3/5/2024 9:00 AM",
        "2024-01-31T07:05:00.250Z|2024-01-31T07:05:00.500Z|2024-01-31T07:05:01.000Z",
        "2024-01-31 23:05:00+05:30|2024-02-01 01:05:00+05:30",
        "2024-01-31 23:05:00 EST|2024-02-01 01:05:00 EST",
        "1704067200|1704167201|1704267209",
    ],
)
def test_a_value_is_written_as_its_column_writes_it(cells):
    cells = pl.Series("time", cells.split("|"))
    encoded = encode(as_table(cells.to_frame()))
    written = [write_like(encoded.schema.columns[0], value, cells) for value in encoded.values[0]]
    assert written == cells.to_list()


def test_a_computed_value_gets_the_usual_decimals():
    column = Column("x", "number")
    assert write_like(column, 31.8 / 10 + 1e-4, pl.Series(["2.43", "5.06", "4.1"])) == "3.18"
    assert write_like(column, 41.7, pl.Series([3, 50, 12])) == "42"
    assert write_like(column, float("nan"), pl.Series([3, 50])) == ""


def test_values_get_the_digits_that_tell_them_apart():
    assert format_apart(None, [1.0000001, 1, 1]) == ["1.0000001", "1", "1"]
    assert format_apart(None, [1234.567, 0.012345], digits=3) == ["1235", "0.0123"]
    moments = format_apart(Column("t", "date"), [1.5, 1.5 + 0.25 / 86_400])
    assert moments == ["1970-01-02 12:00:00", "1970-01-02 12:00:00.2"]


@settings(max_examples=60, derandomize=True)
@given(st.floats(-1e18, 1e18), st.floats(1e-16, 1), st.integers(2, 6))
def test_printed_values_keep_their_order(value, step, digits):
    other = value + abs(value) * step
    low, high = map(float, format_apart(None, [value, other], digits))
    assert (low < high) == (value < other)
