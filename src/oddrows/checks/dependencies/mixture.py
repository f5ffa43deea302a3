"""Are the exceptions to a key slips, or is there simply more than one right value?

A group of rows with one key has either one value plus slips, which strike all groups at about
the same rate, or several true values, as in a Dirichlet process. The rate of slips, the share
of varied groups and their concentration are integrated over a grid.
"""

from dataclasses import dataclass

import numpy as np

from oddrows.checks.common.chance import log_factorial

_SLIP_RATES = np.geomspace(0.4, 1e-7, 30)
_COMMON_RATE = 0.01
"""Up to this rate of slips all magnitudes are as likely; higher ones are less so in proportion."""
_RATE_PER_GROUP = 0.01
"""A few groups can have the same rate by chance, so it takes ten to believe in a rate of 10%."""
_RATE_SHAPE = 20
"""Groups' rates of slips may differ by about a quarter."""
_CONCENTRATIONS = np.array([0.03, 0.1, 0.3, 1, 3, 10])
_VARIED_SHARES = np.array([0, 0.001, 0.01, 0.03, 0.1, 0.3, 0.6, 1])
# Judgements: a column with many varied groups is no key, and then nothing counts as a slip.
_PRIOR_WITH_SLIPS = np.array([0.3, 0.1, 0.08, 0.04, 0, 0, 0, 0])
_PRIOR_WITHOUT = np.array([0.06, 0.02, 0.02, 0.02, 0.06, 0.1, 0.1, 0.1])
_KEY_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Mixture:
    slipped: np.ndarray
    """Per group, the probability that its exceptions are slips."""
    next_slipped: np.ndarray
    """The same for one more row that is an exception."""
    is_key: float
    """The probability that nearly all groups have one true value."""
    rate: float


def are_uneven(sizes: np.ndarray, agreeing: np.ndarray) -> bool:
    """A quick test that spares most fits: are the exceptions plainly no slips of one rate?"""
    sizes, exceptions = sizes[sizes > 1], (sizes - agreeing)[sizes > 1]
    rates = np.append(_SLIP_RATES[_highest_rate(sizes) >= _SLIP_RATES], 0)
    expected = rates[:, None] * sizes
    # The root of a count has a standard deviation of a half.
    is_off = np.abs(np.sqrt(exceptions) - np.sqrt(expected)) > 2 + 0.4 * np.sqrt(expected)
    return bool(is_off.mean(axis=1).min() > 2 * _KEY_SHARE)


def _highest_rate(sizes: np.ndarray) -> float:
    return max(_RATE_PER_GROUP * np.count_nonzero(sizes > 1), 3 / sizes.sum())


def fit_mixture(sizes: np.ndarray, exceptions: np.ndarray) -> Mixture:
    """Per group, its rows and how many of them lack its commonest value."""
    top = int(sizes.max()) + 1
    shapes, shape, groups = np.unique(
        sizes * top + exceptions, return_inverse=True, return_counts=True
    )
    size, odd = np.divmod(shapes, top)
    rates = _SLIP_RATES[(_SLIP_RATES * sizes.sum() >= 0.3) & (_highest_rate(sizes) >= _SLIP_RATES)]
    rate_prior = np.minimum(_COMMON_RATE / rates, 1)
    prior = np.vstack([_PRIOR_WITHOUT, np.outer(rate_prior / rate_prior.sum(), _PRIOR_WITH_SLIPS)])
    single, varied = _likelihoods(np.maximum(size, 1), odd, rates)
    with np.errstate(divide="ignore"):
        logs = np.log(single + varied + 1e-300) @ groups + np.log(prior)[:, :, None]
    posterior = np.exp(logs - logs.max())
    posterior /= posterior.sum()
    slipped = np.tensordot(posterior, single / (single + varied + 1e-300), 3)
    # With one more exception, the rate of slips is no longer 0 or nearly so.
    next_single, next_varied = _likelihoods(size + 1, odd + (size > 0), rates)
    change = np.tensordot(posterior, (next_single + next_varied) / (single + varied + 1e-300), 3)
    next_slipped = np.tensordot(posterior, next_single / (single + varied + 1e-300), 3) / (
        change + 1e-300
    )
    is_key = posterior[:, _VARIED_SHARES <= _KEY_SHARE].sum()
    return Mixture(
        slipped[shape],
        next_slipped[shape],
        float(is_key),
        float(posterior.sum(axis=(1, 2))[1:] @ rates),
    )


def _likelihoods(size: np.ndarray, odd: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, ...]:
    """Of one value and of several, by rate, share, concentration and group; scaled per group."""
    slips = _log_beta_binomial(odd, size, _RATE_SHAPE, _RATE_SHAPE * (1 / rates[:, None] - 1))
    slips = np.vstack([np.where(odd == 0, 0, -np.inf), slips])
    # One row's value takes a Beta(1, concentration) share of the others.
    several = _log_beta_binomial(odd, size - 1, _CONCENTRATIONS[:, None], 1)
    several += np.log(size / (size - odd) / (1 + (2 * odd >= size)))
    # Slips strike varied groups too, so a group with far too few exceptions refutes the rate.
    is_short = odd < np.append(0, rates)[:, None] * size
    spared = np.exp(np.where(is_short, np.minimum(slips + np.log(size), 0), 0))[:, None, None]
    shares = _VARIED_SHARES[:, None, None]
    return np.exp(slips)[:, None, None] * (1 - shares), np.exp(several) * shares * spared


def _log_beta_binomial(
    count: np.ndarray, total: np.ndarray, first: np.ndarray | float, second: np.ndarray | float
) -> np.ndarray:
    def rising(start: np.ndarray | float, steps: np.ndarray) -> np.ndarray:
        return _log_gamma(start + steps) - _log_gamma(np.asarray(start))

    ways = _log_gamma(total + 1) - _log_gamma(count + 1) - _log_gamma(total - count + 1)
    return (
        ways + rising(first, count) + rising(second, total - count) - rising(first + second, total)
    )


def _log_gamma(x: np.ndarray) -> np.ndarray:
    return log_factorial(x + 1) - np.log(x * (x + 1))
