"""Rows that report on the same key, and which of their sources to trust.

An answer gives the truth for every row with its key. That shows how often each source is right,
and a conditional logit on those keys then weighs the sources' reports on all the others.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from oddrows.checks.common.wording import equation, quoted, shown
from oddrows.checks.pictures import Counts
from oddrows.checks.protocol import LIKELY, SURE, Profiled, Reason, Suspects
from oddrows.findings.answers.examples import Example, Examples, Spellings, spellings
from oddrows.findings.answers.lessons import Doubt, Lesson, learned, uncertainty
from oddrows.tables.wording import counted

_LEAST_AGREEMENT = 0.25
"""Cohen's kappa between two rows with one key: the usual line for "fair" agreement."""
_MOST_SOURCES = 200
"""With more, a few dozen answers say nothing of any one."""
_KNOWN_KEY_WEIGHT = 10
"""In answers: the worth of a check having found the key, and the cost of two truths for one."""
_LEAST_BACKING = 0.2
"""An answer that fewer of its key's rows agree with may be an exception among them."""
_SAMPLE_ROWS = 20_000
_STEPS, _RATE = 300, 0.5
_SOURCE_VARIANCE = 1.0
"""Of a source's log odds, before any answer."""


@dataclass(frozen=True, eq=False)
class _Reports:
    """The different values that each key is given. Gaps are no reports."""

    of_row: np.ndarray
    """-1 for a gap."""
    key: np.ndarray
    value: np.ndarray
    rows: np.ndarray


def by_key(
    rows: Profiled,
    examples: Examples,
    name: str,
    detected: list[Suspects],
    rewritten: list[Suspects],
) -> Lesson:
    """``detected`` and ``rewritten`` are what the checks and the rewrites say of the column."""
    answers = examples.applied(name)
    if not any(each.is_wrong for each in answers.values()) or not (found := _key_of(rows, name)):
        return Lesson()
    own, keys = spellings(rows, name), spellings(rows, found)
    keyed = _chances(rows, [each for each in detected if found in each.columns])
    is_explained = _chances(rows, [*detected, *rewritten]) >= LIKELY
    # A value that is badly written is no report, or it could outvote the right one.
    reports = _reports(own, keys, _chances(rows, rewritten) < LIKELY)
    sizes = np.bincount(keys.of_row)
    is_grouped = (sizes[keys.of_row] > 1) & (keys.of_row != keys.position.get(""))
    answers = {row: each for row, each in sorted(answers.items()) if is_grouped[row]}
    truths = {int(keys.of_row[row]): each.right for row, each in answers.items()}
    is_known_key = bool((keyed >= LIKELY).any())
    if not is_known_key and all(is_explained[row] for row in answers if answers[row].is_wrong):
        return Lesson()
    if (holds := _reliability(own, keys, reports, answers, truths, is_known_key)) < LIKELY:
        return Lesson()
    source = _source_of(rows, found, name)
    belief = _beliefs(
        reports, own, truths, spellings(rows, source).of_row if source else None, keyed
    )
    order = np.lexsort((belief, reports.key))
    best, sureness = np.full(len(sizes), None), np.zeros(len(sizes))
    best[reports.key[order]] = np.array(own.texts, dtype=object)[reports.value[order]]
    sureness[reports.key[order]] = belief[order]
    wrong = np.where(reports.of_row < 0, 1.0, 1 - belief[reports.of_row])
    for key, right in truths.items():
        best[key], sureness[key] = right, 1.0
    is_settled = np.isin(keys.of_row, [*truths])
    agrees = best[keys.of_row] == np.array(own.texts, dtype=object)[own.of_row]
    wrong[is_settled] = ~agrees[is_settled]
    is_gap = own.of_row == own.position.get("")
    is_grouped &= is_gap | (reports.of_row >= 0) | is_settled
    gaps = [each.is_wrong for each in answers.values() if not each.value]
    wrong[is_gap] = (sum(gaps) + keyed[is_gap]) / (len(gaps) + 1) / holds
    wrong = np.minimum(wrong * holds, 0.99)
    differs = is_grouped & ~agrees & np.not_equal(best[keys.of_row], np.array(None))
    lesson = Lesson(cleared=[(name, found, np.flatnonzero(differs | (is_grouped & agrees)))])
    reason = partial(_reason, rows, found, source, truths)
    is_backed = np.bincount(keys.of_row, agrees) >= _LEAST_BACKING * sizes
    for is_sure in (True, False):
        which = np.flatnonzero(differs & (((sureness >= SURE) & is_backed)[keys.of_row] == is_sure))
        suggestions = best[keys.of_row[which]]
        lesson.suspects.append(
            learned(rows, (name, found), which, wrong[which], suggestions, reason, not is_sure)
        )
    members = np.split(np.argsort(keys.of_row, kind="stable"), np.cumsum(sizes)[:-1])
    for key in np.flatnonzero((sureness > 0) & (sureness < SURE) & (sizes > 1)).tolist():
        lesson.doubts.append(Doubt(name, members[key], float(uncertainty(sureness[key] / 2 + 0.5))))
    return lesson


