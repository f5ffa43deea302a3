"""A number sorted once, and then within the levels of any grouping without sorting again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddrows.checks.numbers.fences import WHOLE_TABLE
from oddrows.compute.compiling import kernel
from oddrows.compute.records import run_starts


@dataclass(frozen=True, eq=False)
class Groups:
    """Groups of rows, each a run of ``ranks`` in ascending order. Other fields are per group."""

    ranks: np.ndarray
    starts: np.ndarray
    rows: np.ndarray
    context: np.ndarray
    level: np.ndarray
    banded: np.ndarray

    def position(self, group: np.ndarray, side: np.ndarray, depth: np.ndarray | int) -> np.ndarray:
        """Of the row that has ``depth`` of its group's rows further out on a side, 1 or -1."""
        return self.starts[group] + np.where(side > 0, self.rows[group] - 1 - depth, depth)

    def rank(self, group: np.ndarray, side: np.ndarray, depth: np.ndarray | int) -> np.ndarray:
        return self.ranks[self.position(group, side, depth)]


class Ordered:
    """A number without its missing values. A rank is a position in ``distinct``."""

    def __init__(self, values: np.ndarray, for_contexts: bool) -> None:
        present = np.isfinite(values)
        count = int(np.count_nonzero(present))
        # Sorting is several times faster without NaN, and faster again without the order.
        values = values if count == len(values) else np.where(present, values, np.inf)
        self._rows: np.ndarray | None
        self._rows, ordered = (
            _sorted(values, count) if for_contexts else (None, np.sort(values)[:count])
        )
        self.below = run_starts(ordered)
        """Per rank, how many rows have a lower one; and then how many there are."""
        self.distinct = ordered[self.below[:-1]]
        self.ranks = np.repeat(np.arange(len(self.distinct), dtype=np.int32), np.diff(self.below))

    def __len__(self) -> int:
        return len(self.ranks)

    def at(self, position: int) -> float:
        return float(self.distinct[self.ranks[position]])

    def count_below(self, value: float) -> int:
        return int(self.below[np.searchsorted(self.distinct, value)])

    def whole(self) -> Groups:
        return Groups(self.ranks, *(np.array([x]) for x in (0, len(self), WHOLE_TABLE, 0, False)))

    def grouped(
        self, contexts: Sequence[int], levels: np.ndarray, sizes: np.ndarray, banded: np.ndarray
    ) -> Groups:
        """A group for each level of each of the groupings ``contexts``."""
        groupings = np.array(contexts)
        spans = sizes[groupings] + 1
        firsts = np.cumsum(spans) - spans
        edges = np.zeros(spans.sum() + 2, np.int64)
        ranks = np.empty(len(groupings) * len(self), np.int32)
        scratch = np.empty_like(self.ranks)
        _sort_by_level(
            levels, groupings, firsts, spans, self._rows, self.ranks, scratch, edges, ranks
        )
        context = np.repeat(groupings, spans)
        level = np.arange(len(context)) - np.repeat(firsts, spans)
        rows = np.diff(edges[:-1]) * (level < sizes[context])
        return Groups(ranks, edges[:-2], rows, context, level, banded[context])


def _sorted(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and values of the lowest ``count``, in order.

    Sorting integers that carry the row in their low bits is several times faster than argsort.
    """
    row_bits = (1 << len(values).bit_length()) - 1
    bits = values.view(np.int64)
    keys = (bits >> 63) & np.iinfo(np.int64).max
    keys ^= bits
    keys &= ~row_bits
    keys |= np.arange(len(values), dtype=np.int32)
    keys.sort()
    keys &= row_bits
    rows = keys.astype(np.int32)
    ordered = values[keys]
    if (ordered[1:] < ordered[:-1]).any():  # Some values differ only in the bits given up.
        order = np.argsort(ordered, kind="stable")
        rows, ordered = rows[order], ordered[order]
    return rows[:count], ordered[:count]


@kernel
def _sort_by_level(
    levels: np.ndarray,
    groupings: np.ndarray,
    firsts: np.ndarray,
    spans: np.ndarray,
    rows: np.ndarray,
    ranks: np.ndarray,
    groups: np.ndarray,
    edges: np.ndarray,
    grouped: np.ndarray,
) -> None:
    """A counting sort per grouping, which keeps ranks in order and leaves each group's start."""
    for index in range(len(groupings)):
        own, first = levels[groupings[index]], firsts[index]
        for at in range(len(rows)):
            groups[at] = first + own[np.uint32(rows[at])]
        for at in range(len(rows)):
            edges[np.uint64(groups[at] + 2)] += 1
        edges[first + 1] = index * len(rows)
        for edge in range(first + 1, first + spans[index]):
            edges[edge + 1] += edges[edge]
        for at in range(len(rows)):
            group = np.uint64(groups[at] + 1)
            grouped[np.uint64(edges[group])] = ranks[at]
            edges[group] += 1
