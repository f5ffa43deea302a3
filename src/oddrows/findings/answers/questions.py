"""Which cells to ask about: those that stand for the largest kinds that are still in doubt."""

import re
from collections.abc import Iterator

import numpy as np

from oddrows.checks.protocol import Profiled
from oddrows.findings.answers.examples import Examples, spellings
from oddrows.findings.answers.lessons import Doubt
from oddrows.tables.cells import MISSING_MARKERS

MOST_ROWS = 100
"""A person answers a few dozen questions, and they are ranked anew after each."""

_CANDIDATES = 5_000
"""Rows of a long table that stand for it, beside some of each doubt. It only bounds the time."""
_UNSUSPECTED = 0.5
"""The worth of a way of writing that no check doubts and no answer has met."""
_ASKED_AGAIN = 0.25
"""What is left of a kind's worth once a row before this one asks about it."""
_LEAST_SHARE = 0.2
"""Of a row's best cell's gain, that another of its cells needs to be asked about too."""
_SHAPES = [
    (re.compile(pattern), mark)
    for pattern, mark in (
        (r"\b[A-Z]{2,}\b", "\x01"),
        (r"[^\W\d_]+", "a"),
        (r"\d+", "9"),
        (r"a(?: a)+", "a"),
    )
]
_LONGEST_SHAPE = 12
"""Past this a cell is prose, whose punctuation says nothing of a notation."""


def questions(rows: Profiled, examples: Examples, doubts: list[Doubt]) -> list[tuple[int, str]]:
    """Rows are chosen greedily, since a person who has read a row can answer any of its cells."""
    order = _content_order(rows)
    rank = np.argsort(order)
    wanted = [order[:: len(order) // _CANDIDATES + 1]]
    wanted += [each.rows[np.argsort(rank[each.rows])[:5]] for each in doubts]
    candidates = order[np.unique(rank[np.concatenate(wanted)])]
    candidates = candidates[~np.isin(candidates, examples.removed)]
    slots = np.full(len(rows), -1)
    slots[candidates] = np.arange(len(candidates))
    kinds = []
    for doubt in (*doubts, *_notations(rows, examples, candidates)):
        members = slots[np.setdiff1d(doubt.rows, [*examples.applied(doubt.column)]).astype(int)]
        if doubt.worth > 0 and (members >= 0).any():
            # The root keeps one large kind from crowding out all the small ones.
            kinds.append((doubt.column, members[members >= 0], doubt.worth * len(members) ** 0.5))
    if not kinds:
        return []
    slot = np.concatenate([members for _, members, _ in kinds])
    kind = np.repeat(np.arange(len(kinds)), [len(members) for _, members, _ in kinds])
    gains, is_open = np.array([gain for _, _, gain in kinds]), np.ones(len(candidates))
    asked = []
    for _ in range(min(MOST_ROWS, len(np.unique(slot)))):
        best = int((np.bincount(slot, gains[kind], len(candidates)).round(9) * is_open).argmax())
        if not is_open[best]:
            break
        by_column: dict[str, float] = {}
        for each in (own := kind[slot == best]).tolist():
            by_column[kinds[each][0]] = by_column.get(kinds[each][0], 0) + gains[each]
        least = _LEAST_SHARE * max(by_column.values(), default=0)
        names = sorted(by_column, key=lambda name: (-by_column[name], name))
        asked += [(int(candidates[best]), name) for name in names if by_column[name] >= least]
        gains[own] *= _ASKED_AGAIN
        is_open[best] = 0
    return asked


def _content_order(rows: Profiled) -> np.ndarray:
    return rows.encoded.content_order[0] if rows.encoded.values else np.arange(len(rows))


def _notations(rows: Profiled, examples: Examples, candidates: np.ndarray) -> Iterator[Doubt]:
    """Each way of writing in each column: a whole one can be wrong, and look usual to a scan."""
    for name in sorted(rows.names):
        own = spellings(rows, name)
        used, of_row = np.unique(own.of_row[candidates], return_inverse=True)
        shapes, codes = np.unique([_shape(own.texts[at]) for at in used], return_inverse=True)
        answered = [_shape(each.value) for each in examples.by_column.get(name, ())]
        for code, shape in enumerate(shapes.tolist()):
            members = candidates[codes[of_row] == code]
            # The more of a column is written in one way, the likelier that way is meant.
            usualness = len(members) / len(candidates)
            is_plain = shape in ("a", "9", "(prose)")
            worth = (
                _UNSUSPECTED * (1 - usualness * is_plain * 0.9) / (1 + answered.count(shape)) ** 2
            )
            yield Doubt(name, members, worth)


def _shape(text: str) -> str:
    if text.strip() in MISSING_MARKERS:
        return f"({text})"
    if not text.isascii():
        return "(not ASCII)"
    for pattern, mark in _SHAPES:
        text = pattern.sub(mark, text)
    return text if len(text) <= _LONGEST_SHAPE else "(prose)"
