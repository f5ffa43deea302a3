"""The search of every pair of groupings for odd cells.

A unit of work counts one grouping against some later ones. Counts are kept sparse, and cells are
tested only where enough rows are expected, so the cost is linear in rows at any cardinality.
"""

from dataclasses import dataclass, replace
from math import comb

import numpy as np

from oddrows.checks.combinations.cells import (
    Cells,
    cell_evidence,
    continued_share,
    repeat_factor,
    telling,
)
from oddrows.checks.common.chance import correction
from oddrows.checks.common.levels import Grouping
from oddrows.compute.compiling import kernel
from oddrows.compute.records import batches
from oddrows.compute.running import Runner

_LEAST_EXPECTED = 2.0
_LEAST_EVIDENCE = 1.5
"""A cell that falls short of these is never shown, and only adds to the model's size."""
_LEAST_THIN_ROWS = 5
"""The usual least count for comparing a cell with its expectation."""
_VISITS_PER_UNIT = 20_000_000
_MOST_CELLS = 1_000_000
"""About 80 MB. Only hundreds of related columns get there, where each fault shows many times."""
_DENSE_CELLS = 1 << 16


@dataclass(frozen=True, eq=False)
class PairSearch:
    cells: Cells
    association: np.ndarray
    """Per pair of groupings, the share of the simpler one's entropy that the other explains."""


def search_pairs(groupings: tuple[Grouping, ...], levels: np.ndarray, runner: Runner) -> PairSearch:
    usable = np.array(
        [i for i, grouping in enumerate(groupings) if len(grouping) > 1], dtype=np.int64
    )
    sizes = np.array([len(grouping) for grouping in groupings])
    rows = levels.shape[1]
    units = []
    for index, grouping in enumerate(usable[:-1].tolist()):
        partners = usable[index + 1 :]
        costs = rows + 50 * np.minimum(sizes[grouping] * sizes[partners], rows)
        units += [(grouping, partners[a:b].tolist()) for a, b in batches(costs, _VISITS_PER_UNIT)]
    cells, tests = [Cells.none()], 0
    association = np.zeros((len(groupings), len(groupings)))
    per_pair = _MOST_CELLS / max(comb(len(usable), 2), 1)
    shared = (levels, tuple(grouping.counts for grouping in groupings), per_pair)
    found = runner.map("Pairs of columns", _search_unit, shared, units)
    for (grouping, partners), (tested, strengths, *arrays) in zip(units, found, strict=True):
        tests += int(tested[0])
        association[grouping, partners] = association[partners, grouping] = strengths
        cells.append(Cells(*arrays))
    odd = Cells.joined(cells)
    return PairSearch(replace(odd, strength=odd.strength - correction(tests)), association)


