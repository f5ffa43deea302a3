"""Values that are a slip away from a commoner value of their column."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from oddrows.checks.common.vocabulary import Vocabulary, position_of, vocabulary
from oddrows.checks.protocol import LIKELY, SURE, Check, Profiled, Reason, Suspects
from oddrows.checks.spelling.channel import Channel
from oddrows.checks.spelling.context import context_ratios
from oddrows.checks.spelling.edits import Pairs, affordable_originals, near_pairs
from oddrows.checks.spelling.rates import Candidates, Rates
from oddrows.checks.spelling.respelt import Respelt, as_reason, as_suspects
from oddrows.checks.spelling.variants import folded
from oddrows.tables.cells import MISSING_MARKERS

_WORTH_SHOWING = 0.2
_CONVINCING = math.log(2_000)
"""The evidence that is flagged at the default false-alarm rate, with twenty families of tests."""
_MOST_MEASURES = 20_000
"""Different numbers or dates in a column. Past it they are measured, and not picked from a list."""


@dataclass(frozen=True, eq=False)
class Spellings:
    """One column's fitted values."""

    originals: tuple[str, ...]
    """The commonest that are no typos."""
    counts: np.ndarray
    typos: dict[str, Respelt]
    evidence: float
    """That the column has typos, allowing for the other columns."""


@dataclass(frozen=True, eq=False)
class Typos(Check):
    name = "typos"
    looks_for = "typos"

    columns: dict[str, Spellings]
    rates: Rates

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        words = {name: _merged(vocabulary(rows, name)) for name in _names(rows)}
        pairs = [_pairs(own, _doubtable(rows, name, own)) for name, own in words.items()]

        def context(name: str, own: Pairs) -> np.ndarray:
            return context_ratios(rows, name, words[name], own.text, own.original)

        return cls._learned(words, pairs, context)

    @classmethod
    def of_counts(cls, counts: dict[str, dict[str, int]]) -> Self:
        """From nothing but each category's labels and their rows."""
        none = np.empty(0, np.int32)
        words = {
            name: _merged(Vocabulary.of(list(own), np.array(list(own.values())), none))
            for name, own in sorted(counts.items())
        }
        pairs = [_pairs(own, np.ones(len(own), bool)) for own in words.values()]
        return cls._learned(words, pairs, lambda _, own: np.ones(len(own.text)))

    @classmethod
    def _learned(
        cls,
        words: dict[str, Vocabulary],
        pairs: list[Pairs],
        context: Callable[[str, Pairs], np.ndarray],
    ) -> Self:
        channel = _channel(list(words.values()), pairs)
        fit = channel.fit(np.ones(len(channel.pairs.value)))
        doubted = np.bincount(channel.column, fit.probability >= _WORTH_SHOWING / 10, len(words))
        if doubted.any():
            ratios = [
                context(name, own) if some else np.ones(len(own.text))
                for name, own, some in zip(words, pairs, doubted, strict=True)
            ]
            fit = channel.fit(np.concatenate(ratios))
        # Typos in some columns make them believable in the next.
        alone = fit.evidence - math.log(max(len(words), 1))
        elsewhere = np.count_nonzero(alone >= _CONVINCING) - (alone >= _CONVINCING)
        evidence = alone + np.log1p(elsewhere * math.exp(_CONVINCING))
        texts, counts = [text for own in words.values() for text in own.texts], channel.counts
        typos: list[dict[str, Respelt]] = [{} for _ in words]
        for value, original, probability in _best(channel.pairs, fit.probability, fit.share):
            column, own, usual = channel.column[value], int(counts[value]), int(counts[original])
            weight = _evidence(fit.probability[value], evidence[column])
            # Of two that are equally common, either may be the typo.
            probability *= 1 if own < usual else LIKELY - 0.01
            typos[column][texts[value]] = Respelt(texts[original], own, usual, probability, weight)
        columns = {}
        for (name, each), found, weight in zip(
            words.items(), typos, evidence.tolist(), strict=True
        ):
            likely = {text for text, entry in found.items() if entry.probability >= LIKELY}
            searched = each.texts[: affordable_originals(len(each))]
            kept = [at for at, text in enumerate(searched) if text not in likely]
            originals = tuple(each.texts[at] for at in kept)
            columns[name] = Spellings(originals, each.counts[kept], found, weight)
        return cls(columns, fit.rates)

    def detect(self, rows: Profiled) -> list[Suspects]:
        suspects = []
        for at, (name, spellings) in enumerate(self.columns.items()):
            words, found = vocabulary(rows, name), spellings.typos
            if found:
                # A variant of a typo is a typo.
                by_fold = {folded(text): entry for text, entry in found.items()}
                found = {t: by_fold[key] for t in words.texts if (key := folded(t)) in by_fold}
            if not rows.fitted:
                found = self._unseen_typos(rows, at, name) | found
            if found:
                suspects.append(as_suspects(rows, name, words, found))
        return suspects

    def _unseen_typos(self, rows: Profiled, at: int, name: str) -> dict[str, Respelt]:
        spellings, words = self.columns[name], vocabulary(rows, name)
        column = rows.encoded.schema.columns[position_of(rows, name)]
        is_unseen = _unreadable(rows, name, words)
        if column.kind == "category":
            is_unseen[words.of_row[rows.encoded.values[position_of(rows, name)] < 0]] = True
        texts = [words.texts[word] for word in np.flatnonzero(is_unseen)]
        if known := texts and {folded(text) for text in (*column.labels, *spellings.originals)}:
            texts = [
                text for text in texts if folded(text) not in known and text not in MISSING_MARKERS
            ]
        roles = rows.encoded.schema.roles
        is_growing = name in (*roles.moving, *roles.growing)
        near = near_pairs(texts, spellings.originals, np.full(len(texts), len(spellings.originals)))
        pairs = Candidates.of(near.text, near.original, near.edits)
        weights = self.rates.weights(pairs, at, spellings.counts)
        # The next month and the next customer are a digit away from an earlier one.
        weights[0][[is_growing and edit.place == "digits" for edit in near.edits]] = 0
        typo, true = (np.bincount(pairs.value, each, len(texts)) + 1e-300 for each in weights)
        found = {}
        for value, original, probability in _best(
            pairs, typo / (typo + true), weights[0] / typo[pairs.value]
        ):
            usual = int(spellings.counts[original])
            evidence = _evidence(typo[value] / (typo + true)[value], spellings.evidence)
            found[texts[value]] = Respelt(
                spellings.originals[original], 0, usual, probability, evidence
            )
        return found

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        return as_reason(rows, suspects, "It looks like a typo of", "typos of {}")

    @property
    def checked(self) -> tuple[str, ...]:
        return tuple(self.columns)


