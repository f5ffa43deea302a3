"""The search of triples of views for cells that none of their pairs explains."""

from dataclasses import dataclass, replace
from itertools import combinations
from math import comb

import numpy as np

from oddrows.findings.cells import Cells, cell_evidence, telling
from oddrows.findings.chance import allowance
from oddrows.findings.pairs import is_countable
from oddrows.findings.records import batches
from oddrows.findings.views import View
from oddrows.subspaces.compiling import kernel
from oddrows.subspaces.running import Runner

_LEAST_EXPECTED = 8
_LEAST_RATIO = 8
_LEAST_EVIDENCE = 6.0
_MOST_LEVELS = 63
_VISITS_PER_CELL = 4
_VISITS = 300_000_000
_VISITS_PER_UNIT = 10_000_000
_MOST_CANDIDATES = 200_000


@dataclass(frozen=True, eq=False)
class TripleSearch:
    cells: Cells
    searched: int
    possible: int
    """Triples of views that each have two levels or more, one of them common enough to test."""


def search_triples(
    views: tuple[View, ...], levels: np.ndarray, association: np.ndarray, runner: Runner
) -> TripleSearch:
    """Search all triples if that is affordable, else those whose views are most associated."""
    common = np.array([_common_levels(view) for view in views])
    usable = np.flatnonzero(common)
    triples = _candidates(usable, association)
    costs = levels.shape[1] + _VISITS_PER_CELL * (common[triples] + 1).prod(axis=1)
    chosen = _affordable(triples, costs, association)
    triples, costs = triples[chosen], costs[chosen]
    used = np.flatnonzero(np.bincount(triples.ravel()))
    # The rarer levels of a view become one, which is counted but not tested.
    narrow = np.empty((len(used), levels.shape[1]), np.uint8)
    shares = np.ones((len(views), _MOST_LEVELS))
    for index, view in enumerate(used):
        shares[view, : common[view]] = views[view].counts[: common[view]] / levels.shape[1]
        np.minimum(levels[view], int(common[view]), out=narrow[index], casting="unsafe")
    shared = (narrow, common[used], np.searchsorted(used, triples), used, shares)
    parts, tests = [Cells.none()], 0
    units = batches(costs, _VISITS_PER_UNIT)
    for tested, *arrays in runner.map("Triples of columns", _search_unit, shared, units):
        tests += int(tested[0])
        parts.append(Cells(*arrays))
    cells = Cells.joined(parts)
    cells = replace(cells, strength=cells.strength - allowance(tests))
    return TripleSearch(cells, len(triples), comb(len(usable), 3))


def _common_levels(view: View) -> int:
    if not is_countable(view):
        return 0
    # Cutting by count, not by position, treats levels of equal count alike.
    least = max(2 * _LEAST_EXPECTED, view.counts[_MOST_LEVELS:].max(initial=0) + 1)
    return int(np.count_nonzero(view.counts >= least))


def _candidates(usable: np.ndarray, association: np.ndarray) -> np.ndarray:
    """All triples, or in a wide table each view with two of its closest partners."""
    if comb(len(usable), 3) <= _MOST_CANDIDATES:
        return np.array(list(combinations(usable.tolist(), 3)), np.int64).reshape(-1, 3)
    reach = max(int((2 * _MOST_CANDIDATES / len(usable)) ** 0.5), 2)
    triples = set()
    for view in usable.tolist():
        strengths = association[view, usable].round(9)
        closest = usable[strengths > np.sort(strengths)[-reach - 1]].tolist()
        triples |= {tuple(sorted((view, *two))) for two in combinations(closest, 2)}
    return np.array(sorted(t for t in triples if len(set(t)) == 3), np.int64).reshape(-1, 3)


def _affordable(triples: np.ndarray, costs: np.ndarray, association: np.ndarray) -> np.ndarray:
    """Which triples fit the budget. Those that tie at its edge are all left out."""
    if costs.sum() <= _VISITS:
        return np.ones(len(triples), dtype=bool)
    links = np.sort(association[triples, np.roll(triples, 1, axis=1)], axis=1)
    merit = (links[:, 1] + links[:, 2]).round(9)
    order = np.argsort(-merit)
    return merit > merit[order[np.searchsorted(np.cumsum(costs[order]), _VISITS, side="right")]]


def _search_unit(shared: tuple[np.ndarray, ...], unit: tuple[int, int]) -> tuple[np.ndarray, ...]:
    narrow, common, triples, used, shares = shared
    triples = triples[slice(*unit)]
    cells = (common[triples] + 1).prod(axis=1)
    table = np.empty(cells.max(), np.int32)
    margins = np.empty((3, _MOST_LEVELS + 2, _MOST_LEVELS + 1), np.int64)
    keys = np.empty(4096, np.uint32)
    found = np.empty((cells.sum(), 17), np.int32)
    count, tests = _search(narrow, common, triples, keys, table, margins, found)
    return (np.array([tests]), *_as_cells(found[:count], used[triples], shares).arrays())


