import numpy as np
import polars as pl
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import oddrows
from benchmarks._people import people
from benchmarks.duplicates import clusters_found, pairwise_quality, public
from oddrows.checks.duplicates.linking import clusters_of


def found(result, kind="duplicate"):
    return result.findings.filter(kind=kind)


def orders(rows=400):
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "order_id": [f"K{1000 + row}" for row in range(rows)],
            "region": random.choice(["north", "south", "east"], rows),
            "amount": random.normal(50, 8, rows).round(2),
        }
    )


@pytest.mark.parametrize("relatives", [0.0, 0.2])
def test_copies_are_found_and_households_are_not(relatives):
    frame, truth = people(1500, 0.05, relatives)
    result = oddrows.scan(frame)
    assert pairwise_quality(clusters_found(result), truth)[2] >= 0.97
    assert found(result)["column"].is_null().all()
    assert (found(result)["probability"].fill_null(0) < 0.5).all()

    shuffled = np.random.default_rng(1).permutation(len(frame))
    again = clusters_found(oddrows.scan(frame[shuffled]))
    assert pairwise_quality(again, clusters_found(result)[shuffled])[2] == 1


@pytest.mark.parametrize("relatives", [0.0, 0.004, 0.3])
def test_a_list_without_copies_has_no_finding_of_these_checks(relatives):
    checks = oddrows.scan(people(1000, 0, relatives)[0]).findings["check"]
    assert not {"duplicates", "ids", "formats", "words", "cut off", "name variants"} & {*checks}


def test_one_copy_is_found_in_the_fitted_rows_and_in_a_small_batch():
    frame = people(1030)[0]
    copy = frame[1010].with_columns(id=pl.lit("C20000000"), last=pl.col("last").str.head(-1))
    assert found(oddrows.scan(pl.concat([frame, copy])))["rows"].to_list() == [[1010, 1030]]
    batch = pl.concat([frame[1000:], copy])
    assert found(oddrows.scan(frame[:1000]).model.scan(batch))["rows"].to_list() == [[10, 30]]


@pytest.mark.parametrize("guests", [300, 5000])
def test_guests_who_return_are_no_duplicates(guests):
    random = np.random.default_rng(0)
    visits = people(guests)[0].drop("id")[random.integers(0, guests, 1000)]
    day = pl.Series(random.integers(19_000, 20_000, 1000), dtype=pl.Int32).cast(pl.Date)
    assert found(oddrows.scan(visits.with_columns(arrival=day))).is_empty()


def test_rows_of_a_few_categories_repeat_by_nature():
    random = np.random.default_rng(0)
    frame = pl.DataFrame({name: random.choice(list("abcdef"), 300) for name in "wxyz"})
    assert oddrows.scan(frame).findings.is_empty()


@pytest.mark.parametrize("id_column", [None, "order_id"])
@pytest.mark.parametrize("as_numbers", [False, True])
def test_ids_that_repeat_or_are_missing(id_column, as_numbers):
    frame = orders()
    frame = frame.with_columns(frame["order_id"].scatter([300, 350], ["K1020", None]))
    frame = pl.concat([frame, frame[199]])
    if as_numbers:
        frame = frame.with_columns(pl.col("order_id").str.tail(4).cast(pl.Int64))
    result = oddrows.scan(frame, id_column=id_column)
    assert dict(result.findings.select("kind", "rows").iter_rows()) == {
        "duplicate": [199, 400],
        "repeated id": [20, 300],
        "missing id": [350],
    }
    assert (result.findings["probability"] >= 0.5).all()
    assert 199 not in result.cells["row"]


def test_ids_are_compared_within_a_new_batch():
    frame = orders()
    model = oddrows.scan(frame[:300]).model
    batch = frame[300:].with_columns(frame["order_id"][300:].scatter(7, "K1303"))
    assert found(model.scan(batch), "repeated id")["rows"].to_list() == [[3, 7]]
    assert found(model.scan(batch.drop("order_id")), "repeated id").is_empty()


def test_a_key_of_two_columns():
    frame = orders(600).with_columns(
        order_id=pl.format("K{}", pl.int_range(600) // 4 + 1000), line=pl.int_range(600) % 4 + 1
    )
    assert found(oddrows.scan(frame), "repeated id").is_empty()
    frame = frame.with_columns(frame["line"].scatter(42, 2))
    assert found(oddrows.scan(frame), "repeated id")["rows"].to_list() == [[41, 42]]


def test_codes_that_meet_by_chance_and_ids_that_recur_are_no_keys():
    random = np.random.default_rng(0)
    frame = orders().with_columns(
        order_id=pl.Series(random.integers(1000, 10_000, 400)),
        customer_id=pl.Series(random.integers(100, 160, 400)),
    )
    assert found(oddrows.scan(frame, id_column="customer_id"), "repeated id").is_empty()


@pytest.mark.parametrize("seed", range(5))
def test_clusters_are_connected_components(seed):
    first, second = np.random.default_rng(seed).integers(0, 200, (2, 130))
    graph = coo_array((np.ones(130), (first, second)), shape=(200, 200))
    expected = connected_components(graph, directed=False)[1]
    assert pairwise_quality(clusters_of(first, second, 200), expected)[2] == 1


@pytest.mark.usefixtures("data_dir")
@pytest.mark.parametrize(("name", "least"), [("febrl1", 0.98), ("restaurants", 0.9)])
def test_public_duplicates(name, least):
    frame, truth = public(name)
    assert pairwise_quality(clusters_found(oddrows.scan(frame)), truth)[2] >= least
