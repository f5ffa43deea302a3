"""Which words lie one edit apart, found by hashing and not by comparing every pair."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from oddrows.compute.records import Records

ADDED, DROPPED, SWAPPED, REPLACED = range(4)
"""What happened to a letter of the source."""

LONGEST = 24
_POWERS = np.cumprod(np.full(LONGEST + 2, 0x9E3779B97F4A7C15, np.uint64))


@dataclass(frozen=True, eq=False)
class Edits(Records):
    """One entry for each way in which an edit turns a source into a word."""

    word: np.ndarray
    source: np.ndarray
    kind: np.ndarray
    place: np.ndarray


@dataclass(frozen=True, eq=False)
class Spelled:
    """Words as rows of code points, with zeros after their ends."""

    letters: np.ndarray

    @classmethod
    def of(cls, words: list[str]) -> "Spelled":
        width = max(map(len, words), default=0) + 1
        return cls(np.array(words, f"U{width}").view(np.uint32).reshape(-1, width))

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.count_nonzero(self.letters, axis=1)

    @cached_property
    def _terms(self) -> np.ndarray:
        return self.letters * _POWERS[1 : self.letters.shape[1] + 1]

    @cached_property
    def _hashes(self) -> np.ndarray:
        return self._terms.sum(axis=1, keepdims=True)

    def whole(self) -> pl.DataFrame:
        return _listed(self._hashes, np.ones_like(self._hashes, bool))

    def without_one(self) -> pl.DataFrame:
        shifted = (self.letters * _POWERS[: self.letters.shape[1]]).cumsum(axis=1)
        before = self._terms.cumsum(axis=1) - self._terms
        return _listed(before + shifted[:, -1:] - shifted, self.letters > 0)

    def with_a_blank(self) -> pl.DataFrame:
        return _listed(self._hashes - self._terms, self.letters > 0)

    def with_a_swap(self) -> pl.DataFrame:
        left, right = self.letters[:, :-1].astype(np.uint64), self.letters[:, 1:]
        steps = np.diff(_POWERS[1 : self.letters.shape[1] + 1])
        return _listed(self._hashes + (left - right) * steps, (right > 0) & (left != right))


def _listed(hashes: np.ndarray, is_valid: np.ndarray) -> pl.DataFrame:
    word, place = np.nonzero(is_valid)
    return pl.DataFrame({"hash": hashes[is_valid], "word": word, "place": place})


def one_edit_apart(words: Spelled, sources: Spelled) -> Edits:
    """Sorted by word and source. No word is listed as an edit of itself."""
    whole = sources.whole()
    joins = [
        (ADDED, words.without_one(), whole, "place"),
        (DROPPED, words.whole(), sources.without_one(), "place_right"),
        (SWAPPED, words.with_a_swap(), whole, "place"),
        (REPLACED, words.with_a_blank(), sources.with_a_blank(), "place"),
    ]
    found = pl.concat(
        left.join(right, on="hash").select("word", "word_right", kind=kind, place=place)
        for kind, left, right, place in joins
    )
    edits = Edits(*(column.to_numpy() for column in found.sort(found.columns)))
    return edits.take(words._hashes[edits.word, 0] != sources._hashes[edits.source, 0])
