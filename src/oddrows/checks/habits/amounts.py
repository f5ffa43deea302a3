"""An amount far above those of its own entity.

Log amounts are normal within an entity. Empirical Bayes draws each entity's mean and variance
towards those of all, the more the shorter its history is.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from oddrows.checks.common.events import (
    entity_codes,
    events_of,
    looked_up,
    of_entity,
    trusted,
)
from oddrows.checks.common.exceedances import LEAST_VALUES, Exceedances
from oddrows.checks.common.text_columns import typed
from oddrows.checks.common.wording import quoted
from oddrows.checks.pictures import Counts, Picture
from oddrows.checks.protocol import Profiled, Reason, Suspects
from oddrows.compute.records import check_array, run_starts
from oddrows.profile.display import format_value

_LEAST_RATIO = 3.0
"""To the usual amount. A smaller step is no news, however steady the entity is."""
_LEAST_SPREAD = 0.1
_TRIM = 4.0
"""Deviations past which an amount is no part of its entity's history."""
_HABIT_ROWS, _HABIT_SHARE, _HABIT_RATIO = 3, 0.01, 1.5
"""An amount that an entity reaches this often, such as its rent, is usual up to this ratio."""
_DAYS_APART = 6
"""Between equal amounts that are a standing order rather than a spree."""
_PRIOR_ROWS = 2.0, 100.0
"""The least and the most rows that all entities' variance is worth beside an entity's own."""
_UNUSUAL = 0.1
_FIELDS = 5


