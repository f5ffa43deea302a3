"""What every way of learning from answers gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from oddrows.checks.protocol import LIKELY, Check, Profiled, Reason, Suspects


class Doubt(NamedTuple):
    """Cells of one kind, of which any one's answer would teach about the others."""

    column: str
    rows: np.ndarray
    worth: float
    """From 0 for a settled kind to 1 for a toss-up."""


@dataclass(frozen=True, eq=False)
class Lesson:
    suspects: list[Suspects] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    cleared: list[tuple[str, str, np.ndarray]] = field(default_factory=list)
    """A column, its key, and the rows on which this lesson replaces what the checks say."""


class Answers(Check):
    """Stands for the user among the checks. It is not in the list, and is never saved."""

    name = "answers"
    looks_for = "what your answers teach"

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        return cls()

    def detect(self, rows: Profiled) -> list[Suspects]:
        return []

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        return suspects.detail(suspects)

    @property
    def checked(self) -> tuple[str, ...]:
        return ()


def learned(
    rows: Profiled,
    columns: tuple[str, ...],
    which: np.ndarray,
    probability: np.ndarray,
    suggestions: np.ndarray,
    reason: Callable[[Suspects], Reason],
    estimated: bool = False,
) -> Suspects:
    """Cells of the first column. An answer is no matter of chance, so the likely ones pass."""
    evidence = np.where(probability >= LIKELY, rows.cut - np.log1p(-0.99 * probability), -np.inf)
    where = ("learned", columns, columns[0], which)
    return Suspects(*where, evidence, probability, 0, suggestions, estimated, detail=reason)


def uncertainty(probability: np.ndarray | float) -> np.ndarray:
    return 4 * np.asarray(probability) * (1 - probability)
