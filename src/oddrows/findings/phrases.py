"""The pieces that reasons are made of, in the table's own words."""

import json
import math
import re

import numpy as np

from oddrows.findings.finding import Condition
from oddrows.findings.relations import Relation
from oddrows.findings.views import ANY_OTHER, UNREADABLE, View
from oddrows.profile.display import format_value
from oddrows.profile.schema import Column

MISSING = "(missing)"

_NEEDS_QUOTES = re.compile(r'^[\s(#"]|\s$|,| =|= ')


def quoted(text: str) -> str:
    """A name or value, in JSON's quotes wherever it could be misread or upset a terminal."""
    if text and text.isprintable() and not _NEEDS_QUOTES.search(text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def equation(column: Column, value: str) -> str:
    return f"{quoted(column.name)} = {quoted(value) if value else MISSING}"


def about(expected: float) -> str:
    """Two significant digits: a chance count deserves no more."""
    return f"about {float(f'{expected:.2g}'):,.0f}"


def span(column: Column, first: float, second: float) -> str:
    low, high = (format_value(column, value) for value in sorted((first, second)))
    return low if low == high else f"{low} to {high}"


def range_condition(column: Column, position: int, first: float, second: float) -> Condition:
    ends = span(column, first, second)
    text = f"{quoted(column.name)} {'from' if ' to ' in ends else '='} {ends}"
    return Condition(position, text, min(first, second), max(first, second))


def any_other(column: Column, view: View) -> str:
    """What to call the numbers that have no level of their own."""
    spikes = [format_value(column, key) for key in np.sort(view.keys[np.isfinite(view.keys)])]
    return f"not {' or '.join(spikes)}" if spikes else "filled in"


def level_condition(column: Column, view: View, level: int) -> Condition:
    key, name = float(view.keys[level]), quoted(column.name)
    if view.kind == "category":
        label = column.labels[int(key)]
        text = equation(column, label) if label else f"{name} missing"
        return Condition(view.column, text, key, key)
    if key == ANY_OTHER:
        spikes = tuple(view.keys[np.isfinite(view.keys)].tolist())
        return Condition(view.column, f"{name} {any_other(column, view)}", -np.inf, np.inf, spikes)
    if np.isnan(key) or key == UNREADABLE:
        text = f"{name} {'missing' if np.isnan(key) else 'unreadable'}"
        return Condition(view.column, text, np.nan, np.nan)
    return range_condition(column, view.column, key, float(view.ends[level]))


def with_context(context: tuple[Condition, ...]) -> str:
    return f" with {' and '.join(condition.text for condition in context)}" if context else ""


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
