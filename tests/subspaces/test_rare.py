"""An identifier beside a number. Its exactness is tested with the other paths."""

import numpy as np
import pytest

from oddrows.subspaces.lists import Lists
from tests.subspaces.test_paths import factors

ROWS = 20_000


@pytest.mark.parametrize("rows_per_id", [1, 3, 30])
def test_ties_beside_an_identifier_are_not_listed(rows_per_id, monkeypatch):
    listed, first = [], Lists.first

    def counted(lists, points):
        listed.append(lists.starts[points])
        return first(lists, points)

    monkeypatch.setattr(Lists, "first", counted)
    random = np.random.default_rng(0)
    ids, amounts = np.arange(ROWS) // rows_per_id, random.geometric(0.3, ROWS).astype(float)
    factors([ids, amounts], [[1, 1]], 20)
    assert 0 < sum(listed) < ROWS
