"""Odd cells: combinations of levels that far fewer rows have than their parts suggest."""

from dataclasses import dataclass

import numpy as np

from oddrows.checks.combinations.matches import Matches, record
from oddrows.checks.common.chance import scarcity, shared
from oddrows.compute.compiling import kernel
from oddrows.compute.records import Records, check_array, check_range, run_starts

_MOST_REPEATS = 6
"""A judgement: more rows than this with one contradiction look like a true subgroup."""
_MARKS = 1 << 18


@dataclass(frozen=True, eq=False)
class Cells(Records):
    """Cells of pairs and triples, sorted by their groupings. A pair repeats its second one."""

    groupings: np.ndarray
    levels: np.ndarray
    seen: np.ndarray
    """0 for a combination that only a new row can have."""
    expected: np.ndarray
    strength: np.ndarray
    odd: np.ndarray
    """Which of the three the others say most about; they are its context."""
    context_rows: np.ndarray
    usual: np.ndarray
    """The odd grouping's commonest level in that context."""
    usual_rows: np.ndarray

    @classmethod
    def none(cls) -> "Cells":
        three, whole, real = np.empty((0, 3), np.int32), np.empty(0, np.int64), np.empty(0)
        return cls(three, three, whole, real, real, whole, whole, whole, whole)

    def check(self, sizes: np.ndarray) -> None:
        for array, model in zip(self.arrays(), self.none().arrays(), strict=True):
            check_array(array, model.dtype.type, (len(self), *model.shape[1:]))
        check_range(self.groupings, len(sizes))
        check_range(self.levels, sizes[self.groupings] + 1)
        check_range(self.odd, 3)
        check_range(np.nan_to_num(self.expected, nan=-1), 1 << 62)
        check_range(self.usual, sizes[self.groupings[np.arange(len(self)), self.odd]])

    def agreement(self) -> np.ndarray:
        """The share of the other rows in each cell's context that have the usual level."""
        return self.usual_rows / np.maximum(self.context_rows - self.seen, 1)


def cell_evidence(
    seen: np.ndarray, first: np.ndarray, second: np.ndarray, rows: np.ndarray | int
) -> np.ndarray:
    """Evidence per row of a cell. An empty cell gets what it would with one more row, in it."""
    added = seen == 0
    return shared(scarcity(seen + added, first + added, second + added, rows + added), seen)


def repeat_factor(seen: np.ndarray) -> np.ndarray:
    """Gives back some of what ``shared`` takes from a few rows: a slip is often made again."""
    root = np.sqrt(np.maximum(seen, 1))
    return np.maximum(np.minimum(root, _MOST_REPEATS / root), 1)


def continued_share(
    lines: np.ndarray, shares: np.ndarray, line: np.ndarray, share: np.ndarray
) -> np.ndarray:
    """The share of its expected rows that a cell would have if it continued the next two.

    Those are the cells of its row or column, its ``line``, with the next higher ``shares`` below 1.
    """
    # On this grid the sum is exact, so that a line's number cannot change the rounding.
    shares = np.ceil(shares * 2**24) / 2**24
    ordered = np.append(np.sort(lines + shares), [np.inf, np.inf])
    at = np.searchsorted(ordered, line + share + 1e-7)
    nearest, second = (np.minimum(ordered[at + step] - line, 1) for step in (0, 1))
    return nearest**2 / second


def telling(usual_rows: np.ndarray, context_rows: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """How much it tells a reader that a context usually has a level with this overall share."""
    share = usual_rows / (context_rows + 1)
    return share**2 * np.log(np.maximum(share, 1e-9) / overall)


@dataclass(frozen=True, eq=False)
class CellIndex:
    """Cells laid out for looking rows up."""

    starts: np.ndarray
    groupings: np.ndarray
    limits: np.ndarray
    """Per group of cells, the level from which a grouping's levels need not be told apart."""
    keys: np.ndarray
    entries: np.ndarray
    strength: np.ndarray

    @classmethod
    def of(cls, cells: Cells, entries: np.ndarray) -> "CellIndex":
        starts = run_starts(*cells.groupings.T)
        groupings = cells.groupings[starts[:-1]]
        limits = np.maximum.reduceat(cells.levels, starts[:-1]).astype(np.int64) + 1
        limits[groupings[:, 1] == groupings[:, 2], 2] = 0
        own = np.repeat(limits, np.diff(starts), axis=0)
        first, second, third = np.minimum(cells.levels, own).T
        keys = (first * (own[:, 1] + 1) + second) * (own[:, 2] + 1) + third
        order = np.lexsort((keys, np.repeat(starts[:-1], np.diff(starts))))
        return cls(starts, groupings, limits, keys[order], entries[order], cells.strength[order])

    def judge(self, levels: np.ndarray, matches: Matches) -> None:
        marks, row_keys = np.zeros(_MARKS, np.uint8), np.empty(levels.shape[1], np.int64)
        arrays = (self.starts, self.groupings, self.limits, self.keys, self.entries, self.strength)
        _judge_cells(levels, *arrays, marks, row_keys, matches)


@kernel
def _judge_cells(
    levels: np.ndarray,
    starts: np.ndarray,
    groupings: np.ndarray,
    limits: np.ndarray,
    keys: np.ndarray,
    entries: np.ndarray,
    strength: np.ndarray,
    marks: np.ndarray,
    row_keys: np.ndarray,
    matches: Matches,
) -> None:
    """A row is looked for among a group's sorted keys only if ``marks`` has its key's low bits."""
    for group in range(len(groupings)):
        first, second = levels[groupings[group, 0]], levels[groupings[group, 1]]
        third, limit = (
            levels[groupings[group, 2]],
            (limits[group, 0], limits[group, 1], limits[group, 2]),
        )
        for row in range(len(row_keys)):
            key = min(first[row], limit[0]) * (limit[1] + 1) + min(second[row], limit[1])
            row_keys[row] = key * (limit[2] + 1) + min(third[row], limit[2])
        mark = group % 255 + 1
        for cell in range(starts[group], starts[group + 1]):
            marks[keys[cell] & (_MARKS - 1)] = mark
        for row in range(len(row_keys)):
            if marks[row_keys[row] & (_MARKS - 1)] == mark:
                cell, last = starts[group], starts[group + 1] - 1
                while cell < last:
                    middle = (cell + last) // 2
                    cell, last = (
                        (middle + 1, last) if keys[middle] < row_keys[row] else (cell, middle)
                    )
                if keys[cell] == row_keys[row]:
                    record(matches, row, entries[cell], strength[cell])
