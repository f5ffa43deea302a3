"""Neighbourhoods beside an identifier: linear in the points, however many of them tie.

A rare category differs from nearly everything. So the rare ones of an axis are merged into one that
differs even from itself, and points that are then equal form a *cell*. The tree searches among the
cells. That is wrong only for *partners*, the few points that do share a rare category, and each sum
is corrected for them.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from oddrows.subspaces.density import Neighbourhoods
from oddrows.subspaces.lists import Lists
from oddrows.subspaces.partners import Cells, Partners, settle, sum_reaches, sum_tails, sum_values
from oddrows.subspaces.points import Points
from oddrows.subspaces.searching import search_neighbourhoods

_RARE_POINTS_PER_NEIGHBOUR = 4
"""A category with more than this many points per wanted neighbour mostly holds its own."""
MANY_CATEGORIES = 256
"""With fewer rare ones than this, listing the ties among them costs less than merging them."""


def find_neighbourhoods(
    points: Points, unsettled: np.ndarray, k: int, k_distances: np.ndarray
) -> Neighbourhoods:
    """Find the neighbours of the points marked ``unsettled``, and write their k-distances."""
    if rare := rare_categories(points, k):
        return _CellNeighbourhoods(points, rare, unsettled, k, k_distances)
    return search_neighbourhoods(points, unsettled, k, k_distances)


def rare_categories(points: Points, k: int) -> dict[int, np.ndarray]:
    """For each axis with many rare categories, whether each code is one."""
    found = {}
    for axis in np.flatnonzero(~points.numeric & (points.spans > MANY_CATEGORIES)).tolist():
        sizes = np.bincount(points.fitted.values[axis], minlength=points.spans[axis])
        is_rare = sizes <= _RARE_POINTS_PER_NEIGHBOUR * (k + 1)
        if np.count_nonzero(sizes[is_rare]) > MANY_CATEGORIES:
            found[axis] = is_rare
    return found


class _CellNeighbourhoods:
    def __init__(
        self,
        points: Points,
        rare: dict[int, np.ndarray],
        unsettled: np.ndarray,
        k: int,
        k_distances: np.ndarray,
    ) -> None:
        self._weights, self._partners = points.weights, _index_partners(points, rare)
        self._most_partners = int((self._partners.stops - self._partners.firsts).sum(axis=0).max())
        cells, asking, self._cell_of = _merge(points, rare)
        self._count = len(cells)
        self._queries = self._cells(np.flatnonzero(unsettled))
        # Partners only come closer, so a cell's radius holds the neighbours of all its points.
        radii: np.ndarray = np.zeros(len(cells), cells.lane_type(k))
        is_asked = np.diff(self._queries.starts) > 0
        self._listed = search_neighbourhoods(cells, is_asked, k, radii, asking)
        self._run(settle, points.weights, cells.weights, points.wanted(k), radii, k_distances)

    def sum_reaches(
        self,
        rule: int,
        k_distances: np.ndarray,
        floors: np.ndarray,
        counts: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        by_floor = self._cells(np.argsort(floors, stable=True))
        tails = np.empty((2, len(floors)))
        sum_tails(by_floor, self._weights, floors, *tails)
        cells = by_floor.starts, floors[by_floor.members], *tails
        self._run(sum_reaches, *cells, self._weights, rule, k_distances, floors, counts, totals)

    def sum_values(self, k_distances: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
        per_cell = np.bincount(self._cell_of, values, self._count)
        self._run(sum_values, per_cell, k_distances, values, sums)

    def _cells(self, members: np.ndarray) -> Cells:
        members = members[np.argsort(self._cell_of[members], stable=True)]
        return Cells(members, np.searchsorted(self._cell_of[members], np.arange(self._count + 1)))

    def _run(self, work: Any, *arguments: object) -> None:
        def on_lists(lists: Lists) -> None:
            room = np.empty((self._most_partners, 3), np.int64)
            work(lists, self._queries, self._partners, room, *arguments)

        self._listed.for_each(on_lists)


def _merge(points: Points, rare: dict[int, np.ndarray]) -> tuple[Points, Points, np.ndarray]:
    """The cells; the same with a code that no cell has for the merged one; each point's cell."""
    values, spans = points.values.astype(np.int64), points.spans.copy()
    for axis, is_rare in rare.items():
        values[axis] = np.where(is_rare, 0, np.cumsum(~is_rare))[values[axis]]
        spans[axis] = np.count_nonzero(~is_rare) + 2
    cells, cell_of = replace(points, values=values, spans=spans).collapse(np.arange(len(spans)))
    asked = cells.values.copy()
    for axis in rare:
        asked[axis, asked[axis] == 0] = spans[axis] - 1
    return cells, replace(cells, values=asked), cell_of


def _index_partners(points: Points, rare: dict[int, np.ndarray]) -> Partners:
    by_code, firsts, stops = [], [], []
    for axis, is_rare in rare.items():
        codes, fitted = points.values[axis], points.fitted.values[axis]
        sizes = np.bincount(fitted, minlength=len(is_rare))
        by_code.append(np.argsort(fitted, stable=True))
        firsts.append((sizes.cumsum() - sizes)[codes])
        stops.append(firsts[-1] + (sizes * is_rare)[codes])
    coordinates = np.ascontiguousarray(points.coordinates(np.int64).T)
    indexes = np.array(list(rare)), np.array(by_code), np.array(firsts), np.array(stops)
    return Partners(*indexes, coordinates, points.numbers, points.mismatch)
