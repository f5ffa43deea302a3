"""Rules: in this context, that column nearly always has one value. Exceptions are findings."""

from dataclasses import dataclass, replace

import numpy as np

from oddrows.checks.common.chance import scarcity, shared
from oddrows.checks.common.levels import Grouping
from oddrows.checks.common.matches import Matches, level_slots, record
from oddrows.compute.compiling import kernel
from oddrows.compute.records import Records, check_array, check_range, run_starts

_LEAST_AGREEMENT = 0.8
_LEAST_EVIDENCE = 6.0
_LEAST_ROWS = 8


@dataclass(frozen=True, eq=False)
class Rules(Records):
    """Rules, grouped by their context grouping and target grouping."""

    context: np.ndarray
    target: np.ndarray
    level: np.ndarray
    usual: np.ndarray
    context_rows: np.ndarray
    usual_rows: np.ndarray
    evidence: np.ndarray
    """Against an exception whose value no other row of the table has; less for a commoner one."""
    strength: np.ndarray
    """Of any exception, where the context's column decides the target's all over the table."""
    alternatives: np.ndarray
    """How many other levels the target has in the context."""

    @classmethod
    def none(cls) -> "Rules":
        whole, real = np.empty(0, np.int64), np.empty(0)
        return cls(*([whole] * 6 + [real, real, whole]))

    def check(self, sizes: np.ndarray) -> None:
        for array, model in zip(self.arrays(), self.none().arrays(), strict=True):
            check_array(array, model.dtype.type, (len(self),))
        check_range(np.append(self.context, self.target), len(sizes))
        check_range(self.level, sizes[self.context])
        check_range(self.usual, sizes[self.target])


def select_rules(
    candidates: Rules, usual_overall: np.ndarray, rows: int
) -> tuple[Rules, np.ndarray]:
    """Weigh a candidate for each level of some pairs; returns the best, and their places.

    ``usual_overall`` is how many of the table's rows have each candidate's usual level.
    """
    size, agreeing = candidates.context_rows, candidates.usual_rows
    pooled = _dependence(candidates, usual_overall, rows)
    firm = (agreeing >= 2) & ((agreeing >= _LEAST_AGREEMENT * size) | (size - agreeing == 1))
    promising = agreeing * np.log(rows / usual_overall) >= _LEAST_EVIDENCE
    which = np.flatnonzero(firm & (promising | (pooled >= _LEAST_EVIDENCE)))
    size, agreeing, overall = size[which], agreeing[which], usual_overall[which]
    # A rule without exceptions is weighed as it would be with the new row that breaks it.
    added = size == agreeing
    exceptions = size - agreeing + added
    evidence = scarcity(exceptions, size + added, rows + added - overall, rows + added)
    # The usual level was picked after the fact: each possible one pays by its share of the rows.
    evidence = (evidence - np.log(rows / overall)) / exceptions * (agreeing >= _LEAST_ROWS)
    weighed = replace(candidates.take(which), evidence=evidence, strength=pooled[which])
    kept = np.maximum(weighed.evidence, weighed.strength) >= _LEAST_EVIDENCE
    return weighed.take(kept), which[kept]


def _dependence(candidates: Rules, usual_overall: np.ndarray, rows: int) -> np.ndarray:
    """Evidence per exception that each candidate's context grouping decides its target grouping.

    It is a likelihood ratio against independence, so it needs no large groups: a customer's
    country is learned from thousands of customers with three rows each.
    """
    starts = run_starts(candidates.context, candidates.target)
    repeats = candidates.usual_rows - 1
    gain = np.add.reduceat(repeats * np.log(rows / usual_overall), starts[:-1])
    agreeing = np.add.reduceat(candidates.usual_rows * (candidates.context_rows > 1), starts[:-1])
    exceptions = np.add.reduceat(candidates.context_rows - candidates.usual_rows, starts[:-1])
    exceptions = np.maximum(exceptions, 1)
    rate = exceptions / (exceptions + agreeing + 1)
    evidence = gain + exceptions * np.log(rate) + agreeing * np.log1p(-rate) - np.log(rows)
    # Knowing the context must remove most of the errors of always guessing the commonest value.
    errors = rows - np.maximum.reduceat(usual_overall, starts[:-1])
    decides = exceptions <= (1 - _LEAST_AGREEMENT) * errors
    return np.repeat(np.where(decides, shared(evidence, exceptions), -np.inf), np.diff(starts))


@dataclass(frozen=True, eq=False)
class RuleIndex:
    """Rules laid out for looking rows up."""

    arrays: tuple[np.ndarray, ...]
    correction: float

    @classmethod
    def of(
        cls, rules: Rules, entries: np.ndarray, groupings: tuple[Grouping, ...], correction: float
    ) -> "RuleIndex":
        starts = run_starts(rules.context, rules.target)
        sizes = np.array([len(grouping) for grouping in groupings])
        context, target = rules.context[starts[:-1]], rules.target[starts[:-1]]
        offsets, slots = level_slots(starts, rules.level, sizes[context])
        usual = np.append(rules.usual, -1).astype(np.int32)[slots]
        rarity = np.concatenate(
            [shared(np.ones(1), np.append(grouping.counts, 1)) for grouping in groupings]
        )
        rarity_offsets = np.append(0, np.cumsum(sizes + 1))[target]
        groups = np.column_stack([context, target, offsets[:-1], rarity_offsets])
        arrays = (groups, usual, slots, rarity, rules.evidence, rules.strength, entries)
        return cls(arrays, correction)

    def judge(self, levels: np.ndarray, matches: Matches) -> None:
        _judge_rules(levels, *self.arrays, self.correction, matches)


@kernel
def _judge_rules(
    levels: np.ndarray,
    groups: np.ndarray,
    usual: np.ndarray,
    slots: np.ndarray,
    rarity: np.ndarray,
    evidence: np.ndarray,
    strength: np.ndarray,
    entries: np.ndarray,
    correction: float,
    matches: Matches,
) -> None:
    for group in range(len(groups)):
        context, target = levels[groups[group, 0]], levels[groups[group, 1]]
        offset, rarity_offset = groups[group, 2], groups[group, 3]
        for row in range(len(context)):
            wanted = usual[np.uint64(offset + context[row])]
            # One branch, taken only on an exception: -1 means that the level has no rule.
            if (wanted + 1) * (wanted - target[row]):
                rule = slots[offset + context[row]]
                as_rare = evidence[rule] * rarity[rarity_offset + target[row]]
                if as_rare > 1 or strength[rule] > -correction:
                    record(matches, row, entries[rule], max(as_rare - correction, strength[rule]))
