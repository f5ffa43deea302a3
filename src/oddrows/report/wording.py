"""Users' text, cut to size, and the few phrases that several parts of a report share."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import NamedTuple

from oddrows.checks.common.wording import LONGEST_VALUE
from oddrows.tables.wording import shortened

_LONGEST_NAME = 40
_LEAD_IN = 40
_LEAST_LIKENESS = 0.6


class Piece(NamedTuple):
    text: str
    differs: bool = False


def cut(text: str, most: int = LONGEST_VALUE) -> str:
    return shortened(text, most)


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Each name in few characters, with the part that tells it from the others kept."""
    ordered = sorted(set(names))
    short = {}
    for at, name in enumerate(ordered):
        neighbours = ordered[max(at - 1, 0) : at] + ordered[at + 1 : at + 2]
        same = max((len(commonprefix([name, other])) for other in neighbours), default=0)  # noqa: RUF071
        short[name] = cut(name, _LONGEST_NAME)
        if len(name) > _LONGEST_NAME and same >= _LONGEST_NAME - 3:
            tail = name[min(same - 6, len(name) - 25) :]
            short[name] = f"{name[:12]}...{cut(tail, 25)}"
    uses = Counter(short.values())
    numbered = enumerate(short.items(), 1)
    return {
        name: text if uses[text] == 1 else f"{text[:-5]} #{at}" for at, (name, text) in numbered
    }


def compared(text: str, usual: str) -> tuple[Piece, ...]:
    """A value in pieces, which single out a few slips of the keyboard from the usual value."""
    if not usual:
        return (Piece(cut(text)),)
    if len(text) > LONGEST_VALUE:
        same = len(commonprefix([text, usual]))  # noqa: RUF071 (these are not paths)
        if same > LONGEST_VALUE - _LEAD_IN:
            text, usual = (f"...{each[same - _LEAD_IN :]}" for each in (text, usual))
    text = cut(text)
    matcher = SequenceMatcher(None, text, cut(usual), autojunk=False)
    if matcher.ratio() < _LEAST_LIKENESS:
        return (Piece(text),)
    steps = matcher.get_opcodes()
    return tuple(Piece(text[i:j], step != "equal") for step, i, j, _, _ in steps if i < j)


def file_name(source: str) -> str:
    """Without its folders, which are nobody else's business."""
    return cut(re.split(r"[/\\]", source)[-1])


def left_out_by_reason(left_out: Mapping[str, str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        groups.setdefault(reason, []).append(name)
    return groups


def sureness(probability: float) -> str:
    """No scan is certain: only an answer is."""
    return f"{min(probability, 0.99) if probability < 1 else 1:.0%} sure"


def joined(words: Iterable[str]) -> str:
    """``a, b and c``."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last
