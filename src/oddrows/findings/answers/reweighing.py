"""Whether a check is right in a column: answers shift the log odds of all its suspects there."""

from dataclasses import replace

import numpy as np

from oddrows.checks.protocol import LIKELY, Profiled, Suspects
from oddrows.findings.answers.examples import Example, Examples, spellings
from oddrows.findings.answers.lessons import Doubt, uncertainty
from oddrows.findings.judging import Source

_VARIANCE = 4.0
"""Of a shift. One "fine" then turns a sure cause into a doubt, and leaves the check's others."""
_LEAST, _MOST = 0.02, 0.98
"""No check is so sure that an answer cannot move it."""
_FINE_TO_SILENCE = 3
"""After so many answers of "fine" and no other, even the merely unusual is no longer shown."""


def reweigh(
    rows: Profiled, examples: Examples, sources: tuple[Source, ...]
) -> tuple[list[Source], list[Doubt]]:
    groups: dict[tuple[str, str, str], list[int]] = {}
    for at, (check, suspects) in enumerate(sources):
        if suspects.blamed is not None and len(suspects.rows):
            groups.setdefault((check.name, suspects.blamed, suspects.kind), []).append(at)
    reweighed, doubts = list(sources), []
    for (_, name, _), members in groups.items():
        group = [sources[at].suspects for at in members]
        answered = [_answered(rows, examples, each) for each in group]
        for suspects, some in zip(group, answered, strict=True):
            for at in [at for at, each in some.items() if each.is_wrong]:
                # An error that a surer check foresaw is no credit to a mere doubt.
                if suspects.probability[at] < LIKELY and _is_foreseen(
                    rows, sources, name, some[at]
                ):
                    del some[at]
        if count := sum(map(len, answered)):
            group = _shifted(rows, group, answered)
        for at, suspects in zip(members, group, strict=True):
            reweighed[at] = Source(sources[at].check, suspects)
        chance = np.concatenate([_chance(rows, each) for each in group])
        which = np.concatenate([each.rows for each in group])
        is_close = np.concatenate([each.evidence for each in group]) >= rows.near_miss
        for part in (chance >= LIKELY, (chance < LIKELY) & is_close):
            if part.any():
                # A check that nobody has confirmed may be wrong however sure it is.
                worth = max(float(uncertainty(chance[part]).mean()), LIKELY) / (1 + count)
                doubts.append(Doubt(name, which[part], worth))
    return reweighed, doubts


def _answered(rows: Profiled, examples: Examples, suspects: Suspects) -> dict[int, Example]:
    """The answers to some suspects, by their position."""
    name = str(suspects.blamed)
    if not (answers := examples.by_column.get(name)):
        return {}
    by_row = examples.applied(name)
    found = {
        at: by_row[int(suspects.rows[at])]
        for at in np.flatnonzero(np.isin(suspects.rows, [*by_row])).tolist()
    }
    if len(suspects.columns) == 1:  # A value that is odd on its own is so in any table.
        own = spellings(rows, name)
        values = own.of_row[suspects.rows]
        for example in (each for each in answers if each.row is None):
            for at in np.flatnonzero(values == own.position.get(example.value))[:1].tolist():
                found.setdefault(at, example)
    return found


def _is_foreseen(rows: Profiled, sources: tuple[Source, ...], name: str, example: Example) -> bool:
    return any(
        ((each.rows == example.row) & (_chance(rows, each) >= LIKELY)).any()
        for _, each in sources
        if each.blamed == name and len(each.rows)
    )


def _shifted(
    rows: Profiled, group: list[Suspects], answered: list[dict[int, Example]]
) -> list[Suspects]:
    odds = [np.log(chance / (1 - chance)) for chance in (_chance(rows, each) for each in group)]
    cases = [
        (each, at, example) for each, some in enumerate(answered) for at, example in some.items()
    ]
    is_wrong = np.array([example.is_wrong for _, _, example in cases])
    shift = _shift(np.array([odds[each][at] for each, at, _ in cases]), is_wrong)
    repairs = [
        suggestions[at] == example.right
        for each, at, example in cases
        if example.is_wrong
        and (suggestions := group[each].suggestions) is not None
        and suggestions[at] is not None
    ]
    is_silenced = len(cases) >= _FINE_TO_SILENCE and not is_wrong.any()
    result = []
    for suspects, own, some in zip(group, odds, answered, strict=True):
        own = own + shift
        for cause in {int(suspects.causes[at]) for at in some}:
            mine = [at for at in some if suspects.causes[at] == cause]
            outcomes = np.array([some[at].is_wrong for at in mine])
            own[suspects.causes == cause] += _shift(own[mine], outcomes)
        probability = 1 / (1 + np.exp(-own))
        is_dismissed = np.full(len(own), is_silenced) & (probability < LIKELY)
        if len(suspects.columns) == 1:
            cells = spellings(rows, suspects.columns[0]).of_row[suspects.rows]
            is_dismissed |= np.isin(cells, [cells[at] for at in some if not some[at].is_wrong])
        evidence = np.where(
            probability >= LIKELY, np.fmax(suspects.evidence, rows.cut), suspects.evidence
        )
        # Suggestions that the answers mostly contradict are no longer applied unasked.
        estimated = suspects.estimated or 2 * sum(repairs) < len(repairs)
        changed = replace(suspects, evidence=evidence, probability=probability, estimated=estimated)
        result.append(changed.take(np.flatnonzero(~is_dismissed)))
    return result


def _chance(rows: Profiled, suspects: Suspects) -> np.ndarray:
    ceiling = np.where(suspects.evidence >= rows.cut, _MOST, LIKELY / 2)
    return np.clip(suspects.probability, _LEAST, ceiling)


def _shift(odds: np.ndarray, is_wrong: np.ndarray) -> float:
    """The most probable shift, found by halving: the slope of the log posterior only falls."""
    low, high = -20.0, 20.0
    for _ in range(24):
        middle = (low + high) / 2
        slope = np.sum(is_wrong - 1 / (1 + np.exp(-odds - middle))) - middle / _VARIANCE
        low, high = (middle, high) if slope > 0 else (low, middle)
    return low
