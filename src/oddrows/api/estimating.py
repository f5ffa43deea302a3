"""Tables as scikit-learn estimators receive them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from oddrows.compute.paths import INPUTS_OF_MODELS
from oddrows.errors import InputError
from oddrows.tables.frames import as_table
from oddrows.tables.table import Table


def has_names(data: Any) -> bool:
    # A path counts, so that it gets the advice to read it first.
    return hasattr(data, "columns") or (isinstance(data, Mapping | str) and not issparse(data))


def table_to_fit(estimator: BaseEstimator, data: Any) -> Table:
    table = _table(estimator, data, reset=True)
    INPUTS_OF_MODELS[estimator] = table.origin.inputs
    return table


def table_to_judge(
    estimator: BaseEstimator, data: Any, columns: tuple[str, ...], is_named: bool
) -> Table:
    """New rows. Their columns match the fitted ``columns`` by position where either lacks names."""
    table = _table(estimator, data, reset=False)
    by_name = has_names(data) and is_named
    if len(table.columns) != len(columns) and (not by_name or _are_positions(columns)):
        raise InputError(
            f"{type(estimator).__name__} was fitted on {len(columns)} columns without names, "
            f"so it matches them by position; {table.source} has {len(table.columns)}"
        )
    if by_name:
        return table
    cells = pl.DataFrame(dict(zip(columns, table.cells, strict=True)))
    renamed = dict(zip(table.columns, columns, strict=True))
    typed = {renamed[name]: mask for name, mask in table.typed_numbers.items()}
    return replace(table, cells=cells, declared_categories=frozenset(), typed_numbers=typed)


def note_columns(estimator: BaseEstimator, columns: tuple[str, ...], is_named: bool) -> None:
    """Set the attributes by which scikit-learn knows the fitted columns."""
    estimator.n_features_in_ = len(columns)
    if is_named:
        estimator.feature_names_in_ = np.array(columns, dtype=object)


def _are_positions(names: tuple[str, ...]) -> bool:
    """Whether these are what pandas or polars calls the columns of an array."""
    return all(name.removeprefix("column_") == str(at) for at, name in enumerate(names))


def _table(estimator: BaseEstimator, data: Any, reset: bool) -> Table:
    if has_names(data):
        return as_table(data)
    if isinstance(data, list | tuple):  # As objects, so that numbers do not become text.
        data = np.array(data, dtype=object)
    checks = {"dtype": None, "ensure_all_finite": False, "ensure_min_samples": 1 + reset}
    return as_table(validate_data(estimator, data, reset=reset, **checks))
