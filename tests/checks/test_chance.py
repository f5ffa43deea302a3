import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from oddrows.checks.common.chance import log_factorial, poisson_evidence, scarcity
from oddrows.findings.judging import as_surprise


def test_log_factorials():
    counts = np.array([0, 1, 2, 10, 1000, 10**7])
    assert log_factorial(counts) == pytest.approx([math.lgamma(n + 1) for n in counts], abs=1e-3)


@given(st.integers(2, 3000), st.floats(0, 1), st.floats(0, 1), st.floats(0, 1))
def test_scarcity_is_the_hypergeometric_tail_or_a_little_less(rows, first, second, depth):
    first, second = int(first * rows), int(second * rows)
    fewest = max(first + second - rows, 0)
    seen = fewest + int(depth * (min(first, second) - fewest))
    exact = -stats.hypergeom.logcdf(seen, rows, first, second)
    found = scarcity(*map(np.array, (seen, first, second, rows)))
    assert found <= exact + 0.01
    if exact > 5:
        assert found > exact - 0.2


@pytest.mark.parametrize(("seen", "expected"), [(1, 30.0), (5, 12.0)])
def test_poisson_evidence_is_never_overstated(seen, expected):
    assert 0 < poisson_evidence(seen, expected) <= -stats.poisson.logcdf(seen, expected)


def test_surprise_counts_powers_of_ten():
    assert as_surprise(np.array([-np.inf, math.log(99), 5000])) == pytest.approx(
        [0, 2, 5000 / math.log(10)]
    )
