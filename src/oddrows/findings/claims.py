"""All checks' suspects as one list, and its reduction to the fewest that explain each row."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from oddrows.checks.protocol import LIKELY, Suspects
from oddrows.compute.records import Records, run_starts
from oddrows.findings.judging import Judged

WHOLE_FILE = -1
"""The row of a claim about the whole file."""
ANSWERED = "answered"
"""The kind of the user's own decisions, which nothing hides."""


@dataclass(frozen=True, eq=False)
class Claims(Records):
    """Each is one row of one source's suspects."""

    source: np.ndarray
    at: np.ndarray
    """The position among those suspects."""
    rows: np.ndarray
    evidence: np.ndarray
    probability: np.ndarray
    causes: np.ndarray
    suggests: np.ndarray
    """What it says belongs there: 0 for nothing, 1 for an estimate and 2 for a value."""

    @property
    def is_likely(self) -> np.ndarray:
        return self.probability >= LIKELY


def claims_of(judged: Judged) -> Claims:
    """A cell reaches ``LIKELY`` only if its evidence passes the false-alarm level."""
    all_suspects = [source.suspects for source in judged.sources]
    sizes = np.array([len(each.evidence) for each in all_suspects], np.int64)

    def joined(parts: list[np.ndarray], dtype: type) -> np.ndarray:
        return np.concatenate([np.empty(0, dtype), *parts], dtype=dtype)

    evidence = joined([each.evidence for each in all_suspects], float)
    probability = joined([each.probability for each in all_suspects], float)
    ceiling = np.where(evidence >= judged.rows.cut, 1.0, np.nextafter(LIKELY, 0))
    whole = np.array([WHOLE_FILE])
    return Claims(
        np.repeat(np.arange(len(sizes)), sizes),
        np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes),
        joined([each.rows if len(each.rows) else whole for each in all_suspects], np.int64),
        evidence,
        np.minimum(probability, ceiling),
        joined([each.causes for each in all_suspects], np.int64),
        joined([_suggests(each) for each in all_suspects], np.int8),
    )


def _suggests(suspects: Suspects) -> np.ndarray:
    if suspects.suggestions is None:
        return np.zeros(len(suspects.evidence), np.int8)
    return np.not_equal(suspects.suggestions, np.array(None)) * np.int8(2 - suspects.estimated)


def source_ranks(judged: Judged) -> np.ndarray:
    """An order of the sources for breaking ties, which the order of the columns cannot change."""
    places = {check.name: place for place, check in enumerate(judged.checks)}
    keys = [
        (places.get(check.name, -1), suspects.blamed or "", sorted(suspects.columns), suspects.kind)
        for check, suspects in judged.sources
    ]
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__)).astype(np.int64)


def are_answers(judged: Judged, claims: Claims) -> np.ndarray:
    kinds = [source.suspects.kind == ANSWERED for source in judged.sources]
    return np.array(kinds, dtype=bool)[claims.source]


def strongest(claims: Claims, ranks: np.ndarray) -> Claims:
    """Each row's claim with the most evidence."""
    order = np.lexsort((claims.causes, ranks[claims.source], -claims.evidence, claims.rows))
    return claims.take(order[run_starts(claims.rows[order])[:-1]])


def settle(judged: Judged, claims: Claims, ranks: np.ndarray) -> Claims:
    """The claims that stay, by row, and in each row the best first.

    A cell is blamed once. One wrong cell also makes its row unusual in many ways, so a claim that
    is no likely error gives way to any better one that blames one of its columns.
    """
    bits = {name: 1 << at for at, name in enumerate(judged.rows.table.columns)}
    masks = [_masks(source.suspects, bits) for source in judged.sources]
    covering = np.array([source.suspects.covering for source in judged.sources], dtype=bool)
    # A cell that is odd on its own needs no second column to show it.
    is_single = np.array([len(source.suspects.columns) == 1 for source in judged.sources], bool)
    likely = claims.is_likely
    keys = (
        -claims.evidence,
        -claims.probability * likely,
        -np.where(likely, claims.suggests, is_single[claims.source]),
        ~likely,
        ~covering[claims.source],
        ~are_answers(judged, claims),
    )
    claims = claims.take(np.lexsort((claims.causes, ranks[claims.source], *keys, claims.rows)))
    claims = claims.take(~are_said_of_file(judged, claims, claims))
    kept = np.ones(len(claims), dtype=bool)
    starts = run_starts(claims.rows)
    shared = np.flatnonzero(np.diff(starts).repeat(np.diff(starts)) > 1)
    shared = shared[claims.rows[shared] != WHOLE_FILE]
    sources, likely = claims.source[shared].tolist(), claims.is_likely[shared].tolist()
    hidden = []
    for start, stop in pairwise(run_starts(claims.rows[shared]).tolist()):
        covered = blamed = doubted = 0
        for at in range(start, stop):
            involved, own, covers = masks[sources[at]]
            is_covered = covered == -1 or involved & covered
            if is_covered or own & blamed or (involved & doubted and not likely[at]):
                hidden.append(at)
            else:
                covered, blamed = covered | covers, blamed | own
                doubted |= own or involved
    kept[shared[hidden]] = False
    return claims.take(kept)


def _masks(suspects: Suspects, bits: dict[str, int]) -> tuple[int, int, int]:
    """As bits: the columns that some suspects involve, blame, and account for."""
    involved = sum(bits.get(name, 0) for name in set(suspects.columns))
    covers = (involved if suspects.columns else -1) * suspects.covering
    return involved, 0 if suspects.blamed is None else bits.get(suspects.blamed, 0), covers


def are_said_of_file(judged: Judged, claims: Claims, passing: Claims) -> np.ndarray:
    """What one of ``passing`` says once of the whole file is not said again of each row."""
    about_file = (judged.sources[at].suspects for at in passing.source[passing.rows == WHOLE_FILE])
    covers = [set(suspects.columns) for suspects in about_file if suspects.covering]
    involved = (set(source.suspects.columns) for source in judged.sources)
    is_said = [any(each & own or each == own for each in covers) for own in involved]
    is_of_row = (claims.rows != WHOLE_FILE) & ~are_answers(judged, claims)
    return np.array(is_said, dtype=bool)[claims.source] & is_of_row
