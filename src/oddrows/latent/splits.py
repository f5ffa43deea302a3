"""Which rows are held out for the figures: later ones where rows have a time, else any."""

from dataclasses import dataclass

import numpy as np

from oddrows.errors import InputError
from oddrows.latent.drift import times
from oddrows.latent.labelled import Labelled
from oddrows.profile.display import format_value

_PARTS = 5
# With this many different rows of each class held out, another refit would add little.
_ENOUGH_ROWS = 400
# A model of less than the first two fifths would say little about the one of all rows.
_FIRST_JUDGED_PART = 2


@dataclass(frozen=True, eq=False)
class Plan:
    splits: list[tuple[np.ndarray, np.ndarray]]
    """The entries to fit, and those to judge. No entry is judged twice."""
    parts: int
    periods: tuple[str, ...] = ()
    """If the parts follow each other in time, when each judged one starts."""


def plan_splits(labelled: Labelled, most: int, rng: np.random.Generator) -> Plan:
    return _by_time(labelled, most) or _at_random(labelled, most, rng)


def _by_time(labelled: Labelled, most: int) -> Plan | None:
    """The last part is judged by a model of all before it, then the last but one, and so on.
    Rows of one moment stay together, and rows without a time are only fitted."""
    schema, is_outlier = labelled.encoded.schema, labelled.is_outlier
    if schema.roles.time is None or np.isnan(when := times(labelled.encoded)[labelled.rows]).all():
        return None
    [column] = (column for column in schema.columns if column.name == schema.roles.time)
    shares = np.arange(_FIRST_JUDGED_PART, _PARTS) / _PARTS
    starts = np.unique(np.nanquantile(when, shares, method="higher"))
    splits: list[tuple[np.ndarray, np.ndarray]] = []
    periods, end, judged = [], np.inf, np.zeros(2)
    for start in starts[::-1]:
        fitted, unseen = ~(when >= start), (when >= start) & (when < end)
        if _classes(is_outlier[fitted]).min() < 2 or len(splits) == most:
            break
        # A part that lacks a class has no curve and no map, so it joins the one before it.
        if _classes(is_outlier[unseen]).all():
            splits.append((np.flatnonzero(fitted), np.flatnonzero(unseen)))
            periods.append(format_value(column, start))
            end, judged = start, judged + _classes(is_outlier[unseen])
        if judged.min() >= _ENOUGH_ROWS:
            break
    return Plan(splits, _PARTS, tuple(periods)) if splits else None


def _at_random(labelled: Labelled, most: int, rng: np.random.Generator) -> Plan:
    folds = labelled.folds(_PARTS, rng)
    count = int(folds.max()) + 1
    if count < 2:
        raise InputError(
            "training needs at least 2 different outlier rows and 2 different normal rows, "
            "so that one can be held out; without labels, use oddrows scan"
        )
    refits = min(count, most, -(-count * _ENOUGH_ROWS // _classes(labelled.is_outlier).min()))
    splits = [(np.flatnonzero(folds != at), np.flatnonzero(folds == at)) for at in range(refits)]
    return Plan(splits, count)


def _classes(is_outlier: np.ndarray) -> np.ndarray:
    return np.bincount(is_outlier, minlength=2)
