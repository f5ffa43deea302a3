"""Neighbourhoods by counting, for categories: linear in the points however many of them tie.

Group the points on all axes but j. Over every choice of the j axes, a point at distance i shares
a group with this one C(axes - i, j - i) times, which inclusion-exclusion undoes.
"""

from collections.abc import Iterator
from functools import cache, partial
from itertools import combinations, combinations_with_replacement
from math import comb

import numpy as np

from oddrows.compute.blocks import MEMORY_BUDGET, Arrays, Remembered
from oddrows.compute.compiling import kernel
from oddrows.compute.steps import Step
from oddrows.subspaces.density import reach
from oddrows.subspaces.grouping import group_points
from oddrows.subspaces.points import Points, first_equals

UNKNOWN = -1

_POINTS_PER_BLOCK = 2**21
"""Grouping so many takes some hundredths of a second, which is worth a thread."""
_MOST_BLOCKS = 32


@cache
def shell_coefficients(axes: int, depth: int) -> np.ndarray:
    """At [j, i, r]: what the groups without j axes add to distance i, within a radius r."""
    coefficients = np.zeros((depth + 1,) * 3)
    for j, i in combinations_with_replacement(range(depth + 1), 2):
        coefficients[j, i, i:] = (-1) ** (i - j) * comb(axes - j, i - j)
    return coefficients


class CountedNeighbourhoods:
    """Settles the points whose k-distance is 0, then 1, and so on, for as long as it is asked."""

    def __init__(self, points: Points, k: int) -> None:
        self._points, self._wanted = points, points.wanted(k)
        self._axes = len(points.spans)
        self._kept_axes: list[tuple[int, ...]] = []
        self._groupings = Remembered(partial(_make_grouping, points, self._kept_axes))
        # Points are distinct, except that a new one may lie on a fitted one.
        has_new = points.n_fitted < len(points)
        self._twins = first_equals(points) if has_new else np.arange(len(points))
        copies = points.weights[self._twins]
        self._counts, self._shared = copies.copy(), [copies]
        self.k_distances = np.where(copies >= self._wanted, 0, UNKNOWN)

    @property
    def depth(self) -> int:
        """The largest k-distance that is settled."""
        return len(self._shared) - 1

    def deepen(self) -> None:
        """Settle the points whose k-distance is one larger."""
        depth = self.depth + 1
        first = len(self._kept_axes)
        self._kept_axes += combinations(range(self._axes), self._axes - depth)
        shared = np.zeros(len(self._points))
        only_column = np.zeros(len(shared), np.int64)
        new = range(first, len(self._kept_axes))
        self._add_group_sums(new, self._points.weights[:, None], only_column, shared)
        self._shared.append(shared)
        within = shell_coefficients(self._axes, self.depth)[:, :, depth].sum(axis=1) @ np.array(
            self._shared
        )
        settled = (self.k_distances == UNKNOWN) & (within >= self._wanted)
        self.k_distances[settled] = depth
        self._counts[settled] = within[settled]

    def sum_reaches(
        self,
        rule: int,
        k_distances: np.ndarray,
        floors: np.ndarray,
        counts: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        terms = np.empty((len(counts), self.depth + 1))
        _weighted_reaches(rule, floors, self._points.weights, terms)
        self._sum_by_distance(terms, totals)
        np.copyto(counts, self._counts, where=self.k_distances != UNKNOWN)

    def sum_values(self, k_distances: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
        self._sum_by_distance(np.repeat(values[:, None], self.depth + 1, axis=1), sums)

    def _sum_by_distance(self, terms: np.ndarray, out: np.ndarray) -> None:
        """Over each point's neighbours q, sum ``terms[q, distance to q]``."""
        radii = self.k_distances.clip(0)
        sums = np.zeros(len(out))
        first = 0
        for dropped, coefficients in enumerate(shell_coefficients(self._axes, self.depth)):
            values = np.einsum("pi,ir->pr", terms, coefficients)
            if dropped == 0:
                sums += values[self._twins, radii]
                continue
            groupings = range(first, first := first + comb(self._axes, dropped))
            self._add_group_sums(groupings, values, radii, sums)
        np.copyto(out, sums, where=self.k_distances != UNKNOWN)

    def _add_group_sums(
        self, groupings: range, values: np.ndarray, columns: np.ndarray, sums: np.ndarray
    ) -> None:
        """Many groupings are summed in blocks, and those in order, so that the bits are fixed."""
        most = min(_MOST_BLOCKS, len(groupings), MEMORY_BUDGET // sums.nbytes)
        blocks = min(len(groupings) * len(sums) // _POINTS_PER_BLOCK, most)
        add = partial(_add_groupings, self._groupings, values, columns)
        if blocks <= 1:
            add(groupings, sums)
            return

        def sum_block(block: int) -> Iterator[Arrays]:
            add(groupings[block::blocks], own := np.zeros(len(columns)))
            yield np.array([block]), own

        of_block: dict[int, np.ndarray] = {}
        Step(sum_block, blocks).for_each(lambda chunk: of_block.update({chunk[0][0]: chunk[1]}))
        for block in range(blocks):
            sums += of_block[block]


def _add_groupings(
    made: Remembered, values: np.ndarray, columns: np.ndarray, groupings: range, sums: np.ndarray
) -> None:
    for index in groupings:
        ((group_of, groups),) = made[index]
        _add_group_sums(group_of, values, columns, np.zeros((groups, values.shape[1])), sums)


def _make_grouping(
    points: Points, kept_axes: list[tuple[int, ...]], index: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    axes = np.array(kept_axes[index], np.intp)
    group_of, groups = group_points(points.values, points.spans, axes)
    yield group_of.astype(np.uint32), np.array(groups)


@kernel
def _weighted_reaches(
    rule: int, floors: np.ndarray, weights: np.ndarray, terms: np.ndarray
) -> None:
    for point in range(len(weights)):
        for distance in range(terms.shape[1]):
            term = reach(rule, np.int64(floors[point]), distance)
            terms[point, distance] = weights[point] * term


@kernel
def _add_group_sums(
    group_of: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    group_sums: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to each point the sum, over its group, of the column of ``values`` that it names."""
    for point in range(len(group_of)):
        for column in range(values.shape[1]):
            group_sums[group_of[point], column] += values[point, column]
    for point in range(len(group_of)):
        sums[point] += group_sums[group_of[point], columns[point]]
