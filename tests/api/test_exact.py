from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oddrows
from oddrows.subspaces import lattice, requests
from tests.subspaces import naive


def letters(seed=0, rows=60, columns=6):
    cells = np.random.default_rng(seed).choice(["a", "a", "a", "b", "c", None], (rows, columns))
    frame = pd.DataFrame(cells, columns=[f"c{i}" for i in range(columns)])
    return frame.assign(c2="same")


def every_factor(frame, sizes, k):
    codes = {name: pd.factorize(frame[name])[0] for name in frame}
    subspaces = [s for size in sorted(sizes) for s in combinations(frame.columns, size)]
    return subspaces, np.array([naive.lof([codes[name] for name in s], k) for s in subspaces])


@settings(max_examples=25)
@given(st.integers(0, 999), st.sets(st.integers(1, 6), min_size=1), st.sampled_from([3, 4096]))
def test_all_three_functions_against_the_definitions(seed, sizes, per_unit):
    frame, k = letters(seed), 1 + seed % 9
    subspaces, factors = every_factor(frame, sizes, k)
    is_outlier = factors >= 2 - 1e-11
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lattice, "_MOST_SUBSPACES", per_unit)
        patch.setattr(requests, "_ENOUGH_UNITS", 8)
        np.testing.assert_allclose(oddrows.lof(frame, subspaces, k=k), factors, rtol=1e-9)
        listed = list(oddrows.local_outliers(frame, n_dropped=[6 - s for s in sizes], k=k))
        strongest = oddrows.strongest_subspaces(frame, sizes=sizes, k=k)

    assert sorted(found.columns for found in listed) == sorted(subspaces)
    for found in listed:
        index = subspaces.index(found.columns)
        np.testing.assert_array_equal(found.rows, np.flatnonzero(is_outlier[index]))
        np.testing.assert_allclose(found.lof, factors[index, found.rows], rtol=1e-9)
    first_best = (factors >= factors.max(axis=0) * (1 - 1e-11)).argmax(axis=0)
    assert strongest["columns"].tolist() == ["|".join(subspaces[index]) for index in first_best]
    np.testing.assert_allclose(strongest["lof"], factors.max(axis=0), rtol=1e-9)
    np.testing.assert_array_equal(strongest["subspaces"], is_outlier.sum(axis=0))
    np.testing.assert_array_equal(strongest["row"], np.arange(len(frame)))


def test_a_lattice_that_the_planner_splits():
    frame = letters(rows=400, columns=11)
    factors = {found.columns: found.lof for found in oddrows.local_outliers(frame, threshold=0)}
    assert len(factors) == 2**11 - 1
    for subspace in list(factors)[::50]:
        codes = [pd.factorize(frame[name])[0] for name in subspace]
        np.testing.assert_allclose(factors[subspace], naive.lof(codes, 20), rtol=1e-9)


def test_threads_change_neither_order_nor_bits():
    frame = letters(rows=3000, columns=9)
    one, many = (
        [(f.columns, f.lof.tobytes()) for f in oddrows.local_outliers(frame, n_jobs=jobs)]
        for jobs in (1, 5)
    )
    assert one == many


def test_equal_to_elki(data_dir):
    expected = pd.read_csv(data_dir / "expected" / "elki_lof.csv.gz", dtype={"columns": str})
    for (name, k, columns), lines in expected.groupby(["table", "k", "columns"]):
        table = oddrows.read_table(data_dir / "categorical" / f"{name}.csv.gz")
        ours = oddrows.lof(table, [list(map(int, columns.split()))], k=k)[0, lines["row"]]
        finite = np.isfinite(lines["lof"])
        assert np.isfinite(ours).all()
        np.testing.assert_allclose(ours[finite], lines["lof"][finite], rtol=1e-9)


