"""How likely a string is as a new word of a column: letter pairs, and the use of capitals."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from oddrows.checks.words.edits import Spelled
from oddrows.compute.records import check_array

_CASES = (r"^\p{Ll}+$", r"^(?:Mc)?\p{Lu}+s?$", r"^\p{Lu}\p{Ll}+$", r"^(?:\p{Lu}\p{Ll}+)+$")
LOWER_CASE, UPPER_CASE, TITLE_CASE, CAMEL_CASE, ODD_CASE = range(5)
_SYMBOLS = 28  # The end of a word, a to z, and any other letter.
_LEAST_CASE_SHARE = 0.003
"""Any column may meet an iPhone or an eBay."""
_SMOOTHING = 10.0
"""Pairs' worth of weight for a letter's overall share, after any one letter."""


def cases_of(words: pl.Series) -> np.ndarray:
    matches = [words.str.contains(each).to_numpy() for each in _CASES]
    return np.select(matches, list(range(ODD_CASE)), ODD_CASE)


@dataclass(frozen=True, eq=False)
class Words:
    """Different words, and how often each is written."""

    texts: pl.Series
    counts: np.ndarray

    @cached_property
    def spelled(self) -> Spelled:
        return Spelled.of(self.texts.to_list())

    @cached_property
    def cases(self) -> np.ndarray:
        return cases_of(self.texts)

    @property
    def is_accented(self) -> np.ndarray:
        return self.spelled.letters.max(axis=1) > 127

    @cached_property
    def pairs(self) -> np.ndarray:
        """Word after word, each pair of neighbouring symbols as one number."""
        letters = self.spelled.letters
        folded = (letters | 32).astype(np.int64) - 96
        symbols = np.where((folded >= 1) & (folded <= 26), folded, 27) * (letters > 0)
        before = np.pad(symbols[:, :-1], ((0, 0), (1, 0)))
        return (before * _SYMBOLS + symbols)[before + symbols > 0]

    def take(self, which: np.ndarray) -> "Words":
        return Words(self.texts[which], self.counts[which])


@dataclass(frozen=True, eq=False)
class Letters:
    pairs: np.ndarray
    """How many of the column's different words have each pair of symbols."""
    cases: np.ndarray

    def __post_init__(self) -> None:
        check_array(self.pairs, np.float64, (_SYMBOLS**2,))
        check_array(self.cases, np.float64, (ODD_CASE + 1,))

    @classmethod
    def fit(cls, words: Words, weights: np.ndarray) -> Self:
        pairs = np.bincount(words.pairs, weights.repeat(words.spelled.lengths + 1), _SYMBOLS**2)
        return cls(pairs, np.bincount(words.cases, weights, ODD_CASE + 1))

    def probability(self, words: Words, own: np.ndarray) -> np.ndarray:
        """Each word's, leaving out the weight ``own`` that it had in the counts."""
        table, sizes = self.pairs.reshape(_SYMBOLS, _SYMBOLS), words.spelled.lengths + 1
        overall = (table.sum(axis=0) + 1) / (table.sum() + _SYMBOLS)
        before, after = np.divmod(words.pairs, _SYMBOLS)
        seen = np.maximum(self.pairs[words.pairs] - own.repeat(sizes), 0)
        steps = (seen + _SMOOTHING * overall[after]) / (table.sum(axis=1)[before] + _SMOOTHING)
        case = (np.maximum(self.cases[words.cases] - own, 0) + 0.5) / (self.cases.sum() + 2.5)
        case = np.maximum(case, _LEAST_CASE_SHARE)
        # An odd use of capitals is one of about two for each place.
        ways = np.where(words.cases == ODD_CASE, 2 * sizes, 1)
        return np.multiply.reduceat(steps, sizes.cumsum() - sizes) * case / ways
