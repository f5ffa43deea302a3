"""Values that more than k rows share, among numbers."""

import numpy as np
import pytest

import oddrows


def factors(rows):
    rows = np.reshape(rows, (len(rows), -1)).astype(float)
    return oddrows.lof(rows, [range(rows.shape[1])], metric="mixed")[0]


@pytest.mark.parametrize("columns", [1, 2, 5])
@pytest.mark.parametrize("copies", [21, 100, 5000])
def test_the_far_value_outranks_those_beside_a_repeated_one(copies, columns):
    ordinary = np.random.default_rng(0).normal(size=(300, columns))
    ordinary[0] = 1e-4
    found = factors(np.vstack([np.zeros((copies, columns)), ordinary, np.full(columns, 12)]))
    assert (found[:copies] == 1).all()
    assert found[copies:-1][np.abs(ordinary).sum(axis=1).argsort()[:50]].max() < 1.5
    assert found[-1] > 3 * found[:-1].max()


def test_a_value_in_the_void_beside_a_repeated_one_is_an_outlier():
    found = factors([*[0] * 500, *np.random.default_rng(0).normal(100, 5, 300), 30])
    assert found[-1] > 4 * found[:-1].max()


def test_whole_numbers_are_judged_by_their_gap():
    found = factors([*np.repeat(np.arange(18, 80), 30), 80, 200])
    assert found[:-1].max() == 1 and found[-1] == pytest.approx(121, abs=0.1)


def test_one_value_that_breaks_a_constant_column():
    assert factors([5] * 99 + [4000]).tolist() == [1] * 99 + [8]
