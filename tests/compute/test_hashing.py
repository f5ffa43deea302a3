import numpy as np

from oddrows.compute.hashing import row_hashes


def test_the_bits_that_models_store_stay_the_same():
    columns = [np.array([1.5, -0.0, np.nan]), np.array([3, 0, -1], np.int32)]
    assert row_hashes(columns).tolist() == [
        6106459610901327647,
        5807750865143411619,
        3691014855476888380,
    ]


def test_zeros_are_alike_and_so_are_missing_values():
    hashes = row_hashes([np.array([0.0, -0.0, np.nan, -np.nan, np.inf])])
    assert hashes[0] == hashes[1] != hashes[2] == hashes[3] != hashes[4]
