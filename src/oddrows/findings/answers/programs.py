"""Small text programs that would turn a wrong cell into its answer: programming by example.

One answer fits many programs, narrow and broad. All are proposed, and other answers decide.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from os.path import commonprefix

# The chance that a program is right elsewhere, given only the answer that it came from.
NOTATION = 0.92
"""It changes how a value is written, and not what it says. Just enough to be applied unasked."""
PLAUSIBLE = 0.6
"""A likely error, to be confirmed before it is applied."""
GUESS = 0.3
"""A question; a second answer that agrees makes it a likely error."""

_NUMBER = r"\d+(?:\.\d+)?"
_LETTERS = r"[^\W\d_]+"
_TOKEN = re.compile(rf"(?<![\d.])\d+\.\d+(?!\.?\d)|\d+|{_LETTERS}|\s+|.", re.DOTALL)
_ANSWERS_PER_BOUND = 2
"""With fewer, some bound would fit by luck."""
# These only bound the search.
_MOST_TOKENS, _MOST_PROGRAMS = 9, 96


def _plain(number: str) -> str:
    """Without the zeros that say nothing, or the noise of binary fractions."""
    if "." not in number:
        return number.lstrip("0") or "0"
    return f"{float(f'{float(number):.13g}'):.13f}".rstrip("0").rstrip(".")


_STEPS: dict[str, Callable[[str], str]] = {
    "same": str,
    "plain": _plain,
    "padded": lambda number: number.zfill(2),
    "upper": str.upper,
    "lower": str.lower,
    "title": str.title,
    "spaced": lambda text: " ".join(text.split()),
}
Part = str | tuple[int, str]
"""Fixed text, or a group of the pattern and the step that it goes through."""


@dataclass(frozen=True)
class Program:
    """Replaces every match of a pattern."""

    pattern: str
    parts: tuple[Part, ...]
    prior: float
    bounds: tuple[tuple[int, int, float], ...] = ()
    """Which of a text's numbers, times a sign, must be below what: only a day up to 12 can have
    been taken for a month."""

    def __call__(self, text: str) -> str | None:
        """None if the pattern is not there."""
        if self.bounds and not all(_is_within(text, bound) for bound in self.bounds):
            return None
        result, matches = re.subn(self.pattern, self._replacement, text, flags=re.DOTALL)
        return result if matches else None

    def _replacement(self, match: re.Match[str]) -> str:
        return "".join(
            part if isinstance(part, str) else _STEPS[part[1]](match[part[0]])
            for part in self.parts
        )


@dataclass(frozen=True)
class Constant:
    """Replaces one whole value."""

    value: str
    right: str
    prior: float

    def __call__(self, text: str) -> str | None:
        return self.right if text == self.value else None


@dataclass(frozen=True)
class Plainer:
    """Spells a text in ASCII: by the replacements that answers showed, or else without accents."""

    replacements: tuple[tuple[str, str], ...]
    prior: float = GUESS

    def __call__(self, text: str) -> str | None:
        if text.isascii():
            return None
        text = text.translate({ord(old): new for old, new in self.replacements})
        return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def programs_for(value: str, right: str) -> Iterator[Program]:
    old, new = _TOKEN.findall(value), _TOKEN.findall(right)
    for step in ("spaced", "upper", "lower", "title"):
        if _STEPS[step](value) == right:
            yield Program(r"\A(.+)\Z", ((1, step),), NOTATION if step == "spaced" else GUESS)
    if len(old) <= _MOST_TOKENS and 0 < len(new) <= _MOST_TOKENS:
        yield from islice(_rearrangements(old, new), _MOST_PROGRAMS)
    yield from _replacements(old, new)


def bounded(program: Program, mended: list[str], spoilt: list[str]) -> Program | None:
    """The program held to a range of numbers that keeps the one sort of text and not the other."""
    numbers = [[float(each) for each in re.findall(_NUMBER, text)] for text in mended]
    bounds: list[tuple[int, int, float]] = []
    while spoilt and len(bounds) < len(mended) // _ANSWERS_PER_BOUND:
        options = []
        for at, sign in product(range(min(map(len, numbers))), (1, -1)):
            edge = max(sign * each[at] for each in numbers)
            others = (
                sign * float(n) for text in spoilt for n in re.findall(_NUMBER, text)[at:][:1]
            )
            if past := [other for other in others if other > edge]:
                options.append((len(past), (at, sign, (edge + min(past)) / 2)))
        if not options:
            break
        bounds.append(max(options)[1])
        spoilt = [text for text in spoilt if _is_within(text, bounds[-1])]
    return replace(program, prior=GUESS, bounds=tuple(bounds)) if bounds else None


def beyond(texts: Sequence[str], mended: list[str]) -> list[bool]:
    """Whether a number lies further outside those of the mended texts than they are apart."""
    known = [[float(each) for each in re.findall(_NUMBER, text)] for text in mended]
    ranges = [(min(each), max(each)) for each in zip(*known, strict=False)]
    return [
        any(
            not 2 * low - high <= float(number) <= 2 * high - low
            for number, (low, high) in zip(re.findall(_NUMBER, text), ranges, strict=False)
        )
        for text in texts
    ]


def _is_within(text: str, bound: tuple[int, int, float]) -> bool:
    at, sign, limit = bound
    return any(sign * float(number) < limit for number in re.findall(_NUMBER, text)[at:][:1])


def extractions(text: str, right: str) -> Iterator[Program]:
    """Programs that take ``right`` from the start or the end of another cell."""
    tokens, wanted = _TOKEN.findall(text), _TOKEN.findall(right)
    shape, size = "".join(map(_shape, wanted)), len(wanted)
    if text == right:
        yield Program(r"\A(.+)\Z", ((1, "same"),), GUESS)
    elif size < len(tokens) and tokens[-size:] == wanted:
        yield Program(rf"\A.+{_shape(tokens[-size - 1])}({shape})\Z", ((1, "same"),), GUESS)
    elif size < len(tokens) and tokens[:size] == wanted:
        yield Program(rf"\A({shape}){_shape(tokens[size])}.+\Z", ((1, "same"),), GUESS)


def _rearrangements(old: list[str], new: list[str]) -> Iterator[Program]:
    """Each word or number of the answer comes from one of the cell's, perhaps in another form."""
    options = [_origins(old, token) if token[0].isalnum() else [token] for token in new]
    for parts in product(*options):
        used = [part[0] - 1 for part in parts if isinstance(part, tuple)]
        if not used or len(set(used)) < len(used):
            continue
        only_numbers = all(old[at][0].isdecimal() for at in used)
        dropped = "".join(token for at, token in enumerate(old) if at not in used)
        loses_digits = any(map(str.isdecimal, dropped))
        if not only_numbers and used == sorted(used) and any(map(str.isalnum, dropped)):
            continue  # Words lost from a text are a matter for ``_replacements``.
        groups = [
            f"({_NUMBER if token[0].isdecimal() else _LETTERS})"
            if at in used
            else f"({re.escape(token)})"
            for at, token in enumerate(old)
        ]
        prior = PLAUSIBLE if only_numbers and not loses_digits else GUESS
        is_notation = (
            prior == PLAUSIBLE and len(used) == len(new) == 1 and bool(dropped.strip(" -"))
        )
        # A letter right before a number makes it a code.
        is_notation &= not (used[0] and old[used[0] - 1].isalpha())
        yield Program(rf"\A{''.join(groups)}\Z", parts, NOTATION if is_notation else prior)
        if is_notation and used[0] < len(old) - 1:
            kept = "".join(groups[: used[0] + 1])
            yield Program(rf"\A{kept}(?!\.?\d)\D+\Z", parts, GUESS)


