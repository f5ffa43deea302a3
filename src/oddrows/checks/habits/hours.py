"""A row at a time of day at which its entity is never active.

The residual is the distance to the entity's nearest other activity, which counts for more the
longer its history is. It assumes no shape, so shifts, nights and two peaks a day are all habits.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oddrows.checks.common.events import entity_codes, events_of, of_entity, trusted
from oddrows.checks.common.exceedances import MOST_VALUES, TAIL_SHARE, Exceedances
from oddrows.checks.common.text_columns import typed
from oddrows.checks.common.wording import quoted
from oddrows.checks.pictures import Counts
from oddrows.checks.protocol import Profiled, Reason, Suspects
from oddrows.compute.records import check_array, check_range, run_starts

_SLOTS = 48
_SHORT_HISTORY, _COMPANY_SHARE = 26, 0.002
"""A time of day is usual with one other visit in a short history, with two in a longer one, and
with this share of a very long one."""
_LEAST_VISITS = 12
"""With fewer, an entity is held to the hours of all."""
_LEAST_DISTANCE = 5
"""In half hours. Anything nearer is an early start, a late finish, or summer time."""
_MOST_VISITS = 200
"""A longer history says no more about the hours between its own."""
_UNUSUAL = 0.1


@dataclass(frozen=True, eq=False)
class Hours:
    entity: str
    time: str
    places: np.ndarray
    """Each entity's line in the tables below. The last line is that of all entities together."""
    counts: np.ndarray
    """Rows per half hour of the day."""
    distances: np.ndarray
    """From each half hour to the nearest usual ones."""
    weights: np.ndarray
    tail: Exceedances

    def __post_init__(self) -> None:
        check_array(self.counts, np.int32, (len(self.weights), _SLOTS))
        check_array(self.distances, np.int8, self.counts.shape)
        check_range(self.places, len(self.weights))

    @classmethod
    def fit(cls, rows: Profiled, entity: str, time: str, cut: float) -> Self | None:
        events = events_of(rows, entity, time)
        if events.scale != "date" or len(events) < 10 * _LEAST_VISITS:
            return None
        moments = _half_hours(events.times)
        slots = moments % _SLOTS
        # Midnight is also what a date without a time reads as.
        if 2 * np.count_nonzero(events.times % 1) < len(events):
            return None
        # Rows in one half hour of one day are one visit, so that a spree is not its own habit.
        visits = run_starts(events.codes, moments)[:-1]
        labels = len(typed(rows)[entity][0].labels)
        is_long = np.bincount(events.codes[visits], minlength=labels + 1) >= _LEAST_VISITS
        lines = int(is_long.sum())
        places = np.where(is_long, np.cumsum(is_long) - 1, lines)
        cells = places[events.codes] * _SLOTS + slots
        counts, visited = (_tallied(each, lines) for each in (cells, cells[visits]))
        distances = _distances(visited)
        weights = np.log(visited.sum(axis=1).clip(max=_MOST_VISITS))
        residuals = (distances * weights[:, None]).ravel()[cells[visits]]
        # The many visits at no distance are no part of the tail. Its step is an hour.
        share = min(
            0.9 * np.count_nonzero(residuals) / min(len(residuals), MOST_VALUES), TAIL_SHARE
        )
        tail = Exceedances.fit(residuals, 2 * float(np.median(weights)), cut, share)
        return cls(entity, time, places, counts, distances, weights, tail)

    def detect(self, rows: Profiled, correction: float) -> Suspects:
        codes, times = entity_codes(rows, self.entity), trusted(rows, self.time)
        found = np.flatnonzero((codes >= 0) & (times % 1 > 0))
        lines = self.places[codes[found].clip(max=len(self.places) - 1)]
        slots = _half_hours(times[found]) % _SLOTS
        distances = self.distances[lines, slots]
        far = distances >= _LEAST_DISTANCE
        evidence = self.tail.evidence(distances[far] * self.weights[lines[far]]) - correction
        found, columns = found[far], (self.entity, self.time)
        causes = codes[found].astype(np.int64) * _SLOTS + slots[far]
        suspects = Suspects(
            "unusual hour", columns, self.time, found, evidence, _UNUSUAL, causes, detail=self
        )
        return suspects.take(np.flatnonzero(evidence > 0))

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        code, slot = divmod(int(suspects.causes[0]), _SLOTS)
        line, row = self.places[min(code, len(self.places) - 1)], suspects.rows[0]
        counts, reach = self.counts[line], int(self.distances[line, slot]) - 1
        seen = int(counts[np.arange(slot - reach, slot + reach + 1) % _SLOTS].sum())
        whose = of_entity(rows, self.entity, row) if line < len(self.counts) - 1 else ""
        sentence = (
            f"This is an unusual hour: of the {rows.counted(int(counts.sum()))}{whose}, "
            f"{f'only {seen:,}' if seen else 'none'} {'have' if seen > 1 else 'has'} "
            f"{quoted(self.time)} between {_clock(slot - reach)} and {_clock(slot + reach + 1)}."
        )
        labels = tuple(f"{_clock(at)} to {_clock(at + 4)}" for at in range(0, _SLOTS, 4))
        heights = counts.reshape(-1, 4).sum(axis=1)
        heights[slot // 4] += 0 if rows.fitted else len(suspects.rows)
        bars = Counts(f"Rows{whose}, by time of day", labels, tuple(heights.tolist()), (slot // 4,))
        title = f"An unusual hour{of_entity(rows, self.entity, row, ' for ')}"
        return Reason((sentence,), seen, title=title, picture=lambda: bars)


def _half_hours(days: np.ndarray) -> np.ndarray:
    # Days are floats, in which 09:30:00 may fall a hair short.
    return np.floor(days * _SLOTS + 1e-7).astype(np.int64)


def _clock(slot: int) -> str:
    return f"{slot % _SLOTS // 2:02}:{slot % 2 * 30:02}"


def _tallied(cells: np.ndarray, lines: int) -> np.ndarray:
    counts = np.bincount(cells, minlength=(lines + 1) * _SLOTS).reshape(-1, _SLOTS)
    counts[-1] = counts.sum(axis=0)
    return counts.astype(np.int32)


def _distances(visited: np.ndarray) -> np.ndarray:
    """How far on either side of each half hour one must go to have enough other visits."""
    visits = visited.sum(axis=1, keepdims=True)
    enough = np.maximum(1 + (visits >= _SHORT_HISTORY), _COMPANY_SHARE * visits)
    # One visit of a half hour may be the very row that is judged.
    within, distances = visited - (visited > 0), np.zeros(visited.shape, np.int8)
    for reach in range(1, _SLOTS // 2):
        distances += within < enough
        within += np.roll(visited, reach, axis=1) + np.roll(visited, -reach, axis=1)
    return distances
