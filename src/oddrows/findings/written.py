"""The cells of some claims, as written. They are fetched together, which is far faster."""

from functools import cached_property

import numpy as np

from oddrows.findings.claims import Claims
from oddrows.findings.judging import Judged


class Written:
    def __init__(self, judged: Judged, claims: Claims) -> None:
        self._judged, self._claims = judged, claims
        self._columns: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def cells(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Of rows that have a claim that involves this column."""
        if name not in self._columns:
            involved = np.zeros(len(self._judged.sources), dtype=bool)
            involved[self._sources[name]] = True
            known = np.unique(self._claims.rows[involved[self._claims.source]])
            known = known[known >= 0]
            texts = self._judged.rows.table.text(name, known)
            self._columns[name] = known, np.array(texts, dtype=object)
        known, cells = self._columns[name]
        return cells[np.searchsorted(known, rows)]

    @cached_property
    def _sources(self) -> dict[str, list[int]]:
        sources: dict[str, list[int]] = {}
        for at in np.unique(self._claims.source).tolist():
            for name in self._judged.sources[at].suspects.columns:
                sources.setdefault(name, []).append(at)
        return sources
