"""Changing values of JSON Lines, or of a JSON array of objects."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from oddrows.tables.formats.json_lines import DECODER, Scanner, flattened
from oddrows.tables.rewriting.edits import Edits, Refused, Unfit
from oddrows.tables.rewriting.text import Splice, TextFile
from oddrows.tables.table import Table

_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?", re.ASCII)
_GAP = re.compile(r"\s*[,:]?\s*")
_ENOUGH_VALUES = 100  # To tell the type that a key usually has.


class _Member(NamedTuple):
    name: str
    """With the keys of the objects around it, as its column is named."""
    start: int
    end: int
    """Where the value stands."""


def splices(table: Table, edits: Edits, file: TextFile) -> list[Splice]:
    text, changes, refused = file.text, edits.by_row(), Refused()
    spans, usual = _survey(table, edits, file)
    found = list(_removals(text, spans, set(edits.removed)))
    is_ascii = text.isascii()
    for row, texts in changes.items():
        members = {member.name: member for member in _members(text, spans[row][0], "")}
        added = []
        for name, new in texts.items():
            with refused.noting(row, name):
                value = _value(new, usual[name], is_ascii)
                file.check_letters(value)
                if name in members:
                    found.append(Splice(members[name].start, members[name].end, value))
                elif name not in usual or not usual[name].is_top_level:
                    raise Unfit("the row lacks the object that would hold the value")
                elif new:
                    added.append((json.dumps(name, ensure_ascii=is_ascii), value))
        if added:
            found.append(_addition(text, spans[row], added))
    refused.raise_if_any()
    return found


class _Usual(Counter[type]):
    """The types of a key's first values."""

    is_top_level = False


def _survey(
    table: Table, edits: Edits, file: TextFile
) -> tuple[list[tuple[int, int]], dict[str, _Usual]]:
    """Where each object stands, and what is usual for each key that changes."""
    usual = {name: _Usual() for name in edits.by_column()}
    spans, unsure = [], list(usual)
    for found in Scanner(table.source).objects(file.text.replace("\ufeff", " ", 1)):
        spans.append((found.start, found.end))
        values = dict(flattened("", found.record.items())) if unsure else {}
        for name in unsure:
            usual[name].is_top_level |= name in found.record
            if values.get(name) is not None:
                usual[name][bytes if type(values[name]) is int else type(values[name])] += 1
        unsure = [name for name in unsure if usual[name].total() < _ENOUGH_VALUES]
    return spans, usual


def _members(text: str, start: int, prefix: str) -> Iterator[_Member]:
    position = _after_gap(text, start + 1)
    while text[position] != "}":
        key, position = DECODER.raw_decode(text, position)
        position = _after_gap(text, position)
        value, end = DECODER.raw_decode(text, position)
        if isinstance(value, dict):
            yield from _members(text, position, f"{prefix}{key}.")
        else:
            yield _Member(prefix + key, position, end)
        position = _after_gap(text, end)


def _after_gap(text: str, position: int) -> int:
    return _GAP.match(text, position).end()  # type: ignore[union-attr]


def _value(text: str, usual: _Usual, is_ascii: bool) -> str:
    """In the type that the key usually has, if the text is of that type."""
    kind: Any = usual.most_common(1)[0][0] if usual else str
    if not text:
        return "null"
    if kind is bytes and _NUMBER.fullmatch(text):
        return text
    if kind is bool and text.lower() in ("true", "false"):
        return text.lower()
    if kind is list and text.startswith("["):
        try:
            return json.dumps(json.loads(text), ensure_ascii=is_ascii)
        except ValueError as error:
            raise Unfit("the new value is not a JSON list") from error
    return json.dumps(text, ensure_ascii=is_ascii)


def _addition(text: str, span: tuple[int, int], members: list[tuple[str, str]]) -> Splice:
    """New members at the end of an object, spaced like its others."""
    inside = text[span[0] + 1 : span[1] - 1]
    space = " " if '": ' in inside else ""
    lead = re.match(r"\s*", inside)[0] or space  # type: ignore[index]
    written = "".join(f",{lead}{key}:{space}{value}" for key, value in members)
    end = span[0] + 1 + len(inside.rstrip())
    return Splice(end, end, written if inside.strip() else written[1:])


def _removals(text: str, spans: list[tuple[int, int]], removed: set[int]) -> Iterator[Splice]:
    """An object goes with the comma or line end after it; the last ones with those before."""
    last_kept = next((row for row in reversed(range(len(spans))) if row not in removed), None)
    for row in removed:
        start, end = spans[row]
        if last_kept is None or row < last_kept:
            yield Splice(start, _after_gap(text, end))
        else:
            before = text[spans[row - 1][1] : start]
            yield Splice(start - len(before) + len(before.rstrip(", \t\r\n")), end)
