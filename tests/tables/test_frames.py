import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from oddrows import InputError, read_table
from oddrows.profile.encoding import encode
from oddrows.tables.frames import as_table, frame_like


def mixed_frame(rows):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "level": rng.choice([1, 2, 3, np.nan], rows),
            "paid": pd.Series(rng.choice([True, False, None], rows), dtype=object),
            "flag": rng.random(rows) < 0.5,
            "city": pd.Categorical(
                rng.choice(["Oslo", "Bern", None], rows), ["Oslo", "Bern", "Rome"]
            ),
            "word": rng.choice(["a", "b", None], rows),
            "size": rng.normal(size=rows).round(4),
            "visits": pd.array(rng.choice([*range(30), None], rows), "Int64"),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, rows), "D"),
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 10**7, rows), "s"),
        }
    )


def assert_same(left, right):
    assert left.schema == right.schema
    for ours, theirs in zip(left.values, right.values, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.Table.from_pandas, lambda f: f.astype(object)]
)
def test_every_kind_of_frame_is_encoded_the_same(convert):
    frame = mixed_frame(200)
    assert_same(encode(as_table(convert(frame))), encode(as_table(frame)))


@pytest.mark.parametrize(
    ("rows", "name", "write"),
    [
        (200, "t.csv", lambda frame, path: frame.to_csv(path, index=False)),
        (25_000, "t.csv", lambda frame, path: frame.to_csv(path, index=False)),
        (200, "t.xlsx", lambda frame, path: frame.to_excel(path, index=False)),
        (200, "t.parquet", lambda frame, path: frame.to_parquet(path)),
        (200, "t.jsonl", lambda frame, path: pl.from_pandas(frame).write_ndjson(path)),
    ],
)
def test_a_frame_and_its_file_are_encoded_the_same(tmp_path, rows, name, write):
    frame = mixed_frame(rows)
    write(frame, tmp_path / name)
    assert_same(encode(read_table(tmp_path / name)), encode(as_table(frame)))


def test_objects_of_mixed_types_are_kept():
    cells = [1, 2.0, "12O", None, np.nan, pd.NA, pd.NaT, True, datetime.date(2024, 1, 2), 10**30]
    texts = ["1", "2", "12O", "", "", "", "", "True", "2024-01-02", str(10**30)]
    assert as_table(pd.DataFrame({"x": cells})).text("x") == texts


def test_types_that_only_pandas_has():
    frame = pd.DataFrame(
        {
            "month": pd.period_range("2024-01", periods=2, freq="M"),
            "band": pd.cut([1, 5], [0, 2, 9]),
            "sparse": pd.arrays.SparseArray([0, 3]),
            "zoned": pd.date_range("2024-01-01", periods=2, tz="Europe/Oslo"),
        }
    )
    texts = [as_table(frame).text(name, [1])[0] for name in frame]
    assert texts == ["2024-02", "(2, 9]", "3", "2024-01-02 00:00:00+01:00"]


def test_names_become_distinct_text():
    assert as_table(pd.DataFrame([[1, 2, 3]], columns=[7, "a", "a"])).columns == ["7", "a", "a_2"]


def test_a_declared_category_stays_one():
    frame = pd.DataFrame({"x": pd.Categorical(np.arange(200) % 12)})
    assert encode(as_table(frame)).schema.columns[0].kind == "category"


@pytest.mark.parametrize("dtype", [np.float32, np.float64, object, str])
def test_arrays(dtype):
    array = np.array([[0.1, 2.5], [np.nan, 3.5], [0.7, 1.25]]).astype(dtype)
    encoded = encode(as_table(array))
    np.testing.assert_array_equal(encoded.values[0], [0.1, np.nan, 0.7])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.arange(3), "2-D array"),
        ("orders.csv", "read_table"),
        (np.empty((0, 3)), "no data rows"),
        (pd.DataFrame(), "no columns"),
        ({"a": [1], "b": [1, 2]}, "differ in length"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        as_table(data)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_come_back_in_the_kind_that_went_in(make):
    data = make({"a": [1]})
    assert type(frame_like(data, pl.DataFrame({"b": [2]}))) is type(data)


def test_lazy_frames_keep_their_names():
    dask = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame({"kg": [1.5, 2.5], "city": ["Oslo", "Bern"]})
    for lazy in (dask.from_pandas(frame, 2), pl.from_pandas(frame).lazy()):
        assert as_table(lazy).cells.equals(as_table(frame).cells)
    assert isinstance(
        frame_like(dask.from_pandas(frame, 2), pl.DataFrame({"b": [2]})), pd.DataFrame
    )
