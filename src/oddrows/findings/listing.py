"""Claims gathered into findings, which are put into words only when they are read."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import overload

import numpy as np

from oddrows.checks.common.wording import equation, quoted
from oddrows.checks.protocol import LIKELY, SURE, Suspects
from oddrows.compute.records import run_starts
from oddrows.findings.claims import WHOLE_FILE, Claims
from oddrows.findings.finding import Finding, Level
from oddrows.findings.judging import Judged
from oddrows.findings.written import Written
from oddrows.tables.wording import counted

LEVELS: tuple[Level, ...] = ("file", "error", "unusual")
VARIOUS = "(various)"


class Findings(Sequence[Finding]):
    """Those about the whole file, the likely errors, and the unusual; each strongest first."""

    def __init__(self, judged: Judged, claims: Claims, ranks: np.ndarray) -> None:
        self.judged, self.claims, self.written = judged, claims, Written(judged, claims)
        levels = np.where(claims.rows == WHOLE_FILE, 0, np.where(claims.is_likely, 1, 2))
        keys = (claims.causes, ranks[claims.source], levels)
        self._members = np.lexsort((claims.rows, *keys))
        starts = run_starts(*(key[self._members] for key in keys))
        firsts, sizes = starts[:-1], np.diff(starts)
        evidence = np.maximum.reduceat(claims.evidence[self._members], firsts)
        probability = np.add.reduceat(claims.probability[self._members], firsts) / sizes
        levels = levels[self._members[firsts]]
        order = np.lexsort((-evidence, (probability < SURE) & (levels == 1), levels))
        self._firsts, self.sizes, self.levels = firsts[order], sizes[order], levels[order]
        self.sources = claims.source[self._members[self._firsts]]
        self.of_claim = np.empty(len(claims), np.int64)
        """The position of each claim's finding."""
        self.of_claim[self._members] = np.repeat(np.argsort(order), sizes)
        self.by_row = np.lexsort((self.of_claim, claims.rows))
        """The claims by row, and in each row in the order of their findings."""
        self._described: dict[int, Finding] = {}

    def __len__(self) -> int:
        return len(self._firsts)

    @overload
    def __getitem__(self, index: int) -> Finding: ...
    @overload
    def __getitem__(self, index: slice) -> list[Finding]: ...
    def __getitem__(self, index: int | slice) -> Finding | list[Finding]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        index = range(len(self))[index]
        if index not in self._described:
            self._described[index] = self.describe(self.members(index))
        return self._described[index]

    def count_of(self, level: Level) -> int:
        return int(np.count_nonzero(self.levels == LEVELS.index(level)))

    def members(self, index: int) -> np.ndarray:
        """The positions of a finding's claims, in row order."""
        return self._members[self._firsts[index] :][: self.sizes[index]]

    def suspects(self, index: int) -> Suspects:
        """All those of a finding's source, which name its columns."""
        return self.judged.sources[self.sources[index]].suspects

    def of_row(self, row: int) -> list[Finding]:
        """A row's findings, each narrowed to that row where its rows differ."""
        own = self.by_row[self.claims.rows[self.by_row] == row]
        return [
            finding if (finding := self[self.of_claim[at]]).is_uniform else self.describe(at[None])
            for at in own
        ]

    def alike(self, index: int) -> Iterator[np.ndarray]:
        """A finding's claims, in groups whose cells and suggestions are the same."""
        members, finding = self.members(index), self[index]
        if finding.is_uniform:
            yield members
            return
        names = [name for name in finding.columns if name not in finding.why.phrases]
        cells = [self.written.cells(name, finding.rows) for name in names]
        groups: dict[tuple, list[int]] = {}
        for at, key in enumerate(zip(finding.suggestions, *cells, strict=True)):
            groups.setdefault(key, []).append(at)
        yield from (members[group] for group in groups.values())

    def reasons(self) -> tuple[list[str], np.ndarray]:
        """Texts, and each claim's among them: about its own cell, whoever shares its cause."""
        reasons: list[str] = []
        of_claim = np.zeros(len(self.claims), np.int64)
        for index, finding in enumerate(self):
            for members in self.alike(index):
                of_claim[members] = len(reasons)
                reasons.append((finding if finding.is_uniform else self.describe(members)).reason)
        return reasons, of_claim

    def describe(self, members: np.ndarray) -> Finding:
        """Put some claims of one finding into words."""
        claims = self.claims.take(members)
        check, suspects = self.judged.sources[claims.source[0]]
        if not suspects.is_whole_file:
            suspects = suspects.take(claims.at)
        why, rows = check.explain(self.judged.rows, suspects), suspects.rows
        columns = sorted(suspects.columns, key=lambda name: self._positions.get(name, -1))
        suggestions = suspects.suggestions
        if suggestions is None:
            suggestions = np.full(len(rows), None)
        values, terms, is_uniform = [], [], len(set(suggestions)) <= 1
        for name in columns:
            cells = list(dict.fromkeys(self.written.cells(name, rows))) if len(rows) else []
            if name in why.phrases or not cells:
                values.append(f"({why.phrases.get(name, 'any')})")
                terms.append(f"{quoted(name)} = {values[-1]}")
            else:
                values.append(cells[0] if len(cells) == 1 else VARIOUS)
                terms += [equation(name, cells[0])] * (len(cells) == 1)
                is_uniform &= len(cells) == 1
        # Rows that are one finding only together, such as duplicates, are explained together.
        is_uniform |= check.whole_batch and suspects.blamed is None
        is_plain = suspects.blamed is not None and len(rows) and is_uniform
        probability = float(claims.probability.mean())
        return Finding(
            check=check.name,
            kind=suspects.kind,
            level="file" if not len(rows) else "error" if probability >= LIKELY else "unusual",
            columns=tuple(columns),
            blamed=suspects.blamed,
            values=tuple(values),
            is_uniform=is_uniform,
            rows=rows,
            positions=self.judged.placed(rows),
            suggestions=suggestions,
            estimated=suspects.estimated,
            probability=probability,
            surprise=float(self.judged.surprise(claims.evidence.max())),
            title=why.title
            if why.title and not is_plain
            else _title(suspects, dict(zip(columns, values, strict=True)), terms),
            why=why,
        )

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.judged.rows.table.columns)}


def _title(suspects: Suspects, values: dict[str, str], terms: list[str]) -> str:
    """The cells that the rows share, after their number if they differ in others."""
    if VARIOUS not in values.values():
        return ", ".join(terms)
    if suspects.blamed and values[suspects.blamed] != VARIOUS:
        return f"{', '.join(terms)}, in {counted(len(suspects.rows))}"
    names = [suspects.blamed] if suspects.blamed else suspects.columns
    what = f"{counted(len(suspects.rows), 'odd value')} of {', '.join(map(quoted, names))}"
    return f"{what}, with {', '.join(terms)}" if terms else what
