"""Users' text, cut to size, and the few phrases that several parts of a report share."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from oddrows.tables.schema import Schema

LONGEST_VALUE = 160

_LEAD_IN = 40
_LEAST_LIKENESS = 0.6


class Piece(NamedTuple):
    text: str
    differs: bool = False


def cut(text: str, most: int = LONGEST_VALUE) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def compared(text: str, usual: str) -> tuple[Piece, ...]:
    """A value in pieces, which single out a few slips of the keyboard from the usual value."""
    if len(text) > LONGEST_VALUE:
        same = next((at for at, pair in enumerate(zip(text, usual)) if len({*pair}) > 1), 0)  # noqa: B905
        if same > LONGEST_VALUE - _LEAD_IN:
            text, usual = (f"…{each[same - _LEAD_IN :]}" for each in (text, usual))
    text = cut(text)
    matcher = SequenceMatcher(None, text, cut(usual), autojunk=False)
    if not usual or matcher.ratio() < _LEAST_LIKENESS:
        return (Piece(text),)
    steps = matcher.get_opcodes()
    return tuple(Piece(text[i:j], step != "equal") for step, i, j, _, _ in steps if i < j)


def file_name(source: str) -> str:
    """Without its folders, which are nobody else's business."""
    return cut(re.split(r"[/\\]", source)[-1])


def left_out_by_reason(schema: Schema) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, reason in schema.left_out.items():
        groups.setdefault(reason, []).append(name)
    return groups


def joined(words: Iterable[str]) -> str:
    """``a, b and c``."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last
