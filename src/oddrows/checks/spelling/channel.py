"""Which explains a value better: a typo of a commoner one, or a value of its own?

Typos of an original arrive in proportion to its rows. True values that lie an edit from another
arrive in proportion to the number of values, at a rate that depends on the kind of edit: high for
a digit in a code, low for two swapped letters in a word. EM learns both rates, and judges each
value by what the other values teach.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddrows.checks.spelling.rates import (
    KINDS,
    Candidates,
    Rates,
    count_shares,
    neighbour_rates,
    slip_shares,
    typo_rates,
)

_DISPERSION = 4
"""The shape of the gamma by which one slip, or one word, is likelier than another."""
_COPIED = 0.4
"""A typo is copied to n rows with this chance over n squared, so a quarter of them are copied."""
_RARER = 5
"""EM starts from values this many times rarer than their originals. Copies seldom get further."""
_ROUNDS = 10
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Fit:
    probability: np.ndarray
    """Per value, of being a typo."""
    share: np.ndarray
    """Per pair, of being the value's original if it is a typo."""
    evidence: np.ndarray
    """Per column, the log of the likelihood ratio for having any typos."""
    rates: Rates


@dataclass(frozen=True, eq=False)
class Channel:
    """The values of all columns, one after another, and the pairs among them."""

    columns: int
    column: np.ndarray
    counts: np.ndarray
    searched: np.ndarray
    """Whether a value was tried as an original."""
    pairs: Candidates

    def fit(self, context: np.ndarray) -> Fit:
        """``context`` is each pair's likelihood ratio from the rest of its rows."""
        pairs, counts, value, original = (
            self.pairs,
            self.counts,
            self.pairs.value,
            self.pairs.original,
        )
        ratio = counts[value] / counts[original]
        start = (ratio <= 1 / _RARER) * np.minimum(context, 1)
        # Codes lie a character apart by nature, so other typos must show the way.
        start *= ~pairs.at_places("digits", "code") | (context > _RARER)
        probability = np.minimum(self._per_value(start), 1) * 0.9
        share, true_share = self._shares(counts[original] * context), self._shares(ratio > 0)
        slips = probability * counts
        for _ in range(_ROUNDS):
            true, made = 1 - probability, slips[value] * share
            exposure = true * counts * self.searched
            typos, rows = self._per_column(slips), self._per_column(exposure)
            rate = typo_rates(typos, rows, self.column, slips)[value]
            usual = exposure[original] * rate
            proneness = (self._others("original", made) + _DISPERSION) / (usual + _DISPERSION)
            seen = self._others("slip", made), self._others("operation", made)
            arriving = usual * proneness * slip_shares(pairs, *seen, made.sum() - slips[value])
            expected = self._per_value(arriving) + _TINY
            typed = _negative_binomial(counts, expected)
            copied = self._per_value(arriving * np.exp(-2 * _RARER * ratio)) * _COPIED / counts**2.0
            as_typo = (typed + copied) * self._per_value(arriving * context) / expected
            share = self._shares(arriving * context)

            beside, values = true[value] * true_share, self._per_column(true * self.searched)
            neighbours = self._others("kind", beside), values[self.column[value]], pairs.kind
            lying = true[original] * neighbour_rates(*neighbours) / pairs.alternatives
            true_share = self._shares(lying)
            count_share, single = count_shares(self.columns, self.column, counts, true)
            as_true = self._per_value(lying) * count_share + _TINY
            probability = as_typo / (as_typo + as_true)
            # A typo that was copied is one slip, however many rows have it.
            slips = probability * (1 + (counts - 1) * typed / (typed + copied + _TINY))

        found = np.bincount(self._groups["kind"][0], beside, self.columns * KINDS)
        rates = Rates(
            typo_rates(typos, rows, np.arange(self.columns), np.zeros(self.columns)),
            neighbour_rates(found.reshape(-1, KINDS), values[:, None], np.arange(KINDS)),
            single,
            single * self._per_column(true),
            Rates.tallied(pairs, made),
        )
        gain = np.log(as_typo + as_true) - np.log(as_true)
        return Fit(probability, share, self._per_column(gain - probability), rates)

    def _per_value(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.pairs.value, weights, len(self.counts)).astype(float)

    def _per_column(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.column, weights, self.columns).astype(float)

    def _shares(self, weights: np.ndarray) -> np.ndarray:
        return weights / (self._per_value(weights) + _TINY)[self.pairs.value]

    def _others(self, name: str, weights: np.ndarray) -> np.ndarray:
        """The sum over each pair's group, without the pairs of its own value."""
        group, own = self._groups[name]
        return np.maximum(np.bincount(group, weights)[group] - np.bincount(own, weights)[own], 0)

    @cached_property
    def _groups(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        pairs = self.pairs
        groups = {
            "original": pairs.original,
            "slip": pairs.slip,
            "operation": pairs.operation,
            "kind": self.column[pairs.value] * KINDS + pairs.kind,
        }
        return {
            name: (group, np.unique(group * len(self.counts) + pairs.value, return_inverse=True)[1])
            for name, group in groups.items()
        }


def _negative_binomial(counts: np.ndarray, mean: np.ndarray) -> np.ndarray:
    ways = sum(np.log(counts + step) for step in range(1, _DISPERSION)) - math.lgamma(_DISPERSION)
    total = np.log(mean + _DISPERSION)
    return np.exp(
        ways + counts * (np.log(mean) - total) + _DISPERSION * (math.log(_DISPERSION) - total)
    )
