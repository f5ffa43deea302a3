"""The EDOLOIS paper's example and lemmas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oddrows
from oddrows.subspaces.candidates import CandidateSearch
from oddrows.subspaces.points import make_space
from tests.subspaces import naive

EXAMPLE = np.array([list("aaaaabcddddd"), list("123453312345")]).T


@pytest.mark.parametrize("density", ["reachability", "mean-distance"])
def test_example_1_has_outliers_in_one_subspace_only(density):
    both, x = oddrows.lof(EXAMPLE, [(0, 1), (0,)], k=3, density=density)
    np.testing.assert_allclose(both, 1)
    np.testing.assert_allclose(x, [1] * 5 + [51 / 11] * 2 + [1] * 5)


def test_the_printed_definition_misses_example_1():
    (x,) = oddrows.lof(EXAMPLE, [(0,)], k=3, density="k-distance")
    np.testing.assert_allclose(x, [1] * 5 + [0.504] * 2 + [1] * 5, atol=5e-4)


@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(1, 12))
def test_lemmas_1_to_6(seed, dropped, k):
    """Dropping m columns lowers distances by at most m, and neighbours come from m more shells."""
    columns = list(np.random.default_rng(seed).integers(0, 3, (7, 40)))
    whole, part = naive.distances(columns), naive.distances(columns[dropped:])
    whole_radii, _ = naive.neighbourhoods(whole, k)
    radii, near = naive.neighbourhoods(part, k)
    assert ((whole - dropped <= part) & (part <= whole)).all()
    assert ((whole_radii - dropped <= radii) & (radii <= whole_radii)).all()
    shells = whole <= whole_radii[:, None] + dropped
    assert not (near & ~shells).any()

    # With no column always kept, the engine's candidates are exactly those shells.
    members = np.array([np.roll(np.arange(7) >= dropped, turn) for turn in range(7)])
    (found,) = CandidateSearch(make_space(columns).points, members, k).find(np.arange(40))
    np.testing.assert_array_equal(found.k_distances, whole_radii)
    np.testing.assert_array_equal(found.others, np.nonzero(shells)[1])
