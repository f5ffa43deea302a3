"""Where the findings fall: counts by column and by pair, of all findings, shown or not."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from oddrows.checks.protocol import Suspects
from oddrows.findings.outcome import Outcome
from oddrows.report.summary import Summary
from oddrows.report.wording import short_names

_MOST_FOR_PAIRS = 4
"""A finding about more columns is about the row, and says nothing of any pair."""


class Tally(NamedTuple):
    columns: tuple[int, ...]
    names: tuple[str, ...]
    total: int
    solid: int
    """How many of them to draw solid."""


@dataclass(frozen=True, eq=False)
class Overview:
    outcome: Outcome
    summary: Summary

    @cached_property
    def by_column(self) -> list[Tally]:
        """Blamed cells, in the summary's order; the likely errors are solid."""
        wrong, unusual = self.summary.wrong_cells, self.summary.unusual_cells
        return [
            self._tally((name,), wrong.get(name, 0) + unusual.get(name, 0), wrong.get(name, 0))
            for name in wrong | unusual
        ]

    @cached_property
    def involved(self) -> list[Tally]:
        """Every column that a finding mentions, in table order."""
        names = {name for suspects, _, _ in self._sources for name in suspects.columns}
        return [self._tally((name,), 0, 0) for name in self._positions if name in names]

    def by_pair(self, most: int) -> tuple[list[Tally], int]:
        """The pairs with most findings, and how many pairs have any."""
        pairs = Counter[tuple[str, ...]]()
        for suspects, _, findings in self._sources:
            if len(suspects.columns) <= _MOST_FOR_PAIRS:
                names = sorted(
                    set(suspects.columns) & set(self._positions), key=self._positions.__getitem__
                )
                pairs.update(dict.fromkeys(combinations(names, 2), findings))
        return [self._tally(pair, n, n) for pair, n in pairs.most_common(most)], len(pairs)

    def strongest_of_each_column(self) -> list[int]:
        """Positions in the findings, so that no column's faults go wholly unlisted."""
        firsts = {suspects.blamed: first for suspects, first, _ in self._sources[::-1]}
        return sorted(firsts.values())

    @cached_property
    def _sources(self) -> list[tuple[Suspects, int, int]]:
        """Each with its first finding and their number, found without putting any into words."""
        findings = self.outcome.findings
        _, firsts, counts = np.unique(findings.sources, return_index=True, return_counts=True)
        pairs = sorted(zip(firsts.tolist(), counts.tolist(), strict=True))
        return [(findings.suspects(first), first, count) for first, count in pairs]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.outcome.table.columns)}

    def _tally(self, names: tuple[str, ...], count: int, solid: int) -> Tally:
        short = tuple(self._short[name] for name in names)
        return Tally(tuple(self._positions[name] for name in names), short, count, solid)

    @cached_property
    def _short(self) -> dict[str, str]:
        return short_names(self._positions)
