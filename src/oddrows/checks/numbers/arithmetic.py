"""Rows that break a sum or product which the others keep, and the cell that breaks it."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from oddrows.checks.common.wording import quoted
from oddrows.checks.numbers.doubts import example
from oddrows.checks.numbers.equations import Equation, leftovers_of
from oddrows.checks.numbers.formulas import MOST_NUMBERS, Formula, find_formulas, formulas_of
from oddrows.checks.numbers.tally import column_of, measures, tally_of, trusted, values_of
from oddrows.checks.numbers.wording import span, within
from oddrows.checks.pictures import Distribution
from oddrows.checks.protocol import Check, Profiled, Reason, Suspects
from oddrows.profile.display import format_apart

_SAMPLE_ROWS = 2000
"""Enough to show a part that one row in 200 has."""


@dataclass(frozen=True, eq=False)
class Arithmetic(Check):
    """A cause is a formula and the column that is blamed."""

    name = "arithmetic"
    looks_for = "sums and products"
    topic = "contradictions"

    equations: tuple[Equation, ...]
    is_skipped: bool = False

    @classmethod
    def fit(cls, rows: Profiled) -> Self:
        names = measures(rows, "number")
        if not 2 <= len(names) <= MOST_NUMBERS:
            return cls((), len(names) > MOST_NUMBERS)
        chosen = rows.encoded.sample(_SAMPLE_ROWS)
        sample = np.array([trusted(rows, name)[chosen] for name in names])
        steps = np.array([tally_of(rows, name).step for name in names])
        formulas = find_formulas(names, sample, steps)
        return cls(tuple(Equation.fit(rows, formula, len(formulas)) for formula in formulas))

    def detect(self, rows: Profiled) -> list[Suspects]:
        tests = len(self.equations)
        formulas_of(rows).extend(each.formula for each in self.equations if each.marginals)
        return [each for equation in self.equations for each in equation.suspects(rows, tests)]

    def explain(self, rows: Profiled, suspects: Suspects) -> Reason:
        equation: Equation = suspects.detail
        formula, usual = equation.formula, equation.leftovers
        column, target = column_of(rows, formula.names[0]), quoted(formula.names[0])
        row = int(suspects.rows[example(suspects, values_of(rows, column.name))])
        values = np.array([values_of(rows, name)[[row]] for name in formula.names])
        residual = formula.residuals(values)[0]
        group = f"{equation.keeping:,} of {rows.counted(equation.rows)}"
        where = "Here" if len(suspects.rows) == 1 else "In one of these,"
        if usual:
            ends = _readable(formula, np.array([usual.low, usual.high, residual[0]]))
            own, unit = format_apart(None, ends, 4)[2], " days" * (column.kind == "date")
            ordinary = " to ".join(dict.fromkeys(format_apart(None, ends, 4)[:2]))
            sentence = (
                f"{where} {_leftover(formula)} is {own}{unit}; in {group} it is {ordinary}{unit}."
            )
        else:
            result, own = format_apart(
                column, (formula.solved(values, residual)[0, 0], values[0, 0])
            )
            sentence = f"{where} {formula} is {result}, not {own}; it matches {target} in {group}."
        low, high = (usual.low, usual.high) if usual else (0.0, 0.0)
        return Reason(
            (sentence,),
            equation.rows - equation.keeping,
            typical=lambda: within(leftovers_of(rows, formula), low, high),
            picture=partial(_picture, rows, formula, low, high, row),
        )

    @property
    def checked(self) -> tuple[str, ...]:
        return tuple(sorted({name for each in self.equations for name in each.formula.names}))

    def remarks(self) -> tuple[str, ...]:
        skipped = f"Sums and products are not looked for among more than {MOST_NUMBERS} numbers."
        return (skipped,) * self.is_skipped


def _leftover(formula: Formula) -> str:
    """``total / (price * quantity)`` or ``end - start``."""
    right = str(formula) if formula.weights == (1,) and not formula.constant else f"({formula})"
    return f"{quoted(formula.names[0])} {'/' if formula.logs else '-'} {right}"


def _readable(formula: Formula, residuals: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(residuals, 700)) if formula.logs else residuals


def _picture(rows: Profiled, formula: Formula, low: float, high: float, row: int) -> Distribution:
    """A scatter would hide a gap that is small beside the numbers' own range."""
    residuals = leftovers_of(rows, formula)
    known, unit = residuals[np.isfinite(residuals)], math.log(10) if formula.logs else 1.0
    ends = _readable(formula, np.array([low, high, residuals[row]]))
    return Distribution(
        f"{_leftover(formula)} in {rows.here(len(known))}",
        known / unit,
        low / unit,
        high / unit,
        float(residuals[row]) / unit,
        format_apart(None, ends, 4)[2],
        f"usual: {span(None, *ends)}",
        "log10" if formula.logs else "number",
    )
