"""A checked request for exact factors, and its results as frames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddrows.compute.running import Runner
from oddrows.errors import InputError
from oddrows.profile.categories import fit_categories
from oddrows.profile.encoding import checked_types, encode, stored_numbers
from oddrows.profile.schema import Column, Encoded, Schema
from oddrows.subspaces.density import DENSITIES
from oddrows.subspaces.lattice import make_lattice
from oddrows.subspaces.limits import MOST_LINES, check_listing_fits, check_work
from oddrows.subspaces.planner import Method
from oddrows.subspaces.points import make_space
from oddrows.subspaces.requests import find_outliers, find_strongest
from oddrows.subspaces.units import Job
from oddrows.tables.cells import distinct
from oddrows.tables.table import Table
from oddrows.tables.writing import XLSX_ROWS

Columns = Iterable[str | int]
Sizes = int | Iterable[int] | None

METRICS = ("hamming", "mixed")
_LINES_PER_FRAME = 2**19


@dataclass(frozen=True, eq=False)
class Search:
    """The engine's job, with the names of its columns and, under "mixed", how they were typed."""

    job: Job
    columns: list[str]
    encoded: Encoded | None

    def names(self, member: np.ndarray) -> tuple[str, ...]:
        return tuple(compress(self.columns, member.tolist()))

    def checked(self, runner: Runner) -> Runner:
        """Refuse a search that the runner cannot finish."""
        check_work(self.job, on_cluster=runner.executor is not None)
        return runner

    def per_row(self, runner: Runner) -> pl.DataFrame:
        found = find_strongest(self.job, self.checked(runner))
        return pl.DataFrame(
            {
                "row": np.arange(len(found.factors)),
                "lof": found.factors,
                "columns": self._labels(found.members).gather(found.subspace_of),
                "subspaces": found.times_an_outlier,
            }
        )

    def listing(self, runner: Runner, out: Path | None) -> Iterator[pl.DataFrame]:
        """Frames with a line per outlier and subspace, unless they are too many for ``out``."""
        self.checked(runner)
        most_lines = XLSX_ROWS if out and out.suffix.lower() == ".xlsx" else MOST_LINES
        check_listing_fits(self.job, self.columns, out, most_lines, Runner(runner.n_jobs))
        return self._lines(runner)

    def _lines(self, runner: Runner) -> Iterator[pl.DataFrame]:
        for members, counts, rows, factors in find_outliers(self.job, runner):
            labels = self._labels(members)
            subspace_of = np.repeat(np.arange(len(counts), dtype=np.uint32), counts)
            for start in range(0, max(len(rows), 1), _LINES_PER_FRAME):
                part = slice(start, start + _LINES_PER_FRAME)
                yield pl.DataFrame(
                    {
                        "columns": labels.gather(subspace_of[part]),
                        "row": rows[part].astype(np.int64),
                        "lof": factors[part],
                    }
                )

    def _labels(self, members: np.ndarray) -> pl.Series:
        return pl.Series(["|".join(self.names(member)) for member in members], dtype=pl.String)


def prepare_search(
    table: Table,
    sizes: Sizes = None,
    n_dropped: Sizes = None,
    k: int = 20,
    threshold: float = 2.0,
    ignore: Columns = (),
    density: str = "reachability",
    metric: str = "hamming",
    types: Mapping[Any, str] | None = None,
) -> Search:
    check_options(len(table), k, threshold, density, metric)
    encoded = encode_for_metric(table, metric, ignore, types)
    names = [column.name for column in encoded.schema.columns]
    job = make_job(encoded.values, kept_sizes(sizes, n_dropped, len(names)), k, density, threshold)
    return Search(job, names, encoded if metric == "mixed" else None)


def make_job(
    columns: Sequence[np.ndarray],
    sizes: tuple[int, ...],
    k: int,
    density: str,
    threshold: float,
    n_fitted: int | None = None,
) -> Job:
    space, method = make_space(columns, n_fitted), Method(int(k), DENSITIES.index(density))
    return Job(space, method, make_lattice(space, sizes), float(threshold))


def encode_for_metric(
    table: Table,
    metric: str,
    ignore: Columns,
    types: Mapping[Any, str] | None,
    id_column: str | int | None = None,
) -> Encoded:
    """Every column that is not ignored, even one that a scan would leave out."""
    names, ignored = table.columns, table.positions(ignore)
    left_out, id_name = {names[position]: "ignored" for position in ignored}, None
    if id_column is not None:
        left_out[id_name := names[table.positions([id_column])[0]]] = "the id"
    if not (kept := [name for name in names if name not in left_out]):
        raise InputError(f"{table.source} has no column left to analyse")
    types = checked_types(table, types)
    if metric == "mixed":
        types = stored_numbers(table) | types
        return encode(table, ignore=ignored, types=types, id_column=id_column, keep_all=True)
    if any(kind != "category" for kind in types.values()):
        raise InputError(
            "under the metric 'hamming' every column is a category; types need 'mixed'"
        )
    labels, codes = zip(
        *(fit_categories(distinct(table.column(name))) for name in kept), strict=True
    )
    columns = (Column(name, "category", own) for name, own in zip(kept, labels, strict=True))
    return Encoded(Schema(tuple(columns), left_out, id_name), codes)


def check_options(rows: int, k: int, threshold: float, density: str, metric: str) -> None:
    if not isinstance(k, Integral) or k < 1:
        raise InputError(f"k must be a whole number, 1 or more; got {k!r}")
    if k >= rows:
        raise InputError(f"k is {k:,}, but must be below the number of rows, which is {rows:,}")
    if not isinstance(threshold, Real) or np.isnan(threshold):
        raise InputError(f"the threshold must be a number; got {threshold!r}")
    for name, value, choices in [("density", density, DENSITIES), ("metric", metric, METRICS)]:
        if value not in choices:
            raise InputError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")


def kept_sizes(sizes: Sizes, n_dropped: Sizes, columns: int) -> tuple[int, ...]:
    if sizes is not None and n_dropped is not None:
        raise InputError("give sizes or n_dropped, not both")
    name, given, allowed = "sizes", sizes, range(1, columns + 1)
    if n_dropped is not None:
        name, given, allowed = "n_dropped", n_dropped, range(columns)
    if given is None:
        return tuple(allowed)
    kept: set[int] = set()
    for value in given if isinstance(given, Iterable) else [given]:
        if not isinstance(value, Integral) or value not in allowed:
            raise InputError(
                f"{name} has {value!r}, which is out of range: with {columns} columns, "
                f"it takes whole numbers from {allowed[0]} to {allowed[-1]}"
            )
        kept.add(int(value) if n_dropped is None else columns - int(value))
    if not kept:
        raise InputError(f"{name} is empty: give at least one number")
    return tuple(sorted(kept))
