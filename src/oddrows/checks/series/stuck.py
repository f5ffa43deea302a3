"""One value for many steps on end, in a series that otherwise keeps changing."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from oddrows.checks.common.events import Events, looked_up, members, of_entity, spans
from oddrows.checks.common.exceedances import LEAST_VALUES, Exceedances
from oddrows.checks.common.wording import quoted
from oddrows.checks.protocol import Profiled, Reason, Suspects
from oddrows.checks.series.readings import Readings

_LEAST_ROWS = 6
_MOST_REPEATS = 0.6
"""Of the steps. With more, the column is a setting or a price, which stays until it is changed."""
_RESTING_RUNS = 4
"""A value with this many long runs is where the series rests, as rainfall does at 0."""
_LEAST_RATIO = 2
"""To the longest ordinary run."""
_UNUSUAL = 0.4


@dataclass(frozen=True, eq=False)
class Stuck:
    name: str
    steps: int
    repeats: int
    """Steps from one value to the next, and those among them that change nothing."""
    shares: np.ndarray
    """Per entity, the share of its values that are followed by the same."""
    resting: tuple[float, ...]
    tail: Exceedances | None

    @classmethod
    def fit(cls, readings: Readings, cut: float) -> Self | None:
        is_same, steps = readings.changes == 0, int((~readings.is_first).sum())
        starts, lengths = spans(is_same)
        if is_same.sum() > _MOST_REPEATS * steps:
            return None
        values = readings.values[starts]
        kinds, runs = np.unique(values[lengths >= _LEAST_ROWS], return_counts=True)
        resting = kinds[runs >= _RESTING_RUNS]
        free = lengths[~np.isin(values, resting)].astype(float)
        sizes = np.bincount(readings.codes, readings.changes != 0)
        # An entity's longest run must not vouch for itself, so each counts once.
        shares = (np.bincount(readings.codes[starts], minlength=len(sizes)) + 1) / (sizes + 2)
        tail = Exceedances.fit(free, 1, cut, share=1) if len(free) >= LEAST_VALUES else None
        return cls(readings.name, steps, int(is_same.sum()), shares, tuple(resting.tolist()), tail)

    def detect(self, rows: Profiled, readings: Readings, correction: float) -> Suspects:
        starts, lengths = spans(readings.changes == 0)
        least = max(_LEAST_ROWS, _LEAST_RATIO * self.tail.edge if self.tail else 0)
        kept = (lengths >= least) & ~np.isin(readings.values[starts], self.resting)
        starts, lengths = starts[kept], lengths[kept]
        shares = looked_up(self.shares, readings.codes[starts], self.shares.mean())
        evidence = -(lengths - 1) * np.log(shares) - math.log(self.steps)
        if self.tail:
            evidence = np.minimum(evidence, self.tail.evidence(lengths))
        # An entity that never moves has a constant, and is not stuck.
        moving = np.unique(readings.codes[np.abs(readings.changes) > 0])
        evidence = np.minimum(evidence, 3 * rows.cut) * np.isin(readings.codes[starts], moving)
        # The first of the equal values is a true reading.
        places, run = members(starts + 1, lengths - 1)
        found, evidence = readings.rows[places], evidence[run] - correction
        return Suspects(
            "stuck value", (self.name,), self.name, found, evidence, _UNUSUAL, run, detail=self
        )

    def explain(self, rows: Profiled, events: Events, suspects: Suspects) -> Reason:
        whole = next(each for each in rows.earlier if each.detail is self)
        run = whole.rows[whole.causes == suspects.causes[0]]
        places = events.places(run)
        span = events.lasting(events.times[places[-1]] - events.times[places[0] - 1])
        sentences = (
            f"{quoted(self.name)} stays the same for {rows.here(len(run) + 1)} on end"
            f"{of_entity(rows, events.entity, run[0])}, over {span}.",
            f"Of the {self.steps:,} {'' if rows.fitted else 'fitted '}steps from one value to the "
            f"next, {self.steps - self.repeats:,} change it.",
        )
        picture = partial(events.timeline, rows, run, self.name)
        title = f"{quoted(self.name)} is stuck"
        return Reason(sentences, len(run) * rows.fitted, title=title, picture=picture)