class _Block:
    """One grouping's levels counted against its partners', whose levels are numbered through."""

    def __init__(
        self, levels: np.ndarray, counts: tuple[np.ndarray, ...], grouping: int, partners: list[int]
    ) -> None:
        self.rows, self.grouping, self.partners = levels.shape[1], grouping, np.array(partners)
        self.own_counts, self.size = counts[grouping], len(counts[grouping])
        self.counts = np.concatenate([counts[partner] for partner in partners])
        sizes = [len(counts[partner]) for partner in partners]
        self.offsets = np.cumsum([0, *sizes])
        self.partner_of = np.repeat(np.arange(len(partners)), sizes)
        self.keys, self.seen = self._count(levels, np.array(sizes))
        self.other, self.own = np.divmod(self.keys, self.size)
        partner = self.partner_of[self.other]
        self.usual_own = _commonest(self.other, self.own, self.seen, len(self.counts))
        self.usual_other = _commonest(
            partner * self.size + self.own,
            self.other - self.offsets[partner],
            self.seen,
            len(partners) * self.size,
        )

    def _count(self, levels: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys of the cells that have rows, and how many each has."""
        if self.size * len(self.counts) <= len(sizes) * max(4 * self.rows, _DENSE_CELLS // 8):
            table = np.zeros(self.size * len(self.counts), np.int32)
            _count_pairs(levels, self.grouping, self.partners, self.offsets, self.size, table)
            keys = np.flatnonzero(table)
            return keys, table[keys].astype(np.int64)
        keys = (levels[self.partners] + self.offsets[:-1, None]) * self.size + levels[self.grouping]
        return np.unique(keys, return_counts=True)


def _search_unit(
    shared: tuple[np.ndarray, tuple[np.ndarray, ...], float], unit: tuple[int, list[int]]
) -> tuple[np.ndarray, ...]:
    levels, counts, per_pair = shared
    block = _Block(levels, counts, *unit)
    cells, tests = _odd_cells(block, max(int(per_pair * len(block.partners)), 1))
    return (np.array([tests]), _association(block), *cells.arrays())


@kernel
def _count_pairs(
    levels: np.ndarray,
    grouping: int,
    partners: np.ndarray,
    offsets: np.ndarray,
    size: int,
    table: np.ndarray,
) -> None:
    """Two partners go side by side, so that a run of equal rows does not wait on one counter."""
    own, last = levels[grouping], len(partners) - 1
    for index in range(0, len(partners), 2):
        next_index = min(index + 1, last)
        first, second = levels[partners[index]], levels[partners[next_index]]
        first_offset, second_offset, step = offsets[index], offsets[next_index], next_index - index
        for row in range(len(own)):
            table[np.uint64((first_offset + first[row]) * size + own[row])] += 1
            table[np.uint64((second_offset + second[row]) * size + own[row])] += step


def _commonest(
    groups: np.ndarray, levels: np.ndarray, seen: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's commonest level, the lowest on a tie, and its count."""
    low_bits = (1 << 31) - 1
    best = np.zeros(size, np.int64)
    np.maximum.at(best, groups, (seen << 31) | (low_bits - levels))
    return low_bits - (best & low_bits), best >> 31


def _odd_cells(block: _Block, most: int) -> tuple[Cells, int]:
    # Levels are sorted by count, so those that expect enough rows are the first few.
    needed = _LEAST_EXPECTED * block.rows
    spans = np.searchsorted(-block.own_counts, -np.ceil(needed / block.counts), side="right")
    other = np.repeat(np.arange(len(spans)), spans)
    own = np.arange(len(other)) - np.repeat(np.cumsum(spans) - spans, spans)
    keys = other * block.size + own
    found = np.minimum(np.searchsorted(block.keys, keys), len(block.keys) - 1)
    seen = block.seen[found] * (block.keys[found] == keys)
    expected = block.own_counts[own] * block.counts[other] / block.rows
    scarce = np.flatnonzero(expected >= 3 * seen)
    if len(scarce) > most:
        # Those that rows are in come first. Those that tie at the edge all go.
        merit = (expected / np.maximum(seen, 1) + (seen > 0) * block.rows)[scarce]
        scarce = scarce[merit > np.partition(merit, -most - 1)[-most - 1]]
    own, other, seen, expected = own[scarce], other[scarce], seen[scarce], expected[scarce]
    own_rows, other_rows = block.own_counts[own], block.counts[other]

    partner = block.partner_of[other]
    own_usual, own_usual_rows = (array[other] for array in block.usual_own)
    usual, usual_rows = (array[partner * block.size + own] for array in block.usual_other)
    overall = block.counts[block.offsets[partner] + usual]
    own_is_odd = telling(
        own_usual_rows, other_rows, block.own_counts[own_usual] / block.rows
    ) > telling(usual_rows, own_rows, overall / block.rows)
    context_rows = np.where(own_is_odd, other_rows, own_rows)
    agreeing = np.where(own_is_odd, own_usual_rows, usual_rows)
    evidence = cell_evidence(seen, own_rows, other_rows, block.rows)
    evidence *= np.where(agreeing + seen == context_rows, repeat_factor(seen), 1)
    evidence *= _abruptness(block, own, other, np.maximum(seen, 1) / expected)
    grouping, level = block.partners[partner], other - block.offsets[partner]
    cells = Cells(
        np.column_stack([np.full_like(grouping, block.grouping), grouping, grouping]).astype(
            np.int32
        ),
        np.column_stack([own, level, level]).astype(np.int32),
        seen,
        expected,
        evidence,
        np.where(own_is_odd, 0, 1),
        context_rows,
        np.where(own_is_odd, own_usual, usual),
        agreeing,
    )
    return cells.take(evidence >= _LEAST_EVIDENCE), len(keys)


def _abruptness(block: _Block, own: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    """From 1 for a scarce cell among full ones to 0 for one at the end of a slope.

    Related answers thin out towards the corners of their table, and a corner is no contradiction.
    """

    def lines(own: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return other, block.partner_of[other] * block.size + own

    shares = block.seen * block.rows / (block.own_counts[block.own] * block.counts[block.other])
    thin = (shares < 1) & (block.seen >= _LEAST_THIN_ROWS)
    down, across = (
        continued_share(thin_lines, shares[thin], line, share)
        for thin_lines, line in zip(
            lines(block.own[thin], block.other[thin]), lines(own, other), strict=True
        )
    )
    return np.sqrt(down * across)


def _association(block: _Block) -> np.ndarray:
    def entropies(counts: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return np.bincount(groups, counts * np.log(block.rows / counts))

    own = entropies(block.own_counts, np.zeros(block.size, np.int64))
    others = entropies(block.counts, block.partner_of)
    joint = entropies(block.seen, block.partner_of[block.other])
    return (own + others - joint) / np.minimum(own, others)
