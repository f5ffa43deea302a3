"""The three things that can be asked of the engine, run unit by unit."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from oddrows.compute.blocks import in_blocks
from oddrows.compute.running import Arrays, Runner
from oddrows.subspaces import units
from oddrows.subspaces.cutting import cut_by_cost, needs_cutting
from oddrows.subspaces.density import ROUNDING_ERROR
from oddrows.subspaces.lattice import subspaces_per_unit
from oddrows.subspaces.units import Job, Unit, UnitWork

_STAGE = "Subspaces"
_ENOUGH_UNITS, _MOST_GROWTH = 2048, 32


class Outliers(NamedTuple):
    """Subspace i, a row of ``members``, has the next ``counts[i]`` of the rows and factors."""

    members: np.ndarray
    counts: np.ndarray
    rows: np.ndarray
    factors: np.ndarray


class Strongest(NamedTuple):
    """Row r has its highest factor in subspace ``members[subspace_of[r]]``."""

    factors: np.ndarray
    members: np.ndarray
    subspace_of: np.ndarray
    times_an_outlier: np.ndarray


def find_factors(job: Job, members: np.ndarray, runner: Runner) -> np.ndarray:
    """LOF of shape (subspaces, rows), for the rows of a boolean matrix over the columns."""
    # Like subspaces go in one unit, in whatever order they were given.
    order, most = _like_together(job, members), subspaces_per_unit(job.space.points)
    parts = [members[part] for part in in_blocks(order, most)]
    if needs_cutting(job, len(members), most):
        chosen = _cut(job, parts)
    else:
        chosen = [Unit(part, len(part)) for part in parts]
    factors, done = np.empty((len(members), len(job.space.points))), 0
    for (result,) in _run(units.all_factors, job, chosen, len(members), runner):
        factors[order[done : done + len(result)]] = result
        done += len(result)
    return factors


def find_outliers(job: Job, runner: Runner) -> Iterator[Outliers]:
    """Every row at or above the threshold in every subspace of the lattice, a unit at a time."""
    most = subspaces_per_unit(job.space.points)
    return map(Outliers._make, _over_lattice(units.outliers, job, most, runner))


def find_strongest(job: Job, runner: Runner) -> Strongest:
    """Each row's highest factor over the lattice; on a tie, the smallest subspace."""
    # These results do not grow with the unit, and a scheduler keeps up better with large ones.
    usual = subspaces_per_unit(job.space.points)
    growth = min(job.lattice.count() // (usual * _ENOUGH_UNITS) + 1, _MOST_GROWTH)
    results = _over_lattice(units.strongest, job, usual * growth, runner)
    keys, best, ranks, counts = next(results)
    best, best_keys, counts = best.copy(), keys[ranks], counts.astype(np.int64)
    for keys, factors, ranks, times in results:
        counts += times
        rows = np.flatnonzero(factors >= best * (1 - ROUNDING_ERROR))
        higher = best[rows] < factors[rows] * (1 - ROUNDING_ERROR)
        rows = rows[higher | (keys[ranks[rows]] < best_keys[rows])]
        best[rows], best_keys[rows] = factors[rows], keys[ranks[rows]]
    winners, subspace_of = np.unique(best_keys, return_inverse=True)
    return Strongest(best, units.members_of_keys(winners, job.space.n_columns), subspace_of, counts)


def _over_lattice(work: UnitWork, job: Job, most: int, runner: Runner) -> Iterator[Arrays]:
    runner.claim(work.__name__, job)
    lattice, families = job.lattice, job.lattice.families(most)
    chosen: Iterable[Unit] = (Unit(family, lattice.count(family)) for family in families)
    if needs_cutting(job, lattice.count(), most):
        parts = map(lattice.members, families)
        chosen = _cut(job, [part[_like_together(job, part)] for part in parts])
    return _run(work, job, chosen, lattice.count(), runner)


def _like_together(job: Job, members: np.ndarray) -> np.ndarray:
    return np.lexsort(members[:, job.lattice.order[::-1]].T)


def _cut(job: Job, parts: list[np.ndarray]) -> list[Unit]:
    members, bounds = np.concatenate(parts), accumulate(map(len, parts), initial=0)
    cuts = cut_by_cost(job, members, list(pairwise(bounds)))
    return [Unit(members[part], part.stop - part.start, is_long) for part, is_long in cuts]


def _run(
    work: UnitWork, job: Job, chosen: Iterable[Unit], subspaces: int, runner: Runner
) -> Iterator[Arrays]:
    size, is_long = attrgetter("size"), attrgetter("is_long")
    return runner.map(_STAGE, work, job, chosen, size, subspaces, is_long)
