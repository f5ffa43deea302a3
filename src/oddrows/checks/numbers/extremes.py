"""Numbers and dates that lie far from the rest of their column."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from oddrows.checks.numbers.doubts import example
from oddrows.checks.numbers.equations import are_confirmed
from oddrows.checks.numbers.limits import Limits, limits_of
from oddrows.checks.numbers.tally import column_of, measures, tally_of, trusted, values_of
from oddrows.checks.numbers.wording import histogram, slip_sentences, usual_sentences, within
from oddrows.checks.protocol import Check, Profiled, Reason, Suspects

_SPANS_AHEAD = 10
_DAYS_AHEAD = 730
"""How far a counter, and at least how far a date, may move on while a model is in use."""
_SPANS_ASTRAY = 4
"""A random walk goes about this far in twenty times the fitted period."""
_SAMPLE_ROWS, _STEADY = 500, 0.15
"""A number wanders if its steps between sampled times are this share of those between any two."""


@dataclass(frozen=True, eq=False)
class Extremes(Check):
    """A cause is a side of a column."""

    name = "extremes"
    looks_for = "extreme values"
    topic = "stray values"

    limits: dict[str, Limits]
    steps: dict[str, float]
    """To which each column is rounded."""
    wandering: tuple[str, ...] = ()
    """Numbers such as a share's price, which move in small steps, and so may go anywhere."""

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        names = measures(rows, "number", "date")
        limits = {name: each for name in names if (each := limits_of(rows, name))}
        return cls(
            limits,
            {name: tally_of(rows, name).step for name in limits},
            _wandering(rows, list(limits)),
        )

    def detect(self, rows: Profiled) -> list[Suspects]:
        found = []
        for name, limits in self.limits.items():
            usual = limits.range
            if rows.fitted and usual.inside == usual.rows:
                continue
            values, (low, high) = trusted(rows, name), self._bounds(rows, name)
            outside = np.flatnonzero((values < low) | (values > high))
            outside = outside[~are_confirmed(rows, name, outside)]
            tests, step = 2 * len(self.limits), self.steps.get(name, 0.0)
            doubts = limits.doubts(rows, name, tests, outside, values[outside], step)
            found += doubts.as_suspects(rows, name, (name,), usual)
        return found

    def _bounds(self, rows: Profiled, name: str) -> tuple[float, float]:
        usual = self.limits[name].range
        if rows.fitted or name not in (*rows.encoded.schema.roles.moving, *self.wandering):
            return usual.low, usual.high
        span = usual.high - usual.low
        if column_of(rows, name).kind == "date":
            return usual.low, usual.high + max(_DAYS_AHEAD, span / 4)
        ahead = _SPANS_ASTRAY * span if name in self.wandering else _SPANS_AHEAD * (span + 1)
        return usual.low - ahead, usual.high + ahead

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        name, usual = suspects.columns[0], suspects.detail.model
        values, ends = values_of(rows, name), (usual.low, usual.high)
        at = example(suspects, values)
        sentences = usual_sentences(rows, suspects, name, (usual.inside, usual.rows), ends)
        sentences += slip_sentences(rows, suspects, at)
        return Reason(
            tuple(sentences),
            usual.rows - usual.inside,
            typical=partial(within, values, *ends),
            picture=partial(histogram, rows, name, *ends, suspects.rows[at]),
        )

    @property
    def checked(self) -> tuple[str, ...]:
        return tuple(self.limits)


def _wandering(rows: Profiled, names: list[str]) -> tuple[str, ...]:
    roles = rows.encoded.schema.roles
    if roles.time is None:
        return ()
    sample = rows.encoded.sample(_SAMPLE_ROWS)
    in_time = sample[np.argsort(values_of(rows, roles.time)[sample], stable=True)]

    def usual_step(values: np.ndarray) -> float:
        steps = np.abs(np.diff(values[~np.isnan(values)]))
        return float(np.quantile(steps, 0.75)) if len(steps) else 0.0

    columns = {name: values_of(rows, name) for name in names if name not in roles.moving}
    return tuple(
        name
        for name, values in columns.items()
        if usual_step(values[in_time]) < _STEADY * usual_step(values[sample])
    )
