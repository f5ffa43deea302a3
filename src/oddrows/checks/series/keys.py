"""Which columns tell a table's series apart, if it has any."""

import math
from itertools import combinations

import numpy as np

from oddrows.checks.common.events import Events, events_among, events_of, measured, trusted
from oddrows.checks.common.text_columns import typed
from oddrows.checks.protocol import Profiled
from oddrows.checks.series.readings import Readings

LEAST_STEPS, _LEAST_LENGTH = 30, 12
"""In all, and in the series of the median row."""
_MOST_TIES = 0.05
_SAMPLE_ROWS, _MOST_KEYS, _MOST_NUMBERS = 5_000, 6, 3
_MOST_SERIES = 1_000_000
_SMOOTHER = 0.7
"""A key must bring the roughness down to this share, where the rows have an order without it."""


def find_series(rows: Profiled) -> Events | None:
    """By the entity if that leaves each its own moments; or else by up to two categories."""
    roles = rows.encoded.schema.roles
    if roles.time is None:
        return None
    if roles.entity and _are_series(events := events_of(rows, roles.entity, roles.time)):
        return events
    sizes = {name: len(column.labels) for name, (column, _) in typed(rows).items()}
    names = [name for name in sizes if sizes[name] > 1 and name not in roles.moving]
    names = sorted(names, key=lambda name: (name != roles.entity, sizes[name], name))[:_MOST_KEYS]
    early = _earliest(rows, roles.time)

    def series(count: int) -> list[Events]:
        keys = (
            key
            for key in combinations(names, count)
            if math.prod(map(sizes.__getitem__, key)) <= _MOST_SERIES
        )
        found = (events_among(rows, key, str(roles.time), early) for key in keys)
        # Enough keys give any table's rows their own moments, but not at regular steps.
        return [each for each in found if _are_series(each) and (count < 2 or each.is_regular)]

    if not (found := series(0) + series(1) or series(2)):
        return None
    best = found[0]
    if len(found) > 1:
        best = min(
            found, key=lambda each: _roughness(rows, each) * (1 if each.entity else _SMOOTHER)
        )
    events = events_of(rows, best.entity, roles.time)
    return events if _are_series(events) else None


def _earliest(rows: Profiled, time: str) -> np.ndarray:
    """Some rows that follow each other in time, in an order that their content decides."""
    times, order = trusted(rows, time), rows.encoded.content_order[0]
    known = times[~np.isnan(times)]
    last = np.partition(known, _SAMPLE_ROWS)[_SAMPLE_ROWS] if len(known) > _SAMPLE_ROWS else np.inf
    return order[(times <= last)[order]][: 4 * _SAMPLE_ROWS]


def _are_series(events: Events) -> bool:
    sizes = np.diff(events.starts)
    is_long = 2 * sizes[sizes >= _LEAST_LENGTH].sum() > len(events) > LEAST_STEPS
    return bool(is_long and np.count_nonzero(events.gaps == 0) <= _MOST_TIES * len(events))


def _roughness(rows: Profiled, events: Events) -> float:
    """The changes of a few numbers against their spread in the whole table."""
    shares = []
    for name in measured(rows)[:_MOST_NUMBERS]:
        readings = Readings.of(rows, events, name, np.inf)
        changes = np.abs(readings.changes[~readings.is_first])
        if len(changes) and (spread := readings.values.std()):
            shares.append(changes.mean() / spread)
    return float(np.mean(shares)) if shares else 1.0
