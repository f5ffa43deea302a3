"""Columns that move on with time, or name something that comes and goes.

Next month has other dates, batch codes and victims. A model that learned this month's by heart
would look good on rows drawn at random, and fail on the next file.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from oddrows.latent.labelled import Labelled
from oddrows.profile.schema import Encoded, Schema

# Early rows end and late rows start at these shares, so that one episode is seldom in both.
_EARLY, _LATE = 0.4, 0.6
# Fisher's z of a correlation, which chance passes about once in 160 times.
_SURE = 2.5
# A date whose distance from the time follows the time this closely is only a second clock.
_FOLLOWS_TIME = 0.7
PASSING = "no guide to later rows"


def lagged_dates(schema: Schema) -> set[str]:
    """The dates that a model reads as days after the row's time."""
    dates = {column.name for column in schema.columns if column.kind == "date"}
    time = schema.roles.time
    return dates & set(schema.roles.moving) - {time} if time in dates else set()


def model_inputs(encoded: Encoded, schema: Schema) -> Encoded:
    """The columns of ``schema``, as a model reads them."""
    columns = {column.name: at for at, column in enumerate(encoded.schema.columns)}
    positions, lagged = [columns[column.name] for column in schema.columns], lagged_dates(schema)
    values = [
        encoded.values[at] - times(encoded) if column.name in lagged else encoded.values[at]
        for at, column in zip(positions, schema.columns, strict=True)
    ]
    unreadable = {
        new: encoded.unreadable[old]
        for new, old in enumerate(positions)
        if old in encoded.unreadable
    }
    return replace(encoded, schema=schema, values=tuple(values), unreadable=unreadable)


def times(encoded: Encoded) -> np.ndarray:
    """When each row happened, in a table that has a time."""
    names = [column.name for column in encoded.schema.columns]
    return encoded.values[names.index(str(encoded.schema.roles.time))]


def lasting_schema(labelled: Labelled, declared: Collection[str]) -> Schema:
    """Leave out the entities, periods and counters whose early rows do not foretell their late
    ones, unless the user ``declared`` their type. Without a time, there is no telling."""
    encoded = labelled.encoded
    schema, roles = encoded.schema, encoded.schema.roles
    if roles.time is None or np.isnan(when := times(encoded)[labelled.rows]).all():
        return schema
    end, start = np.nanquantile(when, [_EARLY, _LATE])
    early, late = when <= end, when > start
    can_tell = labelled.is_outlier[early].any() and labelled.is_outlier[late].any()
    doubted, lagged = (
        {*roles.growing, *roles.moving} - {roles.time, *declared},
        lagged_dates(schema),
    )

    def is_passing(name: str, values: np.ndarray) -> bool:
        values = values[labelled.rows]
        if name in lagged:
            return abs(_correlation(values - when, when)) > _FOLLOWS_TIME
        return can_tell and not _carries_over(values, labelled.is_outlier, early, late)

    passing = {
        column.name: PASSING
        for column, values in zip(schema.columns, encoded.values, strict=True)
        if column.name in doubted and is_passing(column.name, values)
    }
    kept = tuple(column for column in schema.columns if column.name not in passing)
    return replace(schema, columns=kept, left_out=schema.left_out | passing)


def _carries_over(
    values: np.ndarray, is_outlier: np.ndarray, early: np.ndarray, late: np.ndarray
) -> bool:
    """Whether the values that are rich in outliers early are so later too: a crooked shop stays
    crooked, but a stolen card is blocked. Each value counts once, since its rows come in bursts."""
    distinct, codes = np.unique(values, return_inverse=True)

    def excess(period: np.ndarray) -> np.ndarray:
        rows = np.bincount(codes[period], minlength=len(distinct))
        outliers = np.bincount(codes[period], is_outlier[period], len(distinct))
        return (outliers - rows * is_outlier[period].mean()) / np.sqrt(np.where(rows, rows, np.nan))

    before, after = excess(early), excess(late)
    shared = np.count_nonzero(~np.isnan(before + after))
    return bool(shared > 3 and _correlation(before, after) > np.tanh(_SURE / np.sqrt(shared - 3)))


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Over the positions where both are known; 0 where either is constant."""
    pairs = np.stack([first, second])[:, ~np.isnan(first + second)]
    return float(np.corrcoef(pairs)[0, 1]) if pairs.size and np.ptp(pairs, axis=1).all() else 0.0
