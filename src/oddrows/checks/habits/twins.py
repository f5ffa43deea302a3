"""The same payment twice within minutes: one entity, one amount, and the same in every category."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from oddrows.checks.common.events import (
    MINUTE,
    Events,
    events_of,
    measured,
    members,
    of_entity,
    spans,
)
from oddrows.checks.common.exceedances import LEAST_VALUES, with_company
from oddrows.checks.common.text_columns import typed
from oddrows.checks.common.wording import quoted
from oddrows.checks.protocol import Profiled, Reason, Suspects
from oddrows.compute.hashing import row_hashes
from oddrows.compute.records import run_starts
from oddrows.profile import names
from oddrows.tables.wording import listed

_WINDOW = 15 * MINUTE
_MOST_OF_GAP = 0.1
"""Of the usual time between an entity's rows. Readings a minute apart are alike by nature."""
_MOST_SHARE = 0.01
"""Of the rows. Where more have a twin, that is how the table is kept."""
_UNUSUAL = 0.2


class Alike(NamedTuple):
    """The events with equal ones together, in order of time."""

    order: np.ndarray
    gaps: np.ndarray
    """Since the last equal event; infinite if there is none."""
    copies: np.ndarray
    """In the events' own order: how many are equal to each, itself included."""
    keys: np.ndarray


@dataclass(frozen=True, eq=False)
class Twins:
    entity: str
    time: str
    columns: tuple[str, ...]
    """The amount first."""
    window: float
    apart: int
    alike: int
    """Of an entity's successive rows outside the window: all pairs, and the equal ones."""
    fresh: float
    """The chance that the next row is equal, if the entity has no other like it."""

    @classmethod
    def fit(cls, rows: Profiled, entity: str, time: str) -> Self | None:
        events, schema = events_of(rows, entity, time), rows.encoded.schema
        window = min(_MOST_OF_GAP * events.usual_gap, _WINDOW if events.scale == "date" else np.inf)
        is_daily = events.scale == "date" and 2 * np.count_nonzero(events.times % 1) < len(events)
        if is_daily or (amount := _amount(rows)) is None:
            return None
        labels = sorted(each.name for each in schema.columns if each.kind == "category")
        columns = (amount, *(name for name in labels if name != entity))
        alike = _alike(rows, events, columns)
        if np.count_nonzero(alike.gaps <= window) > max(_MOST_SHARE * len(events), LEAST_VALUES):
            return None
        is_apart = (np.isfinite(events.gaps) & (events.gaps > window))[1:]
        is_equal = (alike.keys[1:] == alike.keys[:-1]) & is_apart
        is_fresh = is_apart & (alike.copies[:-1] - is_equal == 1)
        # One more pair is counted as equal in its amount, and in part in its categories.
        rest = row_hashes(
            [events.codes, *(typed(rows)[name][1][events.rows] for name in columns[1:])]
        )
        prior = np.sqrt(
            (np.count_nonzero((rest[1:] == rest[:-1]) & is_apart) + 1) / (is_apart.sum() + 1)
        )
        prior = max(prior, min(is_equal.sum() / 10, 1))  # Or in full, where rows do repeat.
        fresh = ((is_equal & is_fresh).sum() + prior) / (is_fresh.sum() + 1)
        apart, equal = int(is_apart.sum()), int(is_equal.sum())
        return cls(entity, time, columns, float(window), apart, equal, float(fresh))

    def detect(self, rows: Profiled, correction: float) -> Suspects:
        events = events_of(rows, self.entity, self.time)
        alike = _alike(rows, events, self.columns)
        sizes = np.repeat(np.diff(events.starts), np.diff(events.starts))

        def chance(at: np.ndarray, own: np.ndarray) -> np.ndarray:
            # What the fitted rows repeat, a short batch cannot show of each entity.
            unknown = 0 if rows.fitted else self.alike / (self.apart + 1)
            return np.maximum((alike.copies[at] - own + unknown) / sizes[at], self.fresh)

        # Every close pair could have been equal. Those as telling as a twin add up to how many
        # such twins chance would give.
        close = np.flatnonzero(events.gaps <= self.window)
        chances = chance(close - 1, 1 + (alike.keys[close] == alike.keys[close - 1]))
        scores = chances * (events.gaps[close] + self.window / 15)
        order = np.lexsort((chances, scores))
        starts, lengths = spans(alike.gaps <= self.window)
        own = chance(alike.order[starts], lengths)
        own_scores = own * (alike.gaps[starts + 1] + self.window / 15)
        expected = np.append(0, np.cumsum(chances[order]))
        expected = np.maximum(expected[np.searchsorted(scores[order], own_scores, "right")], own)
        evidence = with_company(-np.log(expected), rows.cut + correction) - correction
        places, run = members(starts, lengths)
        found, columns = events.rows[alike.order[places]], (self.entity, self.time, self.columns[0])
        causes = alike.order[starts][run]
        suspects = Suspects(
            "repeated event", columns, None, found, evidence[run], _UNUSUAL, causes, detail=self
        )
        copies = [each.rows for each in rows.earlier if each.kind == "duplicate"]
        is_said = np.isin(found, np.concatenate([found[:0], *copies]))
        return suspects.take(np.flatnonzero((evidence[run] > 0) & ~is_said))

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        events, row = events_of(rows, self.entity, self.time), suspects.rows[0]
        span = np.ptp(events.times[events.places(suspects.rows)])
        when = f"within {events.lasting(span)}" if span else "at the same time"
        count, amount = len(suspects.rows), self.columns[0]
        sentences = (
            f"{rows.here(count)}{of_entity(rows, self.entity, row)} have the same "
            f"{listed(map(quoted, self.columns), 4)}, {when}.",
            f"Of the {rows.counted(self.apart)} that come more than {events.lasting(self.window)} "
            f"after the last of the same {quoted(self.entity)}, "
            f"{f'{self.alike:,}' if self.alike else 'none'} "
            f"repeat{'s' * (self.alike < 2)} it.",
        )
        times = "twice" if count == 2 else f"{count:,} times"
        title = f"The same {quoted(amount)} {times}{of_entity(rows, self.entity, row, ' for ')}"
        picture = partial(events.timeline, rows, suspects.rows, amount, 10)
        return Reason(sentences, count * rows.fitted, title=title, picture=picture)


def _amount(rows: Profiled) -> str | None:
    """The number that is named like money, or else the most varied."""
    sample = rows.encoded.sample(2_000)

    def merit(name: str) -> tuple[bool, int]:
        return names.mentions(name, names.MONEY), len(np.unique(typed(rows)[name][1][sample]))

    return max(measured(rows), key=merit, default=None)


def _alike(rows: Profiled, events: Events, columns: tuple[str, ...]) -> Alike:
    def derive() -> Alike:
        values = [typed(rows)[name][1][events.rows] for name in columns]
        # Rows without an amount are like no other.
        nothing = np.where(np.abs(values[0]) > 0, 0, np.arange(1, len(events) + 1))
        keys = row_hashes([events.codes, nothing, *values])
        # With the entity in the top bits the keys are nearly sorted already.
        keys = events.codes.astype(np.uint64) << np.uint64(40) ^ keys >> np.uint64(24)
        order = np.argsort(keys, stable=True)
        starts = run_starts(keys[order])
        gaps, copies = np.diff(events.times[order], prepend=0), np.empty(len(order), np.int64)
        gaps[starts[:-1]] = np.inf
        copies[order] = np.repeat(np.diff(starts), np.diff(starts))
        return Alike(order, gaps, copies, keys)

    return rows.once(("alike", events.entity, columns), derive)
