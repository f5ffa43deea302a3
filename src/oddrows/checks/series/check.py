"""Tables with one row per moment, or per entity and moment."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oddrows.checks.common.chance import correction
from oddrows.checks.common.events import events_of, guessed, measured, names_of
from oddrows.checks.protocol import Check, Profiled, Reason, Suspects
from oddrows.checks.series.holes import Holes
from oddrows.checks.series.keys import LEAST_STEPS, find_series
from oddrows.checks.series.readings import Readings
from oddrows.checks.series.spikes import Spikes
from oddrows.checks.series.stuck import Stuck

_LEAST_VALUES = 13
"""With fewer different ones, a column holds tariffs, grades or months rather than readings."""
_SAMPLE_ROWS = 20_000
_ROUGH = 0.8
"""From this roughness neighbours say little, and the checks on the whole column do as well."""


@dataclass(frozen=True, eq=False)
class Series(Check):
    name = "series"
    looks_for = "breaks in a series"
    whole_batch = True

    time: str | None = None
    entity: tuple[str, ...] = ()
    step: float = 0.0
    tests: int = 0
    faults: tuple[Spikes | Stuck, ...] = ()
    holes: Holes | None = None
    guess: str = ""

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        if (events := find_series(rows)) is None:
            return cls()
        step, numbers = events.usual_gap, measured(rows, moving=True)
        # Where rows come at regular steps, a device took them, and even its noise may stick.
        is_regular = events.is_regular
        roughness = {}
        for name in numbers:
            some = Readings.of(rows, events, name, step, _SAMPLE_ROWS)
            if _are_measurements(some):
                roughness[name] = some.roughness()
        smooth = [name for name in roughness if roughness[name] < _ROUGH]
        sticky = list(roughness) if is_regular else smooth
        tests = len(smooth) + len(sticky) + is_regular
        cut = rows.cut + correction(tests)
        faults: list[Spikes | Stuck | None] = []
        for name in sticky:
            readings = Readings.of(rows, events, name, step)
            faults.append(Spikes.fit(readings, roughness[name], cut) if name in smooth else None)
            faults.append(Stuck.fit(readings, cut))
        time, entity = events.time.name, names_of(events.entity)
        kept, guess = tuple(filter(None, faults)), guessed(rows, entity, time) * (tests > 0)
        return cls(
            time, entity, step, tests, kept, Holes.fit(events, cut) if is_regular else None, guess
        )

    def detect(self, rows: Profiled) -> list[Suspects]:
        if self.time is None or not self.tests:
            return []
        events, allowed = events_of(rows, self.entity, self.time), correction(self.tests)
        found = [self.holes.detect(rows, events, allowed)] if self.holes else []
        readings = None
        for fault in self.faults:
            if readings is None or readings.name != fault.name:
                readings = Readings.of(rows, events, fault.name, self.step)
            if len(readings.rows) > 2:
                found.append(fault.detect(rows, readings, allowed))
        return found

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        assert self.time is not None
        return suspects.detail.explain(rows, events_of(rows, self.entity, self.time), suspects)

    @property
    def checked(self) -> tuple[str, ...]:
        time = (self.time,) if self.time and self.holes else ()
        return (*time, *dict.fromkeys(fault.name for fault in self.faults))

    def remarks(self) -> tuple[str, ...]:
        return (self.guess,) if self.guess else ()


def _are_measurements(readings: Readings) -> bool:
    """Unlike a clock or a counter, which changes by the same, or a cost that is mostly nothing."""
    moves = readings.changes[np.abs(readings.changes) > 0]
    counts = np.unique(readings.values, return_counts=True)[1]
    if len(moves) < LEAST_STEPS or len(counts) < _LEAST_VALUES or 2 * counts.max() > counts.sum():
        return False
    return bool(np.mean(moves == np.median(moves)) < 0.8)