def _names(rows: Profiled) -> list[str]:
    """Categories, and numbers or dates that somebody evidently typed."""
    return sorted(
        column.name
        for at, column in enumerate(rows.encoded.schema.columns)
        if column.kind == "category"
        or (
            at in rows.encoded.unreadable
            and len(np.unique(rows.encoded.values[at])) <= _MOST_MEASURES
        )
    )


def _merged(words: Vocabulary) -> Vocabulary:
    """A column's values, each with the rows of its variants."""
    usual: dict[str, str] = {}
    names = {text: usual.setdefault(folded(text), text) for text in words.texts}
    return words.renamed(names if len(usual) < len(names) else {})


def _unreadable(rows: Profiled, name: str, words: Vocabulary) -> np.ndarray:
    mask = np.zeros(len(words), bool)
    if (odd := rows.encoded.unreadable.get(position_of(rows, name))) is not None:
        mask[words.of_row[odd]] = True
    return mask


def _doubtable(rows: Profiled, name: str, words: Vocabulary) -> np.ndarray:
    """One number beside another is for the checks of magnitudes."""
    is_number = rows.encoded.schema.columns[position_of(rows, name)].kind == "number"
    return _unreadable(rows, name, words) | (not is_number)


def _pairs(words: Vocabulary, doubtable: np.ndarray) -> Pairs:
    doubtable = doubtable & [text not in MISSING_MARKERS for text in words.texts]
    originals = words.texts[: affordable_originals(len(words))]
    return near_pairs(words.texts, originals, np.arange(len(words)) * doubtable)


def _channel(words: list[Vocabulary], pairs: list[Pairs]) -> Channel:
    def joined(parts: Iterator[np.ndarray]) -> np.ndarray:
        return np.concatenate([np.empty(0, np.int64), *parts])

    sizes = np.array([len(own) for own in words], np.int64)
    placed = list(zip(pairs, np.cumsum(sizes) - sizes, strict=True))
    candidates = Candidates.of(
        joined(own.text + start for own, start in placed),
        joined(own.original + start for own, start in placed),
        [edit for own in pairs for edit in own.edits],
    )
    searched = joined(np.arange(size) < affordable_originals(size) for size in sizes)
    column = np.repeat(np.arange(len(words)), sizes)
    return Channel(len(words), column, joined(own.counts for own in words), searched, candidates)


def _evidence(probability: float, of_column: float) -> float:
    """A value is flagged with its column, or by itself from odds of 99 to 1."""
    odds = probability / max(1 - probability, 1e-12)
    return float(max(of_column, _CONVINCING + math.log(odds / 99)))


def _best(
    pairs: Candidates, probability: np.ndarray, share: np.ndarray
) -> Iterator[tuple[int, int, float]]:
    """Each doubted value, with its likeliest original and its probability."""
    order = np.lexsort((pairs.original, -share, pairs.value))
    best = order[np.unique(pairs.value[order], return_index=True)[1]]
    best = best[probability[pairs.value[best]] >= _WORTH_SHOWING]
    chance = probability[pairs.value[best]]
    # A suggestion that is applied unasked must be as sure as the error.
    chance = np.where(chance * share[best] < SURE, np.minimum(chance, SURE - 0.01), chance)
    return zip(
        pairs.value[best].tolist(), pairs.original[best].tolist(), chance.tolist(), strict=True
    )
