"""A device or address that belongs to one entity or a few, and is suddenly shared by many."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from oddrows.checks.common.chance import log_factorial
from oddrows.checks.common.events import Events, entity_codes, events_of, of_entity
from oddrows.checks.common.exceedances import LEAST_VALUES
from oddrows.checks.common.wording import quoted
from oddrows.checks.pictures import Timeline
from oddrows.checks.protocol import Profiled, Reason, Suspects
from oddrows.compute.records import run_starts
from oddrows.tables.wording import counted

_USUAL_SHARE, _MOST_USUAL = 0.9, 5
"""A column is private if nine in ten of its values have no more entities than this."""
_LEAST_ENTITIES = 5
_WINDOWS = 2.0 ** -np.arange(2, 13)
"""As parts of the time that the fitted table covers."""
_UNUSUAL = 0.1


@dataclass(frozen=True, eq=False)
class Sharing:
    entity: str
    time: str
    name: str
    values: int
    usual: int
    private: int
    """The column's different values, and how many of them have at most ``usual`` entities."""
    span: float
    public: tuple[int, ...] = ()
    """The labels that many share all along, such as the address of an office."""
    most_public: int = 0
    """Of an id, whose values a model may not keep: the most entities that such a value has."""

    @classmethod
    def fit(cls, rows: Profiled, entity: str, time: str, name: str, cut: float) -> Self | None:
        events, counts = events_of(rows, entity, time), _entities_per_value(rows, entity, name)
        used = counts[counts > 0]
        if len(used) < LEAST_VALUES:
            return None
        usual = int(np.quantile(used, _USUAL_SHARE, method="higher"))
        span = float(np.ptp(np.quantile(events.times, [0.01, 0.99])))
        if usual > _MOST_USUAL or not span:
            return None
        sharing = cls(entity, time, name, len(used), usual, int((used <= usual).sum()), span)
        found = sharing.detect(rows, cut - rows.cut)
        public = np.setdiff1d(sharing._crowded(counts), found.causes[found.evidence >= rows.cut])
        if name in rows.encoded.schema.left_out:
            return replace(sharing, most_public=int(counts[public].max(initial=0)))
        return replace(sharing, public=tuple(public.tolist()))

    def _crowded(self, counts: np.ndarray) -> np.ndarray:
        return np.flatnonzero(counts >= self._least)

    @property
    def _least(self) -> int:
        return max(_LEAST_ENTITIES, 2 * self.usual + 1)

    def detect(self, rows: Profiled, correction: float) -> Suspects:
        counts = _entities_per_value(rows, self.entity, self.name)
        crowded = np.setdiff1d(self._crowded(counts), self.public).astype(np.int64)
        if not rows.fitted:
            crowded = crowded[counts[crowded] > self.most_public]
        events = events_of(rows, self.entity, self.time)
        values = entity_codes(rows, self.name)[events.rows]
        places = np.flatnonzero(np.isin(values, crowded))
        places = places[np.lexsort((events.times[places], values[places]))]
        clock = np.sort(events.times) if rows.fitted and len(places) else None
        found, strengths = [places[:0]], [np.empty(0)]
        for own in np.split(places, run_starts(values[places])[1:-1]) if len(places) else ():
            sudden, strength = self._rush(events, own, clock)
            found.append(sudden)
            strengths.append(np.full(len(sudden), strength - correction))
        places, evidence = np.concatenate(found), np.concatenate(strengths)
        columns, causes = (self.name, self.entity), values[places]
        return Suspects(
            "shared value",
            columns,
            None,
            events.rows[places],
            evidence,
            _UNUSUAL,
            causes,
            # That each newcomer usually has another device is no second finding.
            covering=True,
            detail=self,
        )

    def _rush(
        self, events: Events, own: np.ndarray, clock: np.ndarray | None
    ) -> tuple[np.ndarray, float]:
        """Of one value's events in order of time: those of its newcomers in the best window.

        The scan statistic is the chance that so many of its visits fall in so short a time.
        """
        _, entities, sizes = np.unique(events.codes[own], return_inverse=True, return_counts=True)
        # Its owner's visits say nothing of how often others come.
        is_guest = (entities != sizes.argmax()) | (sizes.max() <= 2 * np.median(sizes) + 1)
        own, entities = own[is_guest], entities[is_guest]
        times = events.times[own]
        arrivals = np.sort(times[np.unique(entities, return_index=True)[1]])
        best = own[:0], 0.0
        for window in self.span * _WINDOWS:
            arrived = np.searchsorted(arrivals, arrivals + window, "right") - np.arange(
                len(arrivals)
            )
            count, start = int(arrived.max()), arrivals[arrived.argmax()]
            if count < self._least:
                break
            inside = (times >= start) & (times <= start + window)
            share = window / self.span
            if clock is not None:  # Busy days are no rush.
                share = max(
                    share, np.ptp(np.searchsorted(clock, [start, start + window])) / len(clock)
                )
            others = len(set(zip(entities[~inside], times[~inside] // window, strict=True)))
            ways = log_factorial(np.array([count + others, count - 1, others])) @ [1, -1, -1]
            evidence = -(count - 1) * math.log(share) - ways - math.log(self.values * len(_WINDOWS))
            # A longer window is better if it holds more of the rush, not merely a straggler.
            if evidence > best[1] and (not len(best[0]) or inside.sum() >= 0.8 * len(best[0])):
                best = own[inside], float(evidence)
        return best

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        events, row = events_of(rows, self.entity, self.time), suspects.rows[0]
        places = events.places(suspects.rows)
        count, span = len(set(events.codes[places])), np.ptp(events.times[places])
        when = f"within {events.lasting(span)}" if span else "at the same time"
        entity, value = quoted(self.entity), of_entity(rows, self.name, row, "")
        sentences = (
            f"{rows.here(len(places))} with {value} have {count:,} values of {entity}, {when}.",
            f"Of the {self.values:,} {'' if rows.fitted else 'fitted '}values of "
            f"{quoted(self.name)}, {self.private:,} occur with at most "
            f"{counted(self.usual, 'value')} of {entity}.",
        )

        def picture() -> Timeline:
            own = np.flatnonzero(entity_codes(rows, self.name)[events.rows] == suspects.causes[0])
            own = own[np.argsort(events.times[own], stable=True)]
            is_first = np.zeros(len(own))
            is_first[np.unique(events.codes[own], return_index=True)[1]] = 1
            shown = slice(None, None, len(own) // 300 + 1)
            caption = f"Values of {entity} so far, where {value}"
            marked = np.flatnonzero(np.isin(own[shown], places))
            times, so_far = events.times[own][shown], np.cumsum(is_first)[shown]
            return Timeline(caption, times, so_far, marked, self.entity, events.scale)

        title = f"{value} is suddenly shared"
        return Reason(sentences, len(places) * rows.fitted, title=title, picture=picture)


def _entities_per_value(rows: Profiled, entity: str, name: str) -> np.ndarray:
    def derive() -> np.ndarray:
        codes, values = entity_codes(rows, entity), entity_codes(rows, name)
        pairs = np.sort((values.astype(np.int64) << 32 | codes)[(codes >= 0) & (values >= 0)])
        return np.bincount(pairs[run_starts(pairs)[:-1]] >> 32)

    return rows.once(("entities per value", entity, name), derive)
