"""Many rows of one entity in quick succession.

A run is a chain of rows that each follow the last within a window. Its length is held against
the entity's own pace, and against the runs of all entities, since many tables come in sessions.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from oddrows.checks.common.events import Events, events_of, looked_up, members, of_entity, spans
from oddrows.checks.common.exceedances import LEAST_VALUES, Exceedances, with_company
from oddrows.checks.common.wording import quoted
from oddrows.checks.protocol import Profiled, Reason, Suspects

_WINDOWS = 4.0 ** -np.arange(1, 7)
"""As parts of the usual time between an entity's rows."""
_LEAST_ROWS = 4
_SESSION_RUNS, _SESSION_ROWS = 0.003, 0.15
"""Runs of three are the table's way if there are this many per row, or they hold these rows."""
_UNUSUAL = 0.1


@dataclass(frozen=True, eq=False)
class Pace:
    """How often a row follows its entity's last within one window."""

    window: float
    quick: np.ndarray
    """Per entity, the share of its rows that do, without its longest run."""
    share: float
    """Of all rows, leaving out the runs that are long enough for a burst."""
    pairs: int
    going_on: float
    """How many runs there are, and the chance that a short one has one more row."""
    sessions: Exceedances | None

    @classmethod
    def fit(cls, events: Events, window: float, cut: float) -> Self:
        is_quick = events.gaps <= window
        starts, lengths = spans(is_quick)
        sizes = np.bincount(events.codes)
        longest = np.zeros(len(sizes), np.int64)
        np.maximum.at(longest, events.codes[starts], lengths - 1)
        two, three, four = np.bincount(lengths, minlength=5)[2:5].tolist()
        longer = lengths[lengths > 2]
        has_sessions = len(longer) >= max(LEAST_VALUES, _SESSION_RUNS * len(events))
        has_sessions |= len(longer) > 2 and longer.sum() > _SESSION_ROWS * len(events)
        return cls(
            window,
            (np.bincount(events.codes[is_quick], minlength=len(sizes)) - longest)
            / (sizes - longest + 1),
            (len(lengths) + len(longer) + 1) / len(events),
            len(lengths),
            (three + four) / (two + three + LEAST_VALUES),
            Exceedances.fit(lengths.astype(float), 1, cut, share=1) if has_sessions else None,
        )

    def runs(self, events: Events, sizes: np.ndarray, fitted: bool) -> np.ndarray:
        """The start, length and evidence of each run that could be a burst, as three lines."""
        starts, lengths = spans(events.gaps <= self.window)
        # Rows at one and the same time are the lines of one order.
        kept = (lengths >= _LEAST_ROWS) & (
            events.times[starts + lengths - 1] > events.times[starts]
        )
        starts, lengths = starts[kept], lengths[kept]
        codes = events.codes[starts]
        others = looked_up(sizes, codes, 0) - (lengths - 1) * fitted
        busy = np.maximum(others * sizes.sum() / (sizes @ sizes), 0.5)
        chance = np.maximum(looked_up(self.quick, codes, 0), -np.expm1(-self.share * busy))
        evidence = -(lengths - 1) * np.log(chance) - math.log(sizes.sum())
        if self.going_on:
            usual = -(lengths - 2) * math.log(self.going_on) - math.log(self.pairs)
            evidence = np.minimum(evidence, usual)
        if self.sessions:
            evidence = np.minimum(evidence, self.sessions.evidence(lengths))
        return np.array([starts, lengths, evidence])


@dataclass(frozen=True, eq=False)
class Bursts:
    entity: str
    time: str
    sizes: np.ndarray
    """Each entity's rows."""
    usual_gap: float
    paces: tuple[Pace, ...]

    @classmethod
    def fit(cls, rows: Profiled, entity: str, time: str, cut: float) -> Self:
        events = events_of(rows, entity, time)
        least = events.gaps[events.gaps > 0].min()
        windows = events.usual_gap * _WINDOWS
        # A window shorter than the times can show holds nothing but ties.
        windows = windows[: max(np.count_nonzero(windows >= least / 100), 1)]
        cut += math.log(len(windows))
        paces = tuple(Pace.fit(events, window, cut) for window in windows.tolist())
        return cls(entity, time, np.bincount(events.codes), events.usual_gap, paces)

    def detect(self, rows: Profiled, correction: float) -> Suspects:
        events = events_of(rows, self.entity, self.time)
        runs = np.hstack([pace.runs(events, self.sizes, rows.fitted) for pace in self.paces])
        runs = runs[:, runs[2] > 0]
        is_taken, kept = np.zeros(len(events), dtype=bool), []
        for at in np.lexsort((runs[1], -runs[2])).tolist():
            own = is_taken[int(runs[0, at]) :][: int(runs[1, at])]
            if not own.any():
                own[:] = True
                kept.append(at)
        starts, lengths = runs[:2, kept].astype(np.int64)
        evidence = runs[2, kept] - math.log(len(self.paces))
        evidence = with_company(evidence, rows.cut + correction) - correction
        places, run = members(starts, lengths)
        found, columns = events.rows[places], (self.entity, self.time)
        return Suspects(
            "burst", columns, None, found, evidence[run], _UNUSUAL, starts[run], detail=self
        )

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        events = events_of(rows, self.entity, self.time)
        places, row = events.places(suspects.rows), suspects.rows[0]
        span = events.lasting(events.times[places[-1]] - events.times[places[0]])
        size = int(looked_up(self.sizes, events.codes[places[:1]], 0)[0])
        sentences = (
            f"{rows.here(len(places))}{of_entity(rows, self.entity, row)} came within {span}.",
            f"It has {rows.counted(size)} in all, and the median time between two rows of "
            f"one {quoted(self.entity)} is {events.lasting(self.usual_gap)}.",
        )
        return Reason(
            sentences,
            len(places) * rows.fitted,
            title=f"A burst{of_entity(rows, self.entity, row, ' of ')}",
            picture=partial(events.timeline, rows, suspects.rows, None),
        )
