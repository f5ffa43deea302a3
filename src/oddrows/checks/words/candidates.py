"""The ways in which a column's words might have come from commoner ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from oddrows.checks.words.edits import DROPPED, REPLACED, one_edit_apart
from oddrows.checks.words.letters import ODD_CASE, TITLE_CASE, UPPER_CASE, Words, cases_of

ENDING, DOUBLING = 4, 5
"""Beside the four kinds of edit: one at the end of a word, and one of a double letter."""

_MOST_LIFT = 50


@dataclass(frozen=True, eq=False)
class Candidates:
    words: Words
    sources: Words
    word: np.ndarray
    source: np.ndarray
    kind: np.ndarray
    group: np.ndarray
    """The kind of edit, ``ENDING`` or ``DOUBLING``."""

    @classmethod
    def between(cls, words: Words, known: Words) -> Self:
        """The sources are the known words, and after them some that are never written."""
        sources = _with_mended(known, words)
        edits = one_edit_apart(words.spelled, sources.spelled)
        is_commoner = sources.counts[edits.source] > words.counts[edits.word]
        is_odd = ((words.cases == ODD_CASE) & ~words.is_accented)[edits.word]
        # An accent or another script makes a word foreign, not wrong.
        is_foreign = words.is_accented[edits.word] & ~sources.is_accented[edits.source]
        is_sound = sources.cases[edits.source] != ODD_CASE
        edits = edits.take((is_commoner | is_odd) & ~is_foreign & is_sound)

        sides = words.spelled.letters[edits.word], sources.spelled.letters[edits.source]
        width = max(side.shape[1] for side in sides) + 1
        mine, theirs = (np.pad(side, ((0, 0), (0, width - side.shape[1]))) for side in sides)
        each, longer = np.arange(len(edits)), np.where(edits.kind[:, None] == DROPPED, theirs, mine)
        here, after, before = (longer[each, edits.place + step] for step in (0, 1, -1))
        is_double = (edits.kind <= DROPPED) & ((here == after) | (here == before))
        group = np.select([is_double, after == 0], [DOUBLING, ENDING], edits.kind)
        is_case = (edits.kind == REPLACED) & (here | 32 == theirs[each, edits.place] | 32)
        arrays = (edits.word, edits.source, edits.kind, group)
        return cls(words, sources, *(array[~is_case] for array in arrays))

    @cached_property
    def each_word(self) -> Words:
        return self.words.take(self.word)

    @cached_property
    def each_source(self) -> Words:
        return self.sources.take(self.source)

    def lifts(self, written: pl.DataFrame) -> np.ndarray:
        """For each, how much likelier a word beside it is beside the source than anywhere.

        ``written`` has each ``value``'s words in their order, and its ``rows``.
        """
        if not len(self.word):
            return np.empty(0)
        word, rows, value = pl.col("word"), pl.col("rows"), pl.col("value")
        ids = word.replace_strict(self.words.texts, np.arange(len(self.words.texts)), default=None)
        written = written.with_columns(ids).drop_nulls()
        sides = pl.concat(
            written.with_columns(beside=word.shift(step) * 2 + (step > 0)).filter(
                value == value.shift(step)
            )
            for step in (1, -1)
        )
        given = (rows - 0.5) / (rows.sum().over("word") / 2 + 1)
        overall = rows.sum().over("beside") / written["rows"].sum()
        pairs = sides.group_by("word", "beside").agg(rows.sum())
        pairs = pairs.select("word", "beside", lift=given / overall)
        best = (
            pl.DataFrame({"word": self.word, "source": self.source})
            .with_row_index("candidate")
            .join(pairs.drop("lift"), "word")
            .join(pairs.rename({"word": "source"}), ["source", "beside"])
            .group_by("candidate")
            .agg(pl.max("lift"))
        )
        lifts = np.ones(len(self.word))
        # Half of a word's company is taken to be chance.
        lifts[best["candidate"].to_numpy()] = np.clip(best["lift"].to_numpy() / 2, 1, _MOST_LIFT)
        return lifts


def _with_mended(known: Words, words: Words) -> Words:
    """The known words, and unwritten ones that would mend a word's odd capitals."""
    mended = set()
    for word in words.texts.filter(words.cases == ODD_CASE).to_list():
        mended.add(word[1] + word[0] + word[2:])
        mended |= {word[:at] + word[at + 1 :] for at, letter in enumerate(word) if letter.islower()}
    new = pl.Series(sorted(mended), dtype=pl.String)
    is_plain = np.isin(cases_of(new), (UPPER_CASE, TITLE_CASE))
    new = new.filter(is_plain & ~new.is_in(known.texts.implode()).to_numpy())
    return Words(pl.concat([known.texts, new]), np.pad(known.counts, (0, len(new))))