def test_more_than_65536_categories():
    """Pairs of equal rows and one lone row, so that every other row is the lone one's neighbour."""
    pairs = 70_000
    frame = pl.DataFrame({"key": np.arange(2 * pairs + 1) // 2})
    np.testing.assert_allclose(oddrows.lof(frame, [["key"]], k=1)[0], [1] * 2 * pairs + [2])


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_frame_returned_is_of_the_kind_given(make):
    table = make({"x": list("aaaaabcddddd"), "y": list("123453312345")})
    found = oddrows.strongest_subspaces(table, k=3, ignore=["y"])
    assert type(found) is type(table)
    assert np.array(found["subspaces"]).tolist() == [0] * 5 + [1, 1] + [0] * 5


def test_mixed_equals_hamming_on_categories():
    frame = letters().assign(size=np.arange(60.0) ** 2)
    subspaces = [("c0", "c1"), ("c3",), ("c0", "size")]
    mixed, hamming = (oddrows.lof(frame, subspaces, 5, metric=m) for m in ("mixed", "hamming"))
    np.testing.assert_allclose(mixed[:2], hamming[:2], rtol=1e-12)
    assert not np.allclose(mixed[2], hamming[2])


@pytest.mark.parametrize("factor, shift", [(2.54, 0), (1e-7, 0), (1000, 0), (-1.8, 32)])
def test_the_unit_does_not_matter(factor, shift):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"stars": random.integers(1, 5, 200), "length": random.normal(9, size=200).round(1)}
    )
    before, after = (
        oddrows.lof(table, [(0,), (1,), (0, 1)], k=5, metric="mixed")
        for table in (frame, frame * factor + shift)
    )
    np.testing.assert_allclose(after, before, rtol=1e-9)


def test_dates_are_measured():
    days = np.append(np.arange(40), 400)
    frame = pd.DataFrame({"date": np.datetime64("2024-01-01") + days, "days": days})
    by_date, by_days = oddrows.lof(frame, [["date"], ["days"]], k=3, metric="mixed")
    np.testing.assert_allclose(by_date, by_days)
    assert by_date.argmax() == 40


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda t: oddrows.lof(t, [(0,)], k=60), "below the number of rows, which is 60"),
        (lambda t: oddrows.lof(t, [(0,)], k=0), "k must be"),
        (lambda t: oddrows.lof(t, [("c9",)]), "no column 'c9'"),
        (lambda t: oddrows.lof(t, [(True, False)]), "name or position"),
        (lambda t: oddrows.lof(t, [(0,)], types=["c0"]), "types must map"),
        (lambda t: oddrows.lof(t, None), "no subspace"),
        (lambda t: oddrows.lof(t, [()]), "is empty"),
        (lambda t: oddrows.lof(t, [(0, "c0")]), "twice"),
        (lambda t: oddrows.lof(t, ["c0", "c1"]), "sequence of columns"),
        (lambda t: oddrows.lof(t[:0], [(0,)]), "no data rows"),
        (lambda t: oddrows.lof(t, [(0,)], density="lrd"), "unknown density"),
        (lambda t: oddrows.lof(t, [(0,)], metric="cosine"), "unknown metric"),
        (lambda t: oddrows.lof(t, [(0,)], n_jobs=0), "jobs"),
        (lambda t: oddrows.lof(t, range(10**12)), "GB of memory"),
        (lambda t: oddrows.local_outliers(t, sizes=[7]), "from 1 to 6"),
        (lambda t: oddrows.local_outliers(t, n_dropped=[6]), "from 0 to 5"),
        (lambda t: oddrows.local_outliers(t, sizes=[1], n_dropped=[1]), "not both"),
        (lambda t: oddrows.local_outliers(t, ignore=list(t)), "no column left"),
        (lambda t: oddrows.local_outliers(letters(columns=60)), r"1.2e\+18 subspaces.*--sizes"),
        (lambda t: oddrows.strongest_subspaces(letters(columns=1100)), "too many"),
    ],
)
def test_bad_requests_name_the_cause(call, cause):
    with pytest.raises(oddrows.InputError, match=cause):
        call(letters())
