"""Exact local outlier factors in the subspaces of a table."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from oddrows.api.search import Columns, Search, Sizes, prepare_search
from oddrows.compute.running import Runner
from oddrows.compute.threads import within_n_jobs
from oddrows.errors import InputError
from oddrows.subspaces.limits import most_subspaces_in_memory, too_many_factors
from oddrows.subspaces.requests import Outliers, find_factors, find_outliers
from oddrows.tables.frames import as_table, frame_like
from oddrows.tables.table import Table


@dataclass(frozen=True, eq=False)
class LocalOutliers:
    """The outliers of one subspace: their positions, ascending, and their factors."""

    columns: tuple[str, ...]
    rows: np.ndarray
    lof: np.ndarray


@within_n_jobs
def lof(
    table: Any,
    subspaces: Iterable[Columns],
    k: int = 20,
    *,
    density: str = "reachability",
    metric: str = "hamming",
    types: Mapping[Any, str] | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
) -> np.ndarray:
    """The local outlier factor of every row in each subspace, of shape (subspaces, rows).

    A subspace is a sequence of column names or positions. Under ``metric="hamming"`` every column
    is a category; under ``"mixed"`` numbers and dates are measured, and ``types`` overrides the
    guess of which those are. All ties are kept, so no result depends on the order of the rows.

    >>> table = np.array([list("aaaaabcddddd"), list("123453312345")]).T
    >>> lof(table, [(0,)], k=3)[0, 4:8].round(3)
    array([1.   , 4.636, 4.636, 1.   ])
    """
    table, runner = as_table(table), Runner(n_jobs, executor)
    members = _members(table, subspaces)
    used = members.any(axis=0)
    search = prepare_search(
        table, k=k, density=density, metric=metric, types=types, ignore=np.flatnonzero(~used)
    )
    return find_factors(search.job, members[:, used], runner)


def _members(table: Table, subspaces: Iterable[Columns]) -> np.ndarray:
    """The subspaces as the rows of a boolean matrix over the table's columns."""
    most = most_subspaces_in_memory(len(table), len(table.columns))
    if not isinstance(subspaces, Sized):
        subspaces = list(islice(subspaces if isinstance(subspaces, Iterable) else (), most + 1))
    if len(subspaces) > most:
        raise too_many_factors(len(subspaces), len(table), exactly=len(subspaces) > most + 1)
    if not len(subspaces):
        raise InputError("no subspace was given: pass a list such as [('sex', 'relationship')]")
    members = np.zeros((len(subspaces), len(table.columns)), bool)
    for number, subspace in enumerate(subspaces):
        if isinstance(subspace, str) or not isinstance(subspace, Iterable):
            raise InputError(
                f"each subspace is a sequence of columns, such as ({subspace!r},); got {subspace!r}"
            )
        if not (positions := table.positions(subspace)):
            raise InputError(f"subspace number {number} is empty: name at least one column")
        if len(set(positions)) < len(positions):
            raise InputError(f"subspace number {number} names a column twice")
        members[number, positions] = True
    return members


@within_n_jobs
def local_outliers(
    table: Any,
    *,
    sizes: Sizes = None,
    n_dropped: Sizes = None,
    k: int = 20,
    threshold: float = 2.0,
    ignore: Columns = (),
    density: str = "reachability",
    metric: str = "hamming",
    types: Mapping[Any, str] | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
) -> Iterator[LocalOutliers]:
    """Stream the rows with a factor of at least ``threshold``, once for each chosen subspace.

    Give ``sizes`` (how many columns are kept) or ``n_dropped`` (how many are left out); neither
    means every subspace. The order of the subspaces is fixed by the table and the request.
    """
    search = prepare_search(
        as_table(table), sizes, n_dropped, k, threshold, ignore, density, metric, types
    )
    runner = search.checked(Runner(n_jobs, executor))
    return _by_subspace(search, find_outliers(search.job, runner))


def _by_subspace(search: Search, units: Iterator[Outliers]) -> Iterator[LocalOutliers]:
    for members, counts, rows, factors in units:
        for member, stop, count in zip(members, counts.cumsum(), counts, strict=True):
            own = slice(stop - count, stop)
            yield LocalOutliers(
                search.names(member), rows[own].astype(np.int64), factors[own].copy()
            )


@within_n_jobs
def strongest_subspaces(
    table: Any,
    *,
    sizes: Sizes = None,
    n_dropped: Sizes = None,
    k: int = 20,
    threshold: float = 2.0,
    ignore: Columns = (),
    density: str = "reachability",
    metric: str = "hamming",
    types: Mapping[Any, str] | None = None,
    n_jobs: int | None = None,
    executor: Any = None,
) -> Any:
    """The search of ``local_outliers``, reduced to a frame with one entry per row.

    It has the ``row``, its highest ``lof``, the ``columns`` where that occurs (joined by ``|``;
    the smallest subspace on a tie), and the number of ``subspaces`` in which it is an outlier.
    """
    search = prepare_search(
        as_table(table), sizes, n_dropped, k, threshold, ignore, density, metric, types
    )
    return frame_like(table, search.per_row(Runner(n_jobs, executor)))
