from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oddrows.subspaces.grouping import group_points
from oddrows.subspaces.lattice import Lattice


@given(st.permutations(range(7)), st.sets(st.integers(1, 7), min_size=1), st.integers(1, 40))
def test_families_hold_each_subspace_once(order, sizes, most):
    lattice = Lattice(np.array(order), tuple(sizes))
    families = [lattice.members(family) for family in lattice.families(most)]
    found = [tuple(np.flatnonzero(member)) for family in families for member in family]
    assert sorted(found) == sorted(s for size in sizes for s in combinations(range(7), size))
    assert lattice.count() == len(found)
    assert max(map(len, families)) <= most


@given(st.integers(0, 2**32), st.lists(st.sampled_from([2, 9, 5000, 2**41, 2**61]), min_size=1))
def test_groups_are_numbered_in_lexicographic_order(seed, spans):
    random = np.random.default_rng(seed)
    values = np.array([random.choice(random.integers(0, span, 3), 60) for span in spans])
    distinct, expected = np.unique(values, axis=1, return_inverse=True)
    group_of, groups = group_points(values, np.array(spans), np.arange(len(spans)))
    np.testing.assert_array_equal(group_of, expected)
    assert groups == distinct.shape[1]
