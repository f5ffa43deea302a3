"""Every path of the engine against the definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddrows.compute import blocks
from oddrows.subspaces import shells
from oddrows.subspaces.density import DENSITIES
from oddrows.subspaces.lattice import make_lattice
from oddrows.subspaces.planner import Method
from oddrows.subspaces.points import make_space
from oddrows.subspaces.units import Job, all_factors
from tests.subspaces import naive

PATHS = [None, "shells", "counting", "tree"]

CATEGORIES = {
    "constant": lambda random, rows: np.zeros(rows, int),
    "binary": lambda random, rows: random.integers(0, 2, rows),
    "skewed": lambda random, rows: random.geometric(0.7, rows),
    "several": lambda random, rows: random.integers(0, 7, rows),
    "distinct": lambda random, rows: random.permutation(rows),
}
NUMBERS = {
    "normal": lambda random, rows: random.normal(size=rows),
    "whole": lambda random, rows: random.integers(0, 9, rows).astype(float),
    "mostly zero": lambda random, rows: random.exponential(size=rows) * (random.random(rows) < 0.2),
    "gaps": lambda random, rows: np.where(random.random(rows) < 0.3, np.nan, random.random(rows)),
    "wild": lambda random, rows: random.standard_cauchy(rows) ** 5,
    "clusters": lambda random, rows: random.normal(1e4 * random.integers(0, 3, rows)),
    "all missing": lambda random, rows: np.full(rows, np.nan),
}


def factors(columns, members, k, density="reachability", path=None):
    space = make_space(columns)
    job = Job(space, Method(k, DENSITIES.index(density), path), make_lattice(space, ()))
    return all_factors(job, np.array(members, bool))[0]


def assert_exact(columns, members, k, density="reachability", path=None):
    expected = [naive.lof([columns[c] for c in np.flatnonzero(m)], k, density) for m in members]
    np.testing.assert_allclose(factors(columns, members, k, density, path), expected, rtol=1e-9)


@st.composite
def cases(draw, makers):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.sampled_from([2, 3, 9, 32, 33, 70, 150]))
    kinds = draw(st.lists(st.sampled_from(sorted(makers)), min_size=1, max_size=7))
    columns = [makers[kind](random, rows) for kind in kinds]
    if draw(st.booleans()):
        repeats = random.integers(0, rows, rows) // 3
        columns = [column[repeats] for column in columns]
    members = random.random((draw(st.sampled_from([1, 3, 45])), len(columns))) < 0.6
    members[~members.any(axis=1), 0] = True
    k = draw(st.one_of(st.integers(1, min(5, rows - 1)), st.integers(1, rows - 1)))
    return columns, members, k, draw(st.sampled_from(DENSITIES))


@pytest.mark.parametrize("path", PATHS)
@settings(max_examples=100)
@given(cases(CATEGORIES))
def test_categories(path, case):
    assert_exact(*case, path)


@pytest.mark.parametrize("path", [None, "shells", "tree"])
@settings(max_examples=100)
@given(cases(CATEGORIES | NUMBERS))
def test_mixed(path, case):
    assert_exact(*case, path)


@pytest.mark.parametrize("path", PATHS)
@settings(max_examples=30)
@given(cases(CATEGORIES | NUMBERS))
def test_row_order_changes_no_bit(path, case):
    columns, *request = case
    order = np.random.default_rng(0).permutation(len(columns[0]))
    shuffled = factors([column[order] for column in columns], *request, path)
    np.testing.assert_array_equal(shuffled, factors(columns, *request, path)[:, order])


@pytest.mark.parametrize("path", [None, "shells", "tree"])
@pytest.mark.parametrize("width", [33, 70, 300])
def test_wide_tables(path, width):
    random = np.random.default_rng(width)
    columns = list(random.integers(0, 9, (width, 60)))
    members = ~np.eye(width, dtype=bool)[:: width // 8]
    assert_exact(columns, members, 4, path=path)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("makers", [["several"] * 4, ["normal", "gaps", "distinct", "skewed"]])
@pytest.mark.parametrize("budget", [0, blocks.MEMORY_BUDGET])
def test_many_blocks_within_and_past_the_memory_budget(path, makers, budget, monkeypatch):
    monkeypatch.setattr(blocks, "MEMORY_BUDGET", budget)
    monkeypatch.setattr(shells, "MEMORY_BUDGET", budget)
    random = np.random.default_rng(1)
    columns = [(CATEGORIES | NUMBERS)[kind](random, 1600) for kind in makers]
    assert_exact(columns, [[1, 1, 1, 1], [1, 0, 1, 0]], 100, path=path)


@pytest.mark.parametrize("path", PATHS)
def test_codes_past_sixteen_bits_stay_apart(path):
    random = np.random.default_rng(2)
    columns = [random.integers(0, 4, 80) * 65_536, random.integers(0, 5, 80) * 256]
    assert_exact(columns, [[1, 1], [1, 0], [0, 1]], 7, path=path)


@pytest.mark.parametrize("kinds", [["normal"] * 5, ["normal"] * 4 + ["wild", "gaps", "several"]])
def test_leaves_ruled_out_by_their_sketch(kinds):
    random = np.random.default_rng(3)
    columns = [(CATEGORIES | NUMBERS)[kind](random, 1500) for kind in kinds]
    assert_exact(columns, [[1] * len(kinds)], 3, path="tree")
