import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

from oddrows.latent.optimizers import minimize

pytestmark = pytest.mark.parametrize("optimizer", ["lbfgs", "scg"])


def test_finds_the_bottom_of_a_curved_valley(optimizer):
    found = minimize(lambda x: (rosen(x), rosen_der(x)), np.array([-1.2, 1.0]), optimizer, 500)
    np.testing.assert_allclose(found.best_point, 1, atol=1e-3)
    assert 0 < found.iterations <= found.evaluations


@pytest.mark.parametrize("failure", ["raise", "nan"])
def test_backs_off_where_the_function_fails(optimizer, failure):
    def narrow(x):
        if np.abs(x).max() < 0.3:
            root = np.sqrt(1e-4 + x @ x)
            return root, x / root
        if failure == "raise":
            raise np.linalg.LinAlgError
        return np.nan, x * np.nan

    found = minimize(narrow, np.array([0.2, -0.1]), optimizer, 100)
    assert found.failures
    np.testing.assert_allclose(found.best_point, 0, atol=1e-3)


def test_keeps_the_start_if_nothing_can_be_evaluated(optimizer):
    found = minimize(lambda x: (np.inf, x), np.ones(2), optimizer, 10)
    assert found.best_point.tolist() == [1, 1]
