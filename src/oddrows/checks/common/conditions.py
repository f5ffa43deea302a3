"""Conditions on rows, and the sentences that count the rows that meet them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from oddrows.checks.common.levels import ANY_OTHER, UNREADABLE, Grouping
from oddrows.checks.common.wording import equation, quoted
from oddrows.checks.protocol import Profiled
from oddrows.profile.display import format_value
from oddrows.profile.schema import Column


@dataclass(frozen=True)
class Condition:
    """What a column holds in some rows: encoded values from ``low`` to ``high``, or NaN."""

    column: int
    text: str
    """Such as ``sex = Female`` or ``fee not 0``."""
    low: float
    high: float
    but: tuple[float, ...] = ()
    """Values inside the range that do not count."""

    def holds(self, values: np.ndarray) -> np.ndarray:
        if np.isnan(self.low):
            return np.isnan(values)
        inside = (values >= self.low) & (values <= self.high)
        return inside & ~np.isin(values, self.but) if self.but else inside


def about(expected: float) -> str:
    """Two significant digits: a chance count deserves no more."""
    return f"about {float(f'{expected:.2g}'):,.0f}"


def any_other(column: Column, grouping: Grouping) -> str:
    """What to call the numbers that have no level of their own."""
    spikes = [
        format_value(column, key) for key in np.sort(grouping.keys[np.isfinite(grouping.keys)])
    ]
    return f"not {' or '.join(spikes)}" if spikes else "filled in"


def level_condition(column: Column, grouping: Grouping, level: int) -> Condition:
    key, name = float(grouping.keys[level]), quoted(column.name)
    if grouping.kind == "category":
        label = column.labels[int(key)]
        text = equation(column.name, label) if label else f"{name} missing"
        return Condition(grouping.column, text, key, key)
    if key == ANY_OTHER:
        spikes = tuple(grouping.keys[np.isfinite(grouping.keys)].tolist())
        return Condition(
            grouping.column, f"{name} {any_other(column, grouping)}", -np.inf, np.inf, spikes
        )
    if np.isnan(key) or key == UNREADABLE:
        text = f"{name} {'missing' if np.isnan(key) else 'unreadable'}"
        return Condition(grouping.column, text, np.nan, np.nan)
    return Condition(grouping.column, f"{name} = {format_value(column, key)}", key, key)


def have(rows: Profiled, count: int) -> str:
    """``3 rows have``, or of new rows ``No fitted row has``."""
    subject = rows.counted(count) if count else f"No {'row' if rows.fitted else 'fitted row'}"
    return f"{subject} {'has' if count < 2 else 'have'}"


def instead(
    rows: Profiled, context: tuple[Condition, ...], others: int, usual: Condition, agreeing: int
) -> str:
    """What the ``others`` in a context have."""
    given = f" with {' and '.join(condition.text for condition in context)}" * bool(context)
    group = f"{'other ' * rows.fitted}{rows.counted(others)}{given}"
    if agreeing == others:
        return f"The {group} {'has' if others == 1 else 'all have'} {usual.text}."
    return f"Of the {group}, {agreeing:,} {'has' if agreeing == 1 else 'have'} {usual.text}."


def meeting(rows: Profiled, conditions: Iterable[Condition]) -> np.ndarray:
    """A mask of the rows that meet them all."""
    mask = np.ones(len(rows), dtype=bool)
    for condition in conditions:
        mask &= condition.holds(rows.encoded.values[condition.column])
    return mask