def _chances(rows: Profiled, suspects: list[Suspects]) -> np.ndarray:
    chances = np.zeros(len(rows))
    for each in suspects:
        np.maximum.at(chances, each.rows, each.probability * (each.evidence >= rows.cut))
    return chances


def _key_of(rows: Profiled, name: str) -> str | None:
    """The column whose rows agree most on this one, beyond chance."""
    sample, own = _sample(rows), spellings(rows, name)
    sample = sample[own.of_row[sample] != own.position.get("")]
    values = own.of_row[sample]
    chance = _pairs(values) / max(len(sample) * (len(sample) - 1), 1)
    merits = {}
    for other in sorted(set(rows.names) - {name}):
        keys = spellings(rows, other).of_row[sample]
        if (pairs := _pairs(keys)) and chance < 1:
            kappa = (_pairs(keys * len(own.texts) + values) / pairs - chance) / (1 - chance)
            grouped = np.mean(np.bincount(keys)[keys] > 1)
            merits[other] = kappa * grouped * (kappa >= _LEAST_AGREEMENT)
    best = max(merits, key=merits.__getitem__, default=None)
    return best if best is not None and merits[best] > 0 else None


def _source_of(rows: Profiled, key: str, name: str) -> str | None:
    """A column of few values that occur about once for each key."""
    sample = _sample(rows)
    keys = spellings(rows, key).of_row[sample]
    repeats = {}
    for other in sorted(set(rows.names) - {name, key}):
        if 1 < len((cells := spellings(rows, other)).texts) <= min(_MOST_SOURCES, len(rows) // 10):
            together = _pairs(keys * len(cells.texts) + cells.of_row[sample])
            repeats[other] = together / max(_pairs(keys), 1)
    best = min(repeats, key=repeats.__getitem__, default=None)
    return best if best is not None and repeats[best] < LIKELY else None


def _sample(rows: Profiled) -> np.ndarray:
    is_long = len(rows) > _SAMPLE_ROWS and rows.encoded.values
    return rows.encoded.sample(_SAMPLE_ROWS) if is_long else np.arange(len(rows))


def _pairs(codes: np.ndarray) -> int:
    counts = np.unique(codes, return_counts=True)[1]
    return int(counts @ (counts - 1))


def _reports(own: Spellings, keys: Spellings, is_usable: np.ndarray) -> _Reports:
    filled = is_usable & (own.of_row != own.position.get(""))
    pairs = keys.of_row[filled] * len(own.texts) + own.of_row[filled]
    pairs, inverse, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    of_row = np.full(len(filled), -1)
    of_row[filled] = inverse
    return _Reports(of_row, *np.divmod(pairs, len(own.texts)), counts)


def _reliability(
    own: Spellings,
    keys: Spellings,
    reports: _Reports,
    answers: dict[int, Example],
    truths: dict[int, str],
    is_known_key: bool,
) -> float:
    """The chance that a key has one right value: do corrections come from the key's other rows?"""
    reported = {
        (key, own.texts[value])
        for key, value in zip(
            *(a[np.isin(reports.key, [*truths])].tolist() for a in (reports.key, reports.value)),
            strict=True,
        )
    }
    corrected = [(int(keys.of_row[row]), each) for row, each in answers.items() if each.is_wrong]
    borne_out = sum((key, each.right) in reported for key, each in corrected)
    clashes = sum(truths[int(keys.of_row[row])] != each.right for row, each in answers.items())
    support = borne_out + _KNOWN_KEY_WEIGHT * is_known_key
    is_likely = 2 * support > len(corrected)
    return is_likely * support / (support + 1 + _KNOWN_KEY_WEIGHT * clashes)


def _beliefs(
    reports: _Reports,
    own: Spellings,
    truths: dict[int, str],
    sources: np.ndarray | None,
    suspected: np.ndarray,
) -> np.ndarray:
    """Each report's chance of being its key's truth. Before any answer, it is what the checks
    say, or else the majority."""
    is_true = np.zeros(len(reports.key), bool)
    for key, right in truths.items():
        is_true |= (reports.key == key) & (reports.value == own.position.get(right))
    filled = np.flatnonzero(reports.of_row >= 0)
    sources = np.zeros(len(reports.of_row), np.int64) if sources is None else sources
    known = np.flatnonzero(np.isin(reports.key, reports.key[is_true]))
    doubt = np.bincount(reports.of_row[filled], suspected[filled]) / reports.rows
    general = np.column_stack([np.log(reports.rows), np.log1p(-0.95 * doubt)])
    features = np.hstack([np.zeros((len(known), sources.max() + 1)), general[known]])
    seen = filled[np.isin(reports.of_row[filled], known)]
    features[np.searchsorted(known, reports.of_row[seen]), sources[seen]] = sources.max() > 0
    prior = np.append(np.zeros(sources.max() + 1), [1.0, 1.0])
    weights, groups = prior.copy(), np.unique(reports.key[known], return_inverse=True)[1]
    for _ in range(_STEPS if len(known) else 0):
        slope = features.T @ (is_true[known] - _softmax(features @ weights, groups))
        weights += _RATE * (slope - (weights - prior) / _SOURCE_VARIANCE) / (groups.max() + 5)
    pairs = np.unique(reports.of_row[filled] * len(weights) + sources[filled])
    trust = np.bincount(pairs // len(weights), weights[pairs % len(weights)], len(reports.key))
    return _softmax(trust + general @ weights[-2:], reports.key)


def _softmax(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    odds = np.exp(np.clip(scores, -300, 300))
    return odds / np.bincount(groups, odds)[groups]


def _reason(
    rows: Profiled, key: str, source: str | None, truths: dict[int, str], suspects: Suspects
) -> Reason:
    name, row = str(suspects.blamed), int(suspects.rows[0])
    own, keys = spellings(rows, name), spellings(rows, key)
    assert suspects.suggestions is not None
    right, mates = suspects.suggestions[0], own.of_row[keys.of_row == keys.of_row[row]]
    agreeing = int(np.count_nonzero(mates == own.position.get(right)))
    group = f"{rows.here(len(mates))} with {equation(key, keys.texts[keys.of_row[row]])}"
    sentences = [f"Of the {group}, {agreeing:,} have {equation(name, right)}."]
    if keys.of_row[row] in truths:
        sentences.append("You said that this is the right one.")
    elif source:
        answered = counted(len(truths), f"other {quoted(key)} value")
        sentences.append(f"Each {quoted(source)} is trusted as far as it was right on {answered}.")
    if len(np.unique(keys.of_row[suspects.rows])) > 1:
        sentences[0] = f"For example, o{sentences[0][1:]}"

    def picture() -> Counts:
        values, counts = np.unique(mates, return_counts=True)
        order = np.lexsort((-counts, values != own.of_row[row]))[:5]
        labels = tuple(shown(own.texts[value]) for value in values[order])
        return Counts(f"{name} in the {group}", labels, tuple(counts[order].tolist()), (0,))

    cells = counted(len(suspects.rows), "cell")
    return Reason(
        tuple(sentences),
        len(mates) - agreeing,
        title=f"{cells} of {quoted(name)} differ from what their {quoted(key)} should have",
        typical=lambda: (keys.of_row == keys.of_row[row]) & (own.of_row == own.position.get(right)),
        picture=picture,
    )
