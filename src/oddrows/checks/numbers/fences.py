"""Fences: where the ordinary values of a number end, in the whole table or in a context."""

from dataclasses import dataclass

import numpy as np

from oddrows.checks.common.chance import correction
from oddrows.checks.common.matches import Matches, level_slots, record
from oddrows.checks.numbers.tails import gap_evidence
from oddrows.compute.compiling import inner_kernel, kernel
from oddrows.compute.records import Records, check_array, check_range, run_starts

WHOLE_TABLE = -1
BY_SIGN = -2
"""The whole table too, with a fence at zero for a number that is never negative."""

ASSUMED_FAMILIES = 8
"""Fences are placed for about this share of the false-alarm rate."""


def fence_correction(tests: float) -> float:
    return correction(ASSUMED_FAMILIES * max(tests, 1))


@dataclass(frozen=True, eq=False)
class Fences(Records):
    """Fences, grouped by target and context grouping."""

    target: np.ndarray
    """A column's position; past the last column, the residual of a relation."""
    context: np.ndarray
    """A grouping, WHOLE_TABLE or BY_SIGN."""
    level: np.ndarray
    side: np.ndarray
    """1 for the high side, -1 for the low one."""
    rows: np.ndarray
    beyond: np.ndarray
    """How many of the context's rows lie past the anchor."""
    anchor: np.ndarray
    """The last ordinary value."""
    opposite: np.ndarray
    """The context's last value on the other side."""
    nearest: np.ndarray
    farthest: np.ndarray
    """The range of the rows past the anchor."""
    curve: np.ndarray
    """From a value to its strength: where gaps start (times ``side``); the reach, bend, weight
    and bar of ``gap_evidence``; what to subtract from that; the greatest strength."""

    @classmethod
    def none(cls) -> "Fences":
        return cls(*([np.empty(0, np.int64)] * 6 + [np.empty(0)] * 4 + [np.empty((0, 7))]))

    def check(self, sizes: np.ndarray, targets: int) -> None:
        for array, model in zip(self.arrays(), self.none().arrays(), strict=True):
            check_array(array, model.dtype.type, (len(self), *model.shape[1:]))
        check_range(self.target, targets)
        check_range(self.context, len(sizes), BY_SIGN)
        check_range(self.level, np.append(sizes, [1, 1])[self.context])
        check_range(np.abs(self.side), 2, 1)

    def ordinary(self, index: int) -> tuple[tuple[float, float], int, list[float]]:
        """The ends and count of a fence's ordinary rows, and the ends of those on either side.

        The two sides of a context lie next to each other in the list, where both have a fence.
        """
        sides, end = [index], float(self.opposite[index])
        other = index - 1 if self.side[index] > 0 or self.context[index] == BY_SIGN else index + 1
        if 0 <= other < len(self) and self._face_each_other(index, other):
            sides, end = [index, other], float(self.anchor[other])
        sides = [side for side in sides if self.beyond[side]]
        outside = [float(ends[side]) for side in sides for ends in (self.nearest, self.farthest)]
        count = int(self.rows[index] - self.beyond[sides].sum())
        return (end, float(self.anchor[index])), count, outside

    def _face_each_other(self, first: int, second: int) -> bool:
        contexts = np.maximum(self.context[[first, second]], WHOLE_TABLE)
        same = all(key[first] == key[second] for key in (self.target, self.level))
        return same and contexts[0] == contexts[1] and self.side[first] != self.side[second]


@dataclass(frozen=True, eq=False)
class FenceIndex:
    """One target's fences, laid out for looking rows up."""

    target: int
    arrays: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, fences: Fences, entries: np.ndarray, sizes: np.ndarray) -> "FenceIndex":
        starts = run_starts(fences.context)
        contexts = fences.context[starts[:-1]]
        # Each level has two slots, the low side first.
        places = 2 * fences.level + (fences.side > 0)
        offsets, slots = level_slots(starts, places, 2 * np.append(sizes, [1, 1])[contexts] + 1)
        limits = np.append(fences.curve[:, 0], np.inf)[slots]
        arrays = (contexts, offsets, slots, limits, fences.curve, entries)
        return cls(int(fences.target[0]), arrays)

    def judge(self, values: np.ndarray, levels: np.ndarray, matches: Matches) -> None:
        _judge_fences(np.require(values, requirements=["C", "W"]), levels, *self.arrays, matches)


_gap_evidence = inner_kernel(gap_evidence)


@kernel
def _judge_fences(
    values: np.ndarray,
    levels: np.ndarray,
    contexts: np.ndarray,
    offsets: np.ndarray,
    slots: np.ndarray,
    limits: np.ndarray,
    curves: np.ndarray,
    entries: np.ndarray,
    matches: Matches,
) -> None:
    for group in range(len(contexts)):
        context, offset = levels[max(contexts[group], 0)], offsets[group]
        stride = 0 if contexts[group] < 0 else 2
        for row in range(len(values)):
            low = offset + stride * context[row]
            is_high = values[row] > limits[np.uint64(low + 1)]
            if is_high | (-values[row] > limits[np.uint64(low)]):
                fence = slots[low + is_high]
                curve = curves[fence]
                gap = (values[row] if is_high else -values[row]) - curve[0]
                evidence = _gap_evidence(gap, curve[1], curve[2], curve[3], curve[4])
                record(matches, row, entries[fence], min(evidence - curve[5], curve[6]))
