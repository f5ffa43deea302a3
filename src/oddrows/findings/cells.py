"""Odd cells: combinations of levels that far fewer rows have than their parts suggest."""

from dataclasses import dataclass

import numpy as np

from oddrows.findings.chance import scarcity, shared
from oddrows.findings.ledger import Ledger, record
from oddrows.findings.records import Records, check_array, check_range, run_starts
from oddrows.subspaces.compiling import kernel

_LEAST_SLOTS = 1 << 18


@dataclass(frozen=True, eq=False)
class Cells(Records):
    """Cells of pairs and triples, grouped by their views. A pair repeats its second view."""

    views: np.ndarray
    levels: np.ndarray
    seen: np.ndarray
    """0 for a combination that only a new row can have."""
    expected: np.ndarray
    strength: np.ndarray
    odd: np.ndarray
    """Which of the three the others say most about; they are its context."""
    context_rows: np.ndarray
    usual: np.ndarray
    """The odd view's commonest level in that context."""
    usual_rows: np.ndarray

    @classmethod
    def none(cls) -> "Cells":
        three, whole, real = np.empty((0, 3), np.int32), np.empty(0, np.int64), np.empty(0)
        return cls(three, three, whole, real, real, whole, whole, whole, whole)

    def check(self, sizes: np.ndarray) -> None:
        for array, model in zip(self.arrays(), self.none().arrays(), strict=True):
            check_array(array, model.dtype.type, (len(self), *model.shape[1:]))
        check_range(self.views, len(sizes))
        check_range(self.levels, sizes[self.views])
        check_range(self.odd, 3)
        check_range(self.usual, sizes[self.views[np.arange(len(self)), self.odd]])


def cell_evidence(
    seen: np.ndarray, first: np.ndarray, second: np.ndarray, rows: np.ndarray | int
) -> np.ndarray:
    """Evidence per row of a cell. An empty cell gets what it would with one more row, in it."""
    added = seen == 0
    return shared(scarcity(seen + added, first + added, second + added, rows + added), seen)


def telling(usual_rows: np.ndarray, context_rows: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """How much it tells a reader that a context usually has a level with this overall share."""
    share = usual_rows / (context_rows + 1)
    return share**2 * np.log(np.maximum(share, 1e-9) / overall)


@dataclass(frozen=True, eq=False)
class CellIndex:
    """Cells laid out for looking rows up."""

    starts: np.ndarray
    views: np.ndarray
    limits: np.ndarray
    """Per group of cells, the level from which a view's levels need not be told apart."""
    keys: np.ndarray
    entries: np.ndarray
    strength: np.ndarray

    @classmethod
    def of(cls, cells: Cells, entries: np.ndarray) -> "CellIndex":
        starts = run_starts(*cells.views.T)
        views = cells.views[starts[:-1]]
        limits = np.maximum.reduceat(cells.levels, starts[:-1]).astype(np.int64) + 1
        limits[views[:, 1] == views[:, 2], 2] = 0
        own = np.repeat(limits, np.diff(starts), axis=0)
        first, second, third = np.minimum(cells.levels, own).T
        keys = (first * (own[:, 1] + 1) + second) * (own[:, 2] + 1) + third
        return cls(starts, views, limits, keys, entries, cells.strength)

    def judge(self, levels: np.ndarray, ledger: Ledger) -> None:
        most = int(np.diff(self.starts).max(initial=0))
        slots = np.zeros(max(_LEAST_SLOTS, 4 << most.bit_length()), np.int32)
        row_keys = np.empty(levels.shape[1], np.int64)
        arrays = (self.starts, self.views, self.limits, self.keys, self.entries, self.strength)
        _judge_cells(levels, *arrays, slots, row_keys, ledger)


@kernel
def _judge_cells(
    levels: np.ndarray,
    starts: np.ndarray,
    views: np.ndarray,
    limits: np.ndarray,
    keys: np.ndarray,
    entries: np.ndarray,
    strength: np.ndarray,
    slots: np.ndarray,
    row_keys: np.ndarray,
    ledger: Ledger,
) -> None:
    """``slots`` is a hash table of 1 + a cell's position; it is empty between groups."""
    mask = len(slots) - 1
    for group in range(len(views)):
        for cell in range(starts[group], starts[group + 1]):
            slot = keys[cell] & mask
            while slots[slot]:
                slot = (slot + 1) & mask
            slots[slot] = cell + 1
        _fill_keys(levels, views[group], limits[group], row_keys)
        for row in range(len(row_keys)):
            slot = row_keys[row] & mask
            while slots[np.uint64(slot)]:
                cell = slots[slot] - 1
                if keys[cell] == row_keys[row]:
                    record(ledger, row, entries[cell], strength[cell])
                    break
                slot = (slot + 1) & mask
        for cell in range(starts[group], starts[group + 1]):
            slot = keys[cell] & mask
            while slots[slot]:
                slots[slot] = 0
                slot = (slot + 1) & mask


@kernel
def _fill_keys(
    levels: np.ndarray, views: np.ndarray, limits: np.ndarray, row_keys: np.ndarray
) -> None:
    first, second, third = levels[views[0]], levels[views[1]], levels[views[2]]
    first_limit, second_limit, third_limit = limits[0], limits[1], limits[2]
    for row in range(len(row_keys)):
        key = min(first[row], first_limit) * (second_limit + 1) + min(second[row], second_limit)
        row_keys[row] = key * (third_limit + 1) + min(third[row], third_limit)
