"""Relations in words."""

import math

from oddrows.checks.common.wording import quoted
from oddrows.checks.numbers.relations import Relation
from oddrows.profile.display import format_value
from oddrows.profile.schema import Column


def relation_sentence(
    relation: Relation,
    columns: tuple[Column, ...],
    own_value: float,
    residual: float,
    ends: tuple[float, float],
    group: str,
) -> str:
    """``Here total / quantity is 95; in the other 990 rows it is 9.5 to 10.5``."""
    target = columns[relation.columns[0]]
    if len(relation.columns) == 3 and max(map(abs, ends)) <= relation.least_scale:
        terms = (quoted(columns[position].name) for position in relation.columns[1:])
        result = (
            math.exp(min(math.log(own_value) - residual, 700))
            if relation.logs
            else own_value - residual
        )
        return (
            f"Here {(' * ' if relation.logs else ' + ').join(terms)} is "
            f"{format_value(target, result)}; it matches {quoted(target.name)} in {group}"
        )
    # The rounding noise of an exact relation should read as 0.
    noise = 1e-9 * max(abs(residual), *map(abs, ends))
    own, low, high = (_residual(x, relation.logs, noise) for x in (residual, *sorted(ends)))
    unit = " days" * (target.kind == "date")
    usual = low if low == high else f"{low} to {high}"
    return f"Here {formula(relation, columns)} is {own}{unit}; in {group} it is {usual}{unit}"


def formula(relation: Relation, columns: tuple[Column, ...]) -> str:
    """``total / (price * quantity)`` or ``end - start``."""
    target, *others = (quoted(columns[position].name) for position in relation.columns)
    if relation.logs:
        return f"{target} / {others[0] if len(others) == 1 else f'({others[0]} * {others[1]})'}"
    return target + "".join(map(_less, relation.weights, others))


def _less(weight: float, name: str) -> str:
    factor = "" if abs(weight) == 1 else f"{abs(weight):g} * "
    return f" {'-' if weight > 0 else '+'} {factor}{name}"


def _residual(residual: float, logs: bool, noise: float) -> str:
    if logs:
        residual = math.exp(min(residual, 700))
    elif abs(residual) < noise:
        residual = 0.0
    return f"{residual:,.0f}" if 1e3 <= abs(residual) < 1e15 else f"{residual + 0.0:.4g}"
