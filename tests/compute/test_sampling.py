import numpy as np
import pytest

from oddrows.compute.sampling import content_sample


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_rows_and_columns_does_not_matter(seed):
    random = np.random.default_rng(seed)
    same_counts = [random.permutation(np.arange(500) % 2) for _ in range(6)]
    table = np.array([*same_counts, random.integers(0, 9, 500)])
    rows, columns = random.permutation(500), random.permutation(7)
    chosen = rows[content_sample(list(table[columns][:, rows]), 50)]
    np.testing.assert_array_equal(table[:, chosen], table[:, content_sample(list(table), 50)])


def test_repeated_rows_keep_their_share():
    column = np.append(np.zeros(700), np.arange(1, 301))
    assert abs(np.count_nonzero(column[content_sample([column], 100)] == 0) - 70) <= 1


def test_a_short_table_is_taken_whole():
    assert sorted(content_sample([np.arange(5.0)], 9)) == list(range(5))
    assert not len(content_sample([np.empty(0)], 9))


def test_the_draw_behind_released_scores_stays_the_same():
    columns = [
        np.array([1.5, -0.0, np.nan, 7.0, 2.0, 9.0]),
        np.array([3, 0, -1, 0, 2, 2], np.int32),
    ]
    assert content_sample(columns, 6).tolist() == [1, 4, 0, 2, 3, 5]
