"""The first paper's detector: fitted rows, and any row's highest factor against them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddrows.api.search import check_options, kept_sizes, make_job
from oddrows.compute.running import Runner
from oddrows.profile.encoding import encode_like
from oddrows.profile.schema import UNSEEN, Schema
from oddrows.subspaces.limits import check_work
from oddrows.subspaces.points import first_equals, make_space
from oddrows.subspaces.requests import find_strongest
from oddrows.tables.table import Table


@dataclass(frozen=True)
class Request:
    """The parameters of ``SubspaceLOF`` that define a factor and an outlier, as they were given."""

    sizes: int | tuple[int, ...] | None
    n_dropped: int | tuple[int, ...] | None
    k: int
    threshold: float
    metric: str
    density: str

    def highest_factors(
        self, columns: Sequence[np.ndarray], n_fitted: int, runner: Runner
    ) -> np.ndarray:
        """Over the subspaces. Rows after the first ``n_fitted`` are scored against those."""
        sizes = kept_sizes(self.sizes, self.n_dropped, len(columns))
        k = min(self.k, n_fitted - 1)
        job = make_job(columns, sizes, k, self.density, self.threshold, n_fitted)
        check_work(job, on_cluster=False)
        return find_strongest(job, runner).factors


@dataclass(frozen=True, eq=False)
class FittedRows:
    request: Request
    schema: Schema
    values: tuple[np.ndarray, ...]
    factors: np.ndarray

    def __post_init__(self) -> None:
        # These may come from a file, and the kernels check no bounds.
        request, rows = self.request, len(self.factors)
        check_options(
            rows, min(request.k, rows - 1), request.threshold, request.density, request.metric
        )
        kept_sizes(request.sizes, request.n_dropped, len(self.values))
        for column, values in zip(self.schema.columns, self.values, strict=True):
            if column.kind == "category":
                fits = values.dtype == np.int32 and 0 <= values.min() <= values.max() < len(
                    column.labels
                )
            else:
                fits = values.dtype == float and not np.isinf(values).any()
            if not fits or not values.shape == self.factors.shape == (rows,):
                raise ValueError(f"the stored rows do not fit the column {column.name!r}")

    def factors_of(self, table: Table, runner: Runner) -> np.ndarray:
        """A row that equals a fitted one gets its factor. No row has a say in another's."""
        fitted, columns = len(self.factors), []
        pairs = zip(self.values, encode_like(table, self.schema).values, strict=True)
        for column, (own, new) in zip(self.schema.columns, pairs, strict=True):
            if column.kind == "category":
                new = np.where(new == UNSEEN, len(column.labels), new)
            columns.append(np.concatenate([own, new]))
        twins = first_equals(make_space(columns, fitted).points)[fitted:]
        factors, is_new = self.factors[twins.clip(max=fitted - 1)], twins >= fitted
        if is_new.any():
            searched = np.concatenate([np.ones(fitted, bool), is_new])
            columns = [column[searched] for column in columns]
            factors[is_new] = self.request.highest_factors(columns, fitted, runner)[fitted:]
        return factors
