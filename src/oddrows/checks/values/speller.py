"""Rare labels that look like slips for common ones."""

from collections.abc import Iterator, Sequence

_LEAST_LETTERS = 5
_LEAST_RATIO = 10
_MOST_REPEATS = 3


class Speller:
    """Knows a column's common labels, given with their counts, commonest first."""

    def __init__(self, labels: Sequence[str], counts: Sequence[int]) -> None:
        self._counts = counts
        self._by_words: dict[tuple[str, ...], int] = {}
        for position, label in enumerate(labels):
            self._by_words.setdefault(tuple(label.casefold().split()), position)
        self._words = dict.fromkeys(word for words in self._by_words for word in words)
        self._by_stub: dict[str, list[str]] = {}
        for word in self._words:
            if sum(map(str.isalpha, word)) >= _LEAST_LETTERS:
                for stub in _stubs(word):
                    self._by_stub.setdefault(stub, []).append(word)

    def __len__(self) -> int:
        return len(self._counts)

    def meant(self, label: str, count: int) -> int | None:
        """The far commoner label that differs only in case, spacing or one letter per word."""
        words = tuple(label.casefold().split())
        if words not in self._by_words and count <= _MOST_REPEATS:
            words = tuple(map(self._corrected, words))
        position = self._by_words.get(words)
        # Single letters are codes, in which case may well matter.
        if position is None or len(label.strip()) < 2:
            return None
        return position if self._counts[position] >= _LEAST_RATIO * count else None

    def _corrected(self, word: str) -> str:
        if word in self._words:
            return word
        close = {known for stub in _stubs(word) for known in self._by_stub.get(stub, ())}
        meant = [known for known in close if _is_slip(word, known)]
        # Next to several, as level_c is to level_a and level_b, it is one more of a series.
        return meant[0] if len(meant) == 1 else word


def _stubs(word: str) -> Iterator[str]:
    """The word, and the word less each letter: two words one slip apart share one of these."""
    if len(word) <= 40:
        yield word
        yield from (word[:i] + word[i + 1 :] for i, letter in enumerate(word) if letter.isalpha())


def _is_slip(word: str, known: str) -> bool:
    if len(word) != len(known):
        return True
    wrong = [i for i, (a, b) in enumerate(zip(word, known, strict=True)) if a != b]
    return len(wrong) == 1 or (wrong[1:] == [wrong[0] + 1] and sorted(word) == sorted(known))