@dataclass(frozen=True, eq=False)
class Amounts:
    entity: str
    name: str
    forecasts: np.ndarray
    """Per entity, and last for a new one: the mean, spread and degrees of freedom of its logs, and
    the least amount that could be unusual."""
    histories: np.ndarray
    """The same: its rows, their median, and how many lie from which amount to which."""
    tail: Exceedances

    def __post_init__(self) -> None:
        check_array(self.forecasts, np.float64, (max(len(self.histories), 1), 4))
        check_array(self.histories, np.float64, (len(self.forecasts), _FIELDS))

    @classmethod
    def fit(cls, rows: Profiled, entity: str, name: str, cut: float) -> Self | None:
        codes, sizes = entity_codes(rows, entity), _sizes(rows, name)
        known = np.flatnonzero((codes >= 0) & (sizes > 0))
        order = known[np.argsort(sizes[known])]
        order = order[np.argsort(codes[order], stable=True)]
        starts = run_starts(codes[order])
        if len(order) - len(starts) < LEAST_VALUES:
            return None
        sizes, counts = sizes[order], np.diff(starts)
        forecasts, residuals, is_kept = _forecasts(np.log(sizes), starts)
        kept = np.add.reduceat(is_kept, starts[:-1], dtype=np.int64)
        first, inside = np.cumsum(kept) - kept, sizes[is_kept]
        medians = (sizes[starts[:-1] + (counts - 1) // 2] + sizes[starts[:-1] + counts // 2]) / 2
        own = np.column_stack([counts, medians, kept, inside[first], inside[first + kept - 1]])
        within = np.count_nonzero((sizes >= inside.min()) & (sizes <= inside.max()))
        overall = np.array([len(sizes), np.median(sizes), within, inside.min(), inside.max()])
        histories = np.vstack([own, overall])
        habits = np.append(_HABIT_RATIO * _habitual(rows, order, sizes, starts), 0)
        least = np.maximum(
            _LEAST_RATIO * np.maximum(np.exp(forecasts[:, 0]), histories[:, 1]), habits
        )
        forecasts = np.column_stack([forecasts, least])
        residuals = residuals[is_kept | (sizes >= habits[:-1].repeat(counts))]
        places = np.full(len(typed(rows)[entity][0].labels) + 1, len(counts))
        places[codes[order[starts[:-1]]]] = np.arange(len(counts))
        tail = Exceedances.fit(residuals, 0.1, cut, share=0.3)
        return cls(entity, name, forecasts[places], histories[places], tail)

    def detect(self, rows: Profiled, correction: float) -> Suspects:
        codes, sizes = entity_codes(rows, self.entity), _sizes(rows, self.name)
        least = self.forecasts[:, 3]
        found = np.flatnonzero((sizes >= looked_up(least, codes, least[-1])) & (codes >= 0))
        mean, spread, freedom = self.forecasts[codes[found].clip(max=len(least) - 1), :3].T
        residuals = _rarity((np.log(sizes[found]) - mean) / spread, freedom)
        evidence = self.tail.evidence(residuals) - correction
        columns = (self.entity, self.name)
        suspects = Suspects(
            "unusual amount",
            columns,
            self.name,
            found,
            evidence,
            _UNUSUAL,
            codes[found],
            detail=self,
        )
        return suspects.take(np.flatnonzero(evidence > 0))

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        column, values = typed(rows)[self.name]
        row = suspects.rows[np.abs(values[suspects.rows]).argmin()]
        history = self.histories[min(suspects.causes[0], len(self.histories) - 1)]
        is_new = np.array_equal(history, self.histories[-1])
        count, median, kept, low, high = history.tolist()
        usual = f"from {format_value(column, low)} to {format_value(column, high)}"
        whose = "" if is_new else of_entity(rows, self.entity, row)
        size = " in size" if values[row] < 0 else ""
        sentences = (
            f"Of the {rows.counted(int(count))}{whose}, {int(kept):,} "
            f"{'has' if kept == 1 else 'have'} {quoted(self.name)} {usual}{size}.",
            f"This is {'at least ' * (len(suspects.rows) > 1)}{abs(values[row]) / median:,.1f} "
            f"times their median of {format_value(column, median)}.",
        )
        title = (
            f"Far above the usual {quoted(self.name)}{of_entity(rows, self.entity, row, ' of ')}"
        )
        bars = Counts(
            f"Rows{whose}", (usual, "this far out"), (int(kept), len(suspects.rows)), (1,)
        )
        picture = partial(self._picture, rows, suspects.rows, bars)
        return Reason(sentences, int(count - kept), title=title, picture=picture)

    def _picture(self, rows: Profiled, found: np.ndarray, bars: Counts) -> Picture:
        time = rows.encoded.schema.roles.time
        if time is None or not rows.fitted or np.isnan(trusted(rows, time)[found]).any():
            return bars
        return events_of(rows, self.entity, time).timeline(rows, found, self.name)


def _sizes(rows: Profiled, name: str) -> np.ndarray:
    """A bank writes debits as negative."""
    return np.abs(trusted(rows, name))


def _habitual(
    rows: Profiled, order: np.ndarray, sizes: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """The largest amount that each entity often reaches, or has paid exactly on two occasions."""
    counts, time = np.diff(starts), rows.encoded.schema.roles.time
    depths = np.minimum((_HABIT_SHARE * counts).astype(int).clip(_HABIT_ROWS), (counts + 2) // 2)
    if time is None:
        return sizes[starts[1:] - depths]
    equal = run_starts(sizes, np.repeat(starts[:-1], counts))
    days = typed(rows)[time][1][order]
    apart = np.fmax.reduceat(days, equal[:-1]) - np.fmin.reduceat(days, equal[:-1])
    recurring = sizes * np.repeat(apart >= _DAYS_APART, np.diff(equal))
    return np.maximum(sizes[starts[1:] - depths], np.maximum.reduceat(recurring, starts[:-1]))


def _rarity(t: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """About minus twice the log of the upper tail of Student's t, which makes it exponential.

    By Wallace's normal deviate and Birnbaum's bound on the normal tail; 0 for a negative t.
    """
    normal = np.sqrt((freedom - 0.5) * np.log1p(np.maximum(t, 0) ** 2 / freedom))
    return normal**2 + 2 * np.arcsinh(normal / 2)


def _forecasts(logs: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From logs sorted within each entity: ``forecasts``, residuals, and the rows that count.

    Each residual is against the entity's other rows, as that of a new row will be.
    """
    firsts, sizes = starts[:-1], np.diff(starts)
    of_row = np.repeat(np.arange(len(sizes)), sizes)
    medians = logs[firsts + (sizes - 1) // 2]
    offsets = logs - medians[of_row]
    differing, least = np.abs(offsets[offsets != 0]), _LEAST_SPREAD**2
    variances = np.full(len(sizes), (1.48 * np.median(differing)) ** 2 if len(differing) else least)
    for _ in range(3):
        is_kept = offsets**2 <= _TRIM**2 * variances[of_row]
        counts = np.add.reduceat(is_kept, firsts, dtype=float)
        means = np.add.reduceat(offsets * is_kept, firsts) / counts
        errors = (offsets - means[of_row]) * is_kept
        squares = np.add.reduceat(errors**2, firsts)
        pooled, weight = _prior_variance(squares, counts - 1)
        variances = np.maximum((squares + weight * pooled) / (counts - 1 + weight), least)
    means += medians
    centre = means.mean()
    between = max(means.var() - (variances / counts).mean(), least)

    def forecast(mean: np.ndarray, square: np.ndarray, count: np.ndarray) -> list[np.ndarray]:
        freedom = np.maximum(count - 1, 0) + weight
        variance = np.maximum((square + weight * pooled) / freedom, least)
        precision = count / variance + 1 / between
        mean = (mean * count / variance + centre / between) / precision
        return [mean, np.sqrt(variance + 1 / precision), freedom]

    others = counts[of_row] - is_kept
    shifts = errors / np.maximum(others, 1)
    rest = np.maximum(squares[of_row] - errors * (errors + shifts), 0)
    mean, spread, freedom = forecast(means[of_row] - shifts, rest, others)
    padded = (np.append(each, 0) for each in (means, squares, counts))
    residuals = _rarity((logs - mean) / spread, freedom)
    return np.column_stack(forecast(*padded)), residuals, is_kept


def _prior_variance(squares: np.ndarray, freedom: np.ndarray) -> tuple[float, float]:
    """The usual variance, and how many rows it is worth, by the moments of the log (Smyth 2004)."""
    usable = (freedom >= 2) & (squares > 0)
    if usable.sum() < 3:
        return max(squares.sum() / max(freedom.sum(), 1), _LEAST_SPREAD**2), _PRIOR_ROWS[0]
    squares, freedom = squares[usable], freedom[usable]
    logs = np.log(np.maximum(squares / freedom, _LEAST_SPREAD**2)) + 1 / freedom
    excess = logs.var() - (2 / freedom + 2 / freedom**2).mean()
    weight = float(np.clip(2 / max(excess, 1e-9), *_PRIOR_ROWS))
    return float(np.exp(logs.mean() - 1 / weight)), weight
