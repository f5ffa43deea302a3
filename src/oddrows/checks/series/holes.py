"""A stretch of time without rows, in a series that has them at regular steps."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from oddrows.checks.common.events import HOUR, Events, of_entity
from oddrows.checks.common.exceedances import Exceedances
from oddrows.checks.common.wording import quoted
from oddrows.checks.protocol import Profiled, Reason, Suspects

_FEW_HOLES, _FEW_SHARE = 5, 0.02
"""Holes are a series' way if more than so many lack a single row, or from this share of gaps."""
_LEAST_RATIO = 2.5
"""To the longest ordinary gap, where there are many: a long weekend is no hole."""


@dataclass(frozen=True, eq=False)
class Holes:
    step: float
    gaps: int
    ordinary: int
    longest: float
    """Of all ``gaps``, ``ordinary`` are at most ``longest``."""
    tail: Exceedances | None
    """Of the gaps of several steps, if they are usual."""

    @classmethod
    def fit(cls, events: Events, cut: float) -> Self:
        step, gaps = events.usual_gap, events.gaps[np.isfinite(events.gaps) & (events.gaps > 0)]
        steps = np.rint(gaps / step)
        long, tail = steps[steps > 1], None
        if np.count_nonzero(long == 2) > _FEW_HOLES or len(long) > 2 + _FEW_SHARE * len(gaps):
            tail = Exceedances.fit(long, 1, cut, share=1)
        usual = gaps[steps <= (tail.edge if tail else 1)]
        return cls(step, len(gaps), len(usual), float(usual.max()), tail)

    def detect(self, rows: Profiled, events: Events, correction: float) -> Suspects:
        least = _LEAST_RATIO * self.longest if self.tail else 1.5 * self.step
        if events.scale == "date" and self.step < 2 * HOUR:
            # Local clocks skip an hour each spring.
            is_skip = np.abs(events.gaps - self.step - HOUR) < self.step / 2
        else:
            is_skip = np.zeros(len(events), dtype=bool)
        at = np.flatnonzero((events.gaps >= least) & np.isfinite(events.gaps) & ~is_skip)
        # A row far from all others has a wrong date, and leaves no hole.
        is_near = np.append(events.gaps < least, False)
        at = at[is_near[at - 1] & is_near[at + 1]]
        steps = np.rint(events.gaps[at] / self.step)
        if self.tail:
            evidence = self.tail.evidence(steps)
        else:
            # Each missing row is one more coincidence, at the rate at which rows go missing.
            holes = self.gaps - self.ordinary + 1
            evidence = (steps - 1) * math.log(self.gaps / holes) - math.log(holes)
        evidence = np.minimum(evidence, 3 * rows.cut) - correction
        causes = np.unique(events.times[at], return_inverse=True)[1]
        columns = (events.time.name,)
        return Suspects("hole", columns, None, events.rows[at], evidence, 0, causes, detail=self)

    def explain(self, rows: Profiled, events: Events, suspects: Suspects) -> Reason:
        places, time = events.places(suspects.rows), events.time.name
        place, others = places[0], len(places) - 1
        before, after = rows.table.text(time, events.rows[[place - 1, place]])
        span, row = events.lasting(events.gaps[place]), events.rows[place]
        sentences = (
            f"No row{of_entity(rows, events.entity, row)} has {quoted(time)} between {before} and "
            f"{after}{f', where a hole ends for {others:,} more too' * (others > 0)}.",
            f"Of the {self.gaps:,} {'' if rows.fitted else 'fitted '}steps from one row to the "
            f"next, {self.ordinary:,} take at most {events.lasting(self.longest)}.",
        )
        picture = partial(events.timeline, rows, events.rows[[place]], None)
        title = f"A hole of {span} in {quoted(time)}"
        return Reason(sentences, self.gaps - self.ordinary, title=title, picture=picture)