def _as_cells(found: np.ndarray, triples: np.ndarray, shares: np.ndarray) -> Cells:
    """Each cell is tested given each of its three values, and the mildest verdict counts."""
    triple, seen, levels, without, alone, usual, usual_rows = np.split(
        found.astype(np.int64), [1, 2, 5, 8, 11, 14], axis=1
    )
    first, second = np.roll(without, 1, axis=1), np.roll(without, 2, axis=1)
    evidence = cell_evidence(seen, first, second, alone).min(axis=1)
    views = triples[triple[:, 0]]
    odd = telling(usual_rows, without, shares[views, usual]).argmax(axis=1)
    each = np.arange(len(found))
    cells = Cells(
        views.astype(np.int32),
        levels.astype(np.int32),
        seen[:, 0],
        (first * second / alone).min(axis=1),
        evidence,
        odd,
        without[each, odd],
        usual[each, odd],
        usual_rows[each, odd],
    )
    return cells.take(evidence >= _LEAST_EVIDENCE)


@kernel
def _search(
    narrow: np.ndarray,
    common: np.ndarray,
    triples: np.ndarray,
    keys: np.ndarray,
    table: np.ndarray,
    margins: np.ndarray,
    found: np.ndarray,
) -> tuple[int, int]:
    """Write a line per scarce cell to ``found``, in the order that ``_as_cells`` reads.

    ``margins[i]`` is the table summed over its view i, and its last line that view's own counts.
    Returns the number of lines, and of cells tested.
    """
    count = tests = 0
    for triple in range(len(triples)):
        x, y, z = triples[triple, 0], triples[triple, 1], triples[triple, 2]
        sizes = (common[x], common[y], common[z])
        strides = ((sizes[1] + 1) * (sizes[2] + 1), sizes[2] + 1, 1)
        _count(narrow[x], narrow[y], narrow[z], sizes, strides, keys, table, margins)
        for a in range(sizes[0]):
            for b in range(sizes[1]):
                for c in range(sizes[2] if margins[2, a, b] >= _LEAST_EXPECTED else 0):
                    without = (margins[0, b, c], margins[1, a, c], margins[2, a, b])
                    alone = (margins[0, -1, a], margins[1, -1, b], margins[2, -1, c])
                    expected = min(
                        without[1] * without[2] / alone[0],
                        without[0] * without[2] / alone[1],
                        without[0] * without[1] / alone[2],
                    )
                    tests += expected >= _LEAST_EXPECTED
                    cell, levels = a * strides[0] + b * strides[1] + c, (a, b, c)
                    if not expected >= max(_LEAST_EXPECTED, _LEAST_RATIO * table[cell]):
                        continue
                    found[count, 0], found[count, 1] = triple, table[cell]
                    for axis in range(3):
                        usual = usual_rows = 0
                        for level in range(sizes[axis]):
                            rows = table[cell + (level - levels[axis]) * strides[axis]]
                            if rows > usual_rows:
                                usual, usual_rows = level, rows
                        facts = (levels[axis], without[axis], alone[axis], usual, usual_rows)
                        for fact in range(5):
                            found[count, 2 + 3 * fact + axis] = facts[fact]
                    count += 1
    return count, tests


@kernel
def _count(
    first: np.ndarray,
    second: np.ndarray,
    third: np.ndarray,
    sizes: tuple[int, int, int],
    strides: tuple[int, int, int],
    keys: np.ndarray,
    table: np.ndarray,
    margins: np.ndarray,
) -> None:
    for cell in range((sizes[0] + 1) * strides[0]):
        table[cell] = 0
    for start in range(0, len(first), len(keys)):
        block = min(len(keys), len(first) - start)
        for row in range(block):
            at = np.uint64(start + row)
            keys[row] = first[at] * strides[0] + second[at] * strides[1] + third[at]
        for row in range(block):
            table[keys[row]] += 1
    widest = max(sizes[0], sizes[1], sizes[2]) + 1
    for axis in range(3):
        for line in range(-1, widest):
            for level in range(widest):
                margins[axis, line, level] = 0
    for a in range(sizes[0] + 1):
        for b in range(sizes[1] + 1):
            total = 0
            for c in range(sizes[2] + 1):
                rows = table[a * strides[0] + b * strides[1] + c]
                margins[0, b, c] += rows
                margins[1, a, c] += rows
                margins[2, -1, c] += rows
                total += rows
            margins[2, a, b] = total
            margins[0, -1, a] += total
            margins[1, -1, b] += total
