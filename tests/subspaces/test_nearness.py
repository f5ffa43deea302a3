import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oddrows.subspaces.nearness import mean_nearest, mean_nearest_by_cell


@given(st.integers(0, 2**32), st.integers(0, 3), st.integers(5, 70))
def test_mean_nearest_against_sorting(seed, numbers, count):
    random = np.random.default_rng(seed)
    reference, queries = (random.integers(-3, 4, (3, n), np.int32) for n in (count, 9))
    gaps = abs(queries[:, :, None] - reference[:, None, :])
    distances = np.sort(gaps[:numbers].sum(axis=0) / 4 + (gaps[numbers:] > 0).sum(axis=0))
    ks = [2, count, 5]
    expected = [distances[:, :k].mean(axis=1) for k in ks]
    np.testing.assert_allclose(mean_nearest(reference, queries, numbers, 4, ks), expected)


@given(st.integers(0, 2**32), st.integers(1, 3))
def test_counts_by_cell_against_sorting(seed, axes):
    rows = np.random.default_rng(seed).integers(0, 4, (40, axes))
    counts = np.zeros((4,) * axes, int)
    np.add.at(counts, tuple(rows.T), 1)
    found = mean_nearest_by_cell(counts, (0.1, 0.5))
    for cell in np.ndindex(counts.shape):
        distances = np.sort(((rows != cell) | (rows == 0)).sum(axis=1))
        assert np.isclose(found[cell], (distances[:4].mean() + distances[:20].mean()) / 2)
