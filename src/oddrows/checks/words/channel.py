"""Is a word a slip of another, or a word of its own?

Slips arise in proportion to how often their source is written, at any place and with any letter,
at a rate that EM learns. True words arise as the column's letters suggest, or as plausible
variants of another word, such as a plural or a second spelling of a surname.

The constants were chosen on the tuning half of the dirty tables and on the real ones.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oddrows.checks.common.chance import log_factorial
from oddrows.checks.words.candidates import DOUBLING, ENDING, Candidates
from oddrows.checks.words.edits import ADDED, SWAPPED
from oddrows.checks.words.letters import ODD_CASE, TITLE_CASE, Letters
from oddrows.compute.records import check_array

_VARIANTS = np.array([0.02, 0.02, 0.005, 0.04, 0.03, 0.01])
"""True variants per word, by the group of the edit."""
_BY_LENGTH = np.array([4.0, 1.0, 0.3])
"""Times as many for words of up to four letters, of up to six, and of more."""
_FOR_NAMES = 3
"""Times as many for capitalised words, which are mostly names."""
_COMMON = 9
"""Common words have more true variants, by the root of their count up to this one."""

_PRIOR_SLIPS, _PRIOR_WRITTEN = 0.25, 500
"""Before the column has shown any, one written word in 500 has a slip, of any of four kinds."""
_COPIED = 0.05
"""The chance that a slip is made or copied once more."""
_ALPHABET, _TYPICAL_LETTER, _LIKELIEST_LETTER = 26, 0.07, 0.3
_MOST_GAIN = 4_000
"""How much likelier mended capitals make a word. Its letters add nothing: names are foreign."""
_MOST_COUNT = 30
_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Channel:
    letters: Letters
    slips: np.ndarray
    """The share of written words that have each kind of slip."""
    words_by_count: np.ndarray
    """How many true words are written once, twice and so on."""

    def __post_init__(self) -> None:
        check_array(self.slips, np.float64, (4,))
        check_array(self.words_by_count, np.float64, (_MOST_COUNT + 1,))

    @classmethod
    def fit(cls, found: Candidates, lifts: np.ndarray) -> tuple[Self, np.ndarray]:
        """The channel, and each candidate's chance. The known words are the words themselves."""
        words, slips = found.words, np.full(4, 0.005)
        is_true = np.where(words.cases == ODD_CASE, 0.1, 1.0)
        for _ in range(_ROUNDS if len(found.word) else 1):
            by_count = np.bincount(np.minimum(words.counts, _MOST_COUNT), is_true, _MOST_COUNT + 1)
            by_count[1:] += is_true.sum() / (10 * np.arange(1, _MOST_COUNT + 1) ** 2)
            letters = Letters.fit(words, is_true)
            # A slip is no source of others.
            trust = np.append(is_true, 1.0)[np.minimum(found.source, len(is_true))]
            channel = cls(letters, slips, by_count)
            chances = channel.posterior(found, is_true[found.word], lifts * trust)
            is_true = 1 - np.bincount(found.word, chances, len(is_true))
            counts = np.bincount(found.kind, chances * found.each_word.counts, 4) + _PRIOR_SLIPS
            # True words are seldom a swap or an unlikely letter apart, so those rates are known
            # best, and they bound the others.
            counts = np.minimum((counts + counts.mean()) / 2, 2 * (counts[ADDED] + counts[SWAPPED]))
            slips = counts / (words.counts.sum() + _PRIOR_WRITTEN)
        return cls(letters, slips, by_count), chances

    def posterior(self, found: Candidates, own: np.ndarray, lifts: np.ndarray) -> np.ndarray:
        """Each candidate's chance. ``own`` is the weight that its word had in ``letters``."""
        if not len(found.word):
            return np.empty(0)
        words, sources = found.each_word, found.each_source
        alone = self.letters.probability(words, own)
        of_source = self.letters.probability(sources, 1.0 * (sources.counts > 0))
        as_common = self.words_by_count[np.clip(words.counts, 1, _MOST_COUNT)]
        most = alone * _MOST_GAIN / np.where(found.kind == ADDED, _TYPICAL_LETTER, 1)
        slip = self._as_slip(found, np.minimum(of_source, most)) * lifts
        variant = _as_variant(found, alone / of_source) * as_common / self.words_by_count.sum()
        return slip / (np.bincount(found.word, slip + variant)[found.word] + as_common * alone)

    def _as_slip(self, found: Candidates, of_source: np.ndarray) -> np.ndarray:
        """The chance that slips write a word as often as it is, shared among its sources."""
        sources, count = found.each_source, np.maximum(found.each_word.counts, 1)
        length = sources.spelled.lengths
        # A source that is never written is as likely as any new word.
        written = np.where(sources.counts > 0, sources.counts, self.words_by_count[1] * of_source)
        ways = [(length + 1) * _ALPHABET, length, length - 1, length * _ALPHABET]
        expected = self.slips[found.kind] * written / np.choose(found.kind, ways)
        total = np.bincount(found.word, expected)[found.word]
        anew = np.exp(count * np.log(total) - total - log_factorial(count))
        copied = np.minimum(total, 1.0) * _COPIED ** (count - 1.0)
        return np.maximum(anew, copied) * expected / total


def _as_variant(found: Candidates, ratio: np.ndarray) -> np.ndarray:
    """The chance that the source has this true variant, whose letters are ``ratio`` as likely."""
    sources = found.each_source
    length = sources.spelled.lengths
    scale = np.choose(found.kind, [1.0, _TYPICAL_LETTER, 1.0, _TYPICAL_LETTER])
    most = np.choose(found.kind, [_LIKELIEST_LETTER, 1.0, 1.0, _LIKELIEST_LETTER])
    # Letter pairs are a rough guide, so their ratio counts by its root.
    plausible = np.where(
        found.group == DOUBLING, 1, np.sqrt(most * np.minimum(scale * ratio, most))
    )
    rate = _VARIANTS[found.group] * _BY_LENGTH[np.digitize(length, (5, 7))]
    rate *= np.sqrt(np.minimum(sources.counts, _COMMON))
    rate *= np.where(found.each_word.cases == TITLE_CASE, _FOR_NAMES, 1)
    return rate * plausible / np.where(found.group >= ENDING, 1, length)
