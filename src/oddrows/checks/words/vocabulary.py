"""A column's words, and which of them are misspelt."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddrows.checks.words.candidates import Candidates
from oddrows.checks.words.channel import Channel
from oddrows.checks.words.edits import LONGEST
from oddrows.checks.words.letters import Words
from oddrows.compute.records import check_array

WORD = r"[\pL\pM\d]+"
_SHARED_BY = 5
"""How many different values of an id or free text must have a word for a model to keep it."""
_WORTH_A_LOOK = 0.25
_SURE_OF_SOURCE = 0.9
_DOUBT = 0.2


@dataclass(frozen=True)
class Slip:
    probability: float
    source: str
    is_sure: bool
    """Whether no other source comes close."""
    count: int
    source_count: int


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """What a model keeps of a column's words."""

    column: str
    words: tuple[str, ...]
    counts: np.ndarray
    channel: Channel

    def __post_init__(self) -> None:
        check_array(self.counts, np.int64, (len(self.words),))

    def slips_among(self, texts: pl.Series) -> dict[str, Slip]:
        """The misspelt ones of some different words, each judged on its own."""
        known = pl.Series(self.words, dtype=pl.String)
        texts = texts.filter(_is_word(texts))
        if not len(texts):
            return {}
        counts = _folded_counts(texts, known, self.counts)
        found = Candidates.between(Words(texts, counts), Words(known, self.counts))
        unseen = np.zeros(len(found.word))
        return _slips(found, self.channel.posterior(found, unseen, unseen + 1))


def learn(
    column: str, texts: pl.Series, counts: np.ndarray, is_private: bool
) -> tuple[Vocabulary, Vocabulary, dict[str, Slip]] | None:
    """All that is known of a column's words, the part that may be saved, and the slips."""
    written = pl.DataFrame({"word": texts.str.extract_all(WORD), "rows": counts})
    written = written.with_row_index("value").explode("word")
    frame = written.group_by("word").agg(pl.sum("rows"), values=pl.len()).sort("word")
    frame = frame.filter(_is_word(frame["word"]))
    words, own = frame["word"], frame["rows"].to_numpy()
    if len(words) < 10 or words.str.len_chars().max() < 4:  # type: ignore[operator]
        return None
    found = Candidates.between(Words(words, _folded_counts(words, words, own)), Words(words, own))
    channel, chances = Channel.fit(found, found.lifts(written))
    slips = _slips(found, chances)
    whole = Vocabulary(column, tuple(words), own, channel)
    if not is_private:
        return whole, whole, slips
    is_kept = ((frame["values"] >= _SHARED_BY) & ~words.is_in(texts.implode())).to_numpy().copy()
    # A true neighbour that is not kept would look like a slip in new rows, so its source goes too.
    is_true = np.bincount(found.word, chances, len(words)) < 0.5
    misleading = found.source[(is_true & ~is_kept)[found.word]]
    is_kept[misleading[misleading < len(words)]] = False
    return whole, Vocabulary(column, tuple(words.filter(is_kept)), own[is_kept], channel), slips


def corrected(text: str, slips: dict[str, Slip], known: set[str]) -> str | None:
    """The text with each slip undone; None if it is unclear how."""
    parts = re.split(r"([^\W_]+)", text)
    worst = max((slips[part].probability for part in parts if part in slips), default=0.0)
    for at in range(1, len(parts), 2):
        slip = slips.get(parts[at])
        if slip is None or _move_mark(parts, at, slip.source, known):
            continue
        # One doubtful word is enough to spoil a suggestion for the whole cell.
        if not slip.is_sure or slip.probability < worst - _DOUBT:
            return None
        parts[at] = slip.source
    return "".join(parts) if "".join(parts) != text else None


def _is_word(texts: pl.Series) -> pl.Series:
    """Letters among digits are codes, which lie an edit apart by nature."""
    return texts.str.contains(r"^\pL+$") & texts.str.len_chars().is_between(2, LONGEST)


def _move_mark(parts: list[str], at: int, source: str, known: set[str]) -> bool:
    """Swap a letter with the space beside it, if that makes more of the two words known."""
    for left in (at - 2, at):
        if 0 < left < len(parts) - 2 and len(parts[left + 1]) == 1:
            first, second = parts[left], parts[left + 2]
            for pair in ((first[:-1], first[-1] + second), (first + second[0], second[1:])):
                after, before = (
                    sum(len(word) < 2 or word.isdigit() or word in known for word in words)
                    for words in (pair, (first, second))
                )
                is_plain = all(word.isupper() or word.istitle() for word in pair)
                if after > before and (after == 2 or (source in pair and is_plain)):
                    parts[left], parts[left + 2] = pair
                    return True
    return False


def _folded_counts(texts: pl.Series, known: pl.Series, counts: np.ndarray) -> np.ndarray:
    """How often each word is written, in any case."""
    by_word = (
        pl.DataFrame({"word": known.str.to_lowercase(), "rows": counts}).group_by("word").sum()
    )
    wanted = texts.str.to_lowercase().to_frame("word")
    return (
        wanted.join(by_word, "word", "left", maintain_order="left")["rows"].fill_null(0).to_numpy()
    )


def _slips(found: Candidates, chances: np.ndarray) -> dict[str, Slip]:
    frame = pl.DataFrame({"word": found.word, "source": found.source, "chance": chances})
    frame = frame.group_by("word", "source", maintain_order=True).sum()
    frame = frame.sort("chance", descending=True, maintain_order=True)
    frame = frame.group_by("word").agg(pl.first("source"), pl.sum("chance"), best=pl.max("chance"))
    words, sources = found.words, found.sources
    return {
        words.texts[word]: Slip(
            chance,
            sources.texts[source],
            best >= _SURE_OF_SOURCE * chance,
            int(words.counts[word]),
            int(sources.counts[source]),
        )
        for word, source, chance, best in frame.filter(
            pl.col("chance") >= _WORTH_A_LOOK
        ).iter_rows()
    }
