"""Neighbourhoods as explicit lists, for one subspace or for one in each lane."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from oddrows.compute.compiling import kernel
from oddrows.compute.steps import Step
from oddrows.subspaces.density import reach
from oddrows.subspaces.vectors import LANES, get, like, put, where


class Lists(NamedTuple):
    """The neighbours of ``points[i]`` are ``others[starts[i]:starts[i + 1]]``."""

    points: np.ndarray
    starts: np.ndarray
    others: np.ndarray
    distances: np.ndarray
    """Per entry of ``others``, or per entry and lane; in some lanes it may be no neighbour."""

    def first(self, points: int, copy: bool = True) -> "Lists":
        """The lists of the first points; a copy lets go of the room that they did not fill."""
        used = slice(self.starts[points])
        others, distances = (np.array(array[used], copy=copy) for array in self[2:])
        return Lists(self.points[:points], self.starts[: points + 1], others, distances)


ForEach = Callable[[Callable[[Lists], object]], object]


class ListedNeighbourhoods:
    """``for_each`` calls a function on all the lists, a part at a time."""

    def __init__(self, for_each: ForEach, weights: np.ndarray) -> None:
        self.for_each, self._weights = for_each, weights

    @classmethod
    def searched(cls, search: Step[Lists], weights: np.ndarray, worth: int) -> Self:
        """Run a search, which writes the k-distances and is worth so many subspaces."""
        search.for_each(id, worth)
        return cls(search.for_each, weights)

    def sum_reaches(
        self,
        rule: int,
        k_distances: np.ndarray,
        floors: np.ndarray,
        counts: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        # Narrow sums fill fewer registers; floats hold whole numbers exactly far beyond them.
        narrow = k_distances.dtype == np.uint8 and self._weights.sum() < 2**23
        sum_type = np.empty((0, LANES)[: k_distances.ndim], np.int32 if narrow else np.float64)
        given = self._weights.astype(sum_type.dtype, copy=False), rule, k_distances, floors
        self.for_each(lambda lists: _sum_reaches(*lists, *given, sum_type, counts, totals))

    def sum_values(self, k_distances: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
        self.for_each(lambda lists: _sum_values(*lists, k_distances, values, sums))


@kernel
def _sum_reaches(
    points: np.ndarray,
    starts: np.ndarray,
    others: np.ndarray,
    distances: np.ndarray,
    weights: np.ndarray,
    rule: int,
    k_distances: np.ndarray,
    floors: np.ndarray,
    sum_type: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
) -> None:
    for index in range(len(points)):
        radius = get(k_distances, points[index])
        count = total = like(sum_type, 0)
        for entry in range(starts[index], starts[index + 1]):
            other, distance = get(others, entry), get(distances, entry)
            weight = where(distance <= radius, like(sum_type, get(weights, other)), 0)
            count = count + weight
            total = total + weight * like(sum_type, reach(rule, get(floors, other), distance))
        put(counts, points[index], count)
        put(totals, points[index], total)


@kernel
def _sum_values(
    points: np.ndarray,
    starts: np.ndarray,
    others: np.ndarray,
    distances: np.ndarray,
    k_distances: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    for index in range(len(points)):
        radius = get(k_distances, points[index])
        total = like(sums, 0)
        for entry in range(starts[index], starts[index + 1]):
            value = get(values, get(others, entry))
            total = total + where(get(distances, entry) <= radius, value, 0)
        put(sums, points[index], total)
