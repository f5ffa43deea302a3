"""Sums over the cells within a radius, corrected for partners. ``rare.py`` explains both."""

from typing import NamedTuple

import numpy as np

from oddrows.compute.compiling import inner_kernel, kernel
from oddrows.subspaces.density import reach
from oddrows.subspaces.lists import Lists


class Partners(NamedTuple):
    """On ``axes[i]``, those of point p are ``by_code[i, firsts[i, p] : stops[i, p]]``."""

    axes: np.ndarray
    by_code: np.ndarray
    firsts: np.ndarray
    stops: np.ndarray
    coordinates: np.ndarray
    """Of shape (points, axes)."""
    numbers: int
    mismatch: int


class Cells(NamedTuple):
    """Cell c holds ``members[starts[c]:starts[c + 1]]``."""

    members: np.ndarray
    starts: np.ndarray


@inner_kernel
def _list_partners(partners: Partners, point: int, room: np.ndarray) -> int:
    """Write each partner once, with its true distance and that of its cell. Returns how many."""
    found, places = 0, partners.coordinates
    for turn in range(len(partners.axes)):
        for entry in range(partners.firsts[turn, point], partners.stops[turn, point]):
            other, shared, is_listed = partners.by_code[turn, entry], 0, False
            for rare in range(len(partners.axes)):
                axis, is_rare = (
                    partners.axes[rare],
                    partners.firsts[rare, point] < partners.stops[rare, point],
                )
                if is_rare and places[point, axis] == places[other, axis]:
                    shared, is_listed = shared + 1, is_listed or rare < turn
            if is_listed:
                continue
            distance = 0
            for axis in range(places.shape[1]):
                term = abs(places[point, axis] - places[other, axis])
                distance += term if axis < partners.numbers else partners.mismatch * (term > 0)
            room[found, 0], room[found, 1] = other, distance
            room[found, 2] = distance + shared * partners.mismatch
            found += 1
    return found


@kernel
def settle(
    lists: Lists,
    queries: Cells,
    partners: Partners,
    room: np.ndarray,
    weights: np.ndarray,
    cell_weights: np.ndarray,
    wanted: np.ndarray,
    radii: np.ndarray,
    k_distances: np.ndarray,
) -> None:
    """Find each point's k-distance by bisection, trying first whether it is its cell's."""
    for index, cell in enumerate(lists.points):
        for point in queries.members[queries.starts[cell] : queries.starts[cell + 1]]:
            found = _list_partners(partners, point, room)
            low, high = 0, int(radii[cell])
            middle = high - 1
            while low < high:
                within = 0.0
                for entry in range(lists.starts[index], lists.starts[index + 1]):
                    within += cell_weights[lists.others[entry]] * (lists.distances[entry] <= middle)
                for entry in range(found):
                    within += weights[room[entry, 0]] * (room[entry, 1] <= middle < room[entry, 2])
                low, high = (middle + 1, high) if within < wanted[point] else (low, middle)
                middle = (low + high) >> 1
            k_distances[point] = high


@kernel
def sum_tails(
    cells: Cells,
    weights: np.ndarray,
    floors: np.ndarray,
    tail_weights: np.ndarray,
    tail_floors: np.ndarray,
) -> None:
    """From each member to the end of its cell: the sum of the weights, and of weighted floors."""
    for cell in range(len(cells.starts) - 1):
        weight = total = 0.0
        for place in range(cells.starts[cell + 1] - 1, cells.starts[cell] - 1, -1):
            weight += weights[cells.members[place]]
            total += weights[cells.members[place]] * floors[cells.members[place]]
            tail_weights[place], tail_floors[place] = weight, total


@kernel
def sum_reaches(
    lists: Lists,
    queries: Cells,
    partners: Partners,
    room: np.ndarray,
    starts: np.ndarray,
    sorted_floors: np.ndarray,
    tail_weights: np.ndarray,
    tail_floors: np.ndarray,
    weights: np.ndarray,
    rule: int,
    k_distances: np.ndarray,
    floors: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
) -> None:
    """In a cell sorted by floor, the head adds one term for all, and the tail its own floors."""
    for index, cell in enumerate(lists.points):
        for point in queries.members[queries.starts[cell] : queries.starts[cell + 1]]:
            radius, count, total = k_distances[point], 0.0, 0.0
            for entry in range(lists.starts[index], lists.starts[index + 1]):
                if lists.distances[entry] > radius:
                    continue
                first, stop = starts[lists.others[entry]], starts[lists.others[entry] + 1]
                least = reach(rule, np.int64(0), np.int64(lists.distances[entry]))
                tail, end = first, stop
                while tail < end:
                    middle = (tail + end) >> 1
                    tail, end = (
                        (middle + 1, end) if sorted_floors[middle] <= least else (tail, middle)
                    )
                count += tail_weights[first]
                total += least * tail_weights[first]
                if tail < stop:
                    total += tail_floors[tail] - least * tail_weights[tail]
            for entry in range(_list_partners(partners, point, room)):
                other = room[entry, 0]
                for sign, distance in ((1.0, room[entry, 1]), (-1.0, room[entry, 2])):
                    if distance <= radius:
                        count += sign * weights[other]
                        total += (
                            sign * weights[other] * reach(rule, np.int64(floors[other]), distance)
                        )
            counts[point], totals[point] = count, total


@kernel
def sum_values(
    lists: Lists,
    queries: Cells,
    partners: Partners,
    room: np.ndarray,
    per_cell: np.ndarray,
    k_distances: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    for index, cell in enumerate(lists.points):
        for point in queries.members[queries.starts[cell] : queries.starts[cell + 1]]:
            radius, total = k_distances[point], 0.0
            for entry in range(lists.starts[index], lists.starts[index + 1]):
                total += per_cell[lists.others[entry]] * (lists.distances[entry] <= radius)
            for entry in range(_list_partners(partners, point, room)):
                total += values[room[entry, 0]] * (room[entry, 1] <= radius < room[entry, 2])
            sums[point] = total
