"""Doubted cells of one number, on their way to becoming suspects."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oddrows.checks.numbers.slips import SURE, as_written
from oddrows.checks.protocol import Profiled, Suspects
from oddrows.compute.records import Records


@dataclass(frozen=True, eq=False)
class Doubts(Records):
    rows: np.ndarray
    evidence: np.ndarray
    probability: np.ndarray
    right: np.ndarray
    """What belongs there; NaN for nothing, and infinity where the table cannot tell."""
    chances: np.ndarray
    """That exactly this belongs there."""
    causes: np.ndarray

    @classmethod
    def none(cls) -> "Doubts":
        whole, real = np.empty(0, np.int64), np.empty(0)
        return cls(whole, real, real, real, real, whole)

    def as_suspects(
        self, rows: Profiled, blamed: str, columns: tuple[str, ...], model: Any
    ) -> list[Suspects]:
        """Those whose suggestions are sure, and the others."""
        kept, found = self.take(self.evidence >= rows.near_miss), []
        for estimated in (False, True):
            some = kept.take((kept.chances < SURE) == estimated)
            if len(some):
                some = some.take(np.argsort(some.rows))
                texts = as_written(rows, blamed, some.right)
                where = ("extreme number", columns, blamed, some.rows)
                how = (some.evidence, some.probability, some.causes)
                found.append(Suspects(*where, *how, texts, estimated, detail=Detail(model, some)))
        return found


class Detail(NamedTuple):
    model: Any
    doubts: Doubts

    def right(self, row: int) -> float:
        return float(self.doubts.right[np.searchsorted(self.doubts.rows, row)])


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


def example(suspects: Suspects, values: np.ndarray) -> int:
    """Which of some suspects to show: one with a suggestion, the same in any order of the rows."""
    texts = suspects.suggestions
    lacking = np.zeros(len(suspects.rows)) if texts is None else np.equal(texts, np.array(None))
    return int(np.lexsort((values[suspects.rows], -suspects.probability, lacking))[0])
