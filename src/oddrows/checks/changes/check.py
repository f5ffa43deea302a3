"""Findings about a whole batch, each said once in place of thousands of rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import ClassVar, Self

import numpy as np

from oddrows.checks.changes import structure
from oddrows.checks.changes.baseline import Baseline, Observed
from oddrows.checks.changes.comparing import TESTS, Comparison
from oddrows.checks.changes.difference import CERTAIN, Difference
from oddrows.checks.common.chance import correction
from oddrows.checks.protocol import Check, Profiled, Reason, Suspects
from oddrows.profile.schema import Column

_SAMPLE_ROWS = 10_000  # Shares are then known to a hundredth, far below the least change.
_MOST_BLOCKS = 48
_LEAST_BLOCK_ROWS = 100
_MOST_SWAP_CANDIDATES = 12
"""With more changed columns than this, the file's trouble is no swap of two."""


@dataclass(frozen=True, eq=False)
class Changes(Check):
    """Compares new rows with the fitted table, and has nothing to say about that table itself."""

    name: ClassVar[str] = "changes"
    looks_for: ClassVar[str] = "changes in new batches"
    whole_batch: ClassVar[bool] = True

    rows: int
    baselines: dict[str, Baseline]
    constants: dict[str, str]
    ordered: tuple[tuple[str, str], ...]
    repeated_share: float
    is_doubled: bool

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        schema = rows.encoded.schema
        sample, blocks = _in_blocks_of_time(rows)
        constants = {
            name: rows.table.text(name, [0])[0].strip()
            for name in rows.names
            if schema.left_out.get(name) in ("constant", "empty")
            and name not in schema.roles.moving
        }
        columns = _steady_columns(rows)
        baselines = {
            name: Baseline.fit(Observed.of(rows, name, sample), blocks, columns.get(name))
            for name in rows.names
            if name not in constants
        }
        copies = structure.copies(rows)
        repeated, is_doubled = structure.repeated_share(copies), bool(np.gcd.reduce(copies) > 1)
        ordered = structure.ordered_pairs(rows)
        return cls(len(rows), baselines, constants, ordered, repeated, is_doubled)

    @property
    def checked(self) -> tuple[str, ...]:
        return ()

    def detect(self, rows: Profiled) -> list[Suspects]:
        if rows.fitted or not len(rows):
            return []
        return [
            Suspects(
                each.kind,
                each.columns,
                each.columns[0] if len(each.columns) == 1 else None,
                np.empty(0, np.int64),
                min(each.evidence - self._correction, CERTAIN),
                covering=True,
                detail=each,
            )
            for each in self._differences(rows)
            if self._passes(rows, each)
        ]

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        found: Difference = suspects.detail
        return Reason((found.sentence,), 0, title=found.title, picture=lambda: found.picture)

    @property
    def _correction(self) -> float:
        return correction(TESTS * len(self.baselines) + len(self.constants) + len(self.ordered))

    def _passes(self, rows: Profiled, difference: Difference | None) -> bool:
        return difference is not None and difference.evidence - self._correction >= rows.cut

    def _differences(self, rows: Profiled) -> Iterator[Difference]:
        yield from structure.column_changes(rows)
        yield from structure.constant_changes(rows, self.constants, self.rows)
        part = len(rows) / self.rows
        yield from structure.doubling(rows, self.repeated_share, part, self.is_doubled)
        sample = rows.encoded.sample(_SAMPLE_ROWS)
        wanted = set(rows.names) - set(rows.encoded.absent)
        present = [name for name in self.baselines if name in wanted]
        changed = {name: each for name in present if (each := self._compare(rows, name, sample))}
        for low, high in self.ordered:
            # One that has changed may simply have passed the other.
            is_steady = low not in changed and high not in changed
            if is_steady and (swap := structure.reversed_pair(rows, low, high, sample)):
                yield swap
        if len(changed) <= _MOST_SWAP_CANDIDATES:
            for first, second in combinations(sorted(changed), 2):
                if {first, second} <= changed.keys() and not (
                    self._compare(rows, first, sample, second)
                    or self._compare(rows, second, sample, first)
                ):
                    one, other = changed.pop(first), changed.pop(second)
                    sentence = "Each is unlike its fitted cells, and like those of the other."
                    swap = structure.swap(first, second, sentence, one.evidence + other.evidence)
                    yield replace(swap, picture=one.picture)
        yield from changed.values()

    def _compare(
        self, rows: Profiled, name: str, sample: np.ndarray, source: str | None = None
    ) -> Difference | None:
        """The most telling difference of a column, or of ``source`` in its place."""
        seen, baseline = Observed.of(rows, name, sample, source), self.baselines[name]
        filled = sample[~np.isnan(seen.values)][:1]
        text = "".join(rows.table.text(source or name, filled))
        # A batch may well have one month, but not one moment where each row had its own.
        rows_then, repeats = baseline.repeats.sum(axis=0)
        if name in rows.encoded.schema.roles.moving and 2 * repeats > rows_then:
            text = ""
        column = rows.once("steady columns", lambda: _steady_columns(rows)).get(name)
        part, is_growing = len(rows) / self.rows, name in rows.encoded.schema.roles.growing
        comparison = Comparison(name, column, baseline, seen, part, is_growing, text)
        return next((each for each in comparison.differences() if self._passes(rows, each)), None)


def _steady_columns(rows: Profiled) -> dict[str, Column]:
    schema = rows.encoded.schema
    return {each.name: each for each in schema.columns if each.name not in schema.roles.moving}


def _in_blocks_of_time(rows: Profiled) -> tuple[np.ndarray, np.ndarray]:
    """A sample in order of time, and each row's block. Without a time, there is one block."""
    schema, sample = rows.encoded.schema, rows.encoded.sample(_SAMPLE_ROWS)
    positions = {column.name: at for at, column in enumerate(schema.columns)}
    clocks = [
        name for name in (schema.roles.time, *sorted(schema.roles.moving)) if name in positions
    ]
    if not clocks:
        return sample, np.zeros(len(sample), np.int64)
    times = np.nan_to_num(rows.encoded.values[positions[str(clocks[0])]][sample], nan=-np.inf)
    order = np.argsort(times, stable=True)
    count = int(np.clip(len(sample) // _LEAST_BLOCK_ROWS, 1, _MOST_BLOCKS))
    # Rows of one moment stay together, since nothing orders them.
    blocks = np.searchsorted(times[order], times[order]) * count // len(sample)
    return sample[order], np.unique(blocks, return_inverse=True)[1]