def _origins(old: Sequence[str], token: str) -> list[Part]:
    steps = (
        ("plain", "same", "padded") if token[0].isdecimal() else ("same", "upper", "lower", "title")
    )
    return [
        (at, step)
        for at, source in enumerate(old, 1)
        for step in steps
        if source[0].isdecimal() == token[0].isdecimal() and _STEPS[step](source) == token
    ]


def _replacements(old: list[str], new: list[str]) -> Iterator[Program]:
    """One stretch gives way to another, whatever stands round it."""
    before = len(commonprefix([old, new]))  # noqa: RUF071 (these are not paths)
    after = len(commonprefix([old[before:][::-1], new[before:][::-1]]))  # noqa: RUF071
    lost, gained = old[before : len(old) - after], "".join(new[before : len(new) - after])
    if not lost or not before + after or len(lost) > _MOST_TOKENS:
        return
    if any(map(str.isdecimal, gained)):
        return  # Another number is another fact, not another spelling.
    start = r"\A" if not before else r"(?<=.)" + r"\b" * lost[0][0].isalnum()
    end = r"\Z" if not after else r"\b" * lost[-1][0].isalnum() + r"(?=.)"
    is_punctuation = not any(token[0].isalnum() for token in lost) and not (before and after)
    literal = re.escape("".join(lost))
    yield Program(f"{start}{literal}{end}", (gained,), PLAUSIBLE if is_punctuation else GUESS)
    if not gained and not (before and after) and not is_punctuation:
        yield Program(f"{start}{''.join(map(_shape, lost))}{end}", ("",), GUESS)


def _shape(token: str) -> str:
    """A pattern for tokens like this one. Capitals keep their length, as codes do."""
    if token[0].isdecimal():
        return _NUMBER
    if token.isascii() and token.isupper():
        return f"[A-Z]{{{len(token)}}}"
    if token.isascii() and token.isalpha():
        return "[A-Z][a-z]+" if token.istitle() else "[a-z]+"
    return re.escape(token)
