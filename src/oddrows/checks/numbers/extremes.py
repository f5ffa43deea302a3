"""The search for fences: of each number alone, and within each level of every other grouping."""

import math
from dataclasses import dataclass, replace

import numpy as np

from oddrows.checks.common.chance import poisson_evidence, shared
from oddrows.checks.common.levels import Grouping
from oddrows.checks.numbers.fences import BY_SIGN, WHOLE_TABLE, Fences, fence_correction
from oddrows.checks.numbers.groups import LEAST_ROWS, Fencer, most_extremes
from oddrows.checks.numbers.ordering import Ordered
from oddrows.checks.numbers.relations import Relation
from oddrows.checks.numbers.tails import SHAPE_PRIOR
from oddrows.compute.records import batches
from oddrows.compute.running import Runner
from oddrows.profile.schema import Encoded

_MOST_BORROWED = 10.0
"""The most by which a column's own tail counts against a shape in one of its contexts."""
_LEAST_DATE_SCALE = 91.0
"""Days. Time moves on, so the dates of next month's export are not extreme."""
_VISITS_PER_UNIT = 200_000_000
_ROWS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class _Shared:
    values: tuple[np.ndarray, ...]
    levels: np.ndarray
    sizes: np.ndarray
    banded: np.ndarray


@dataclass(frozen=True)
class _Unit:
    target: int
    relation: Relation | None
    contexts: tuple[int, ...]
    least_scale: float
    alone_correction: float
    context_correction: float


def search_fences(
    encoded: Encoded,
    groupings: tuple[Grouping, ...],
    levels: np.ndarray,
    relations: tuple[Relation, ...],
    runner: Runner,
) -> Fences:
    columns = encoded.schema.columns
    numbers = [grouping.column for grouping in groupings if grouping.kind == "values"]
    groups = np.array(
        [(grouping.counts >= LEAST_ROWS).sum() * (len(grouping) > 1) for grouping in groupings]
    )
    owners = np.array([grouping.column for grouping in groupings])
    banded = np.array([grouping.kind == "bands" for grouping in groupings])
    tests = sum(int(groups[owners != target].sum()) for target in numbers)
    corrections = (fence_correction(2 * len(numbers)), fence_correction(2 * tests))
    units = []
    for target in numbers:
        # Where arithmetic ties three numbers together, any two alone look patchy.
        tied = [
            c for r in relations if len(r.columns) == 3 and target in r.columns for c in r.columns
        ]
        usable = (groups > 0) & (owners != target) & ~(banded & np.isin(owners, tied))
        contexts = [WHOLE_TABLE, *np.flatnonzero(usable).tolist()]
        scale = _LEAST_DATE_SCALE if columns[target].kind == "date" else 0.0
        for start, stop in batches(np.full(len(contexts), len(encoded)), _VISITS_PER_UNIT):
            units.append(_Unit(target, None, tuple(contexts[start:stop]), scale, *corrections))
    for target, relation in enumerate(relations, len(columns)):
        share = fence_correction(2 * len(relations))
        units.append(_Unit(target, relation, (WHOLE_TABLE,), relation.least_scale, share, share))
    sizes = np.array([len(grouping) for grouping in groupings])
    found = runner.map(
        "Numbers", _search_unit, _Shared(encoded.values, levels, sizes, banded), units
    )
    return Fences.joined([Fences.none(), *(Fences(*arrays) for arrays in found)])


def _search_unit(table: _Shared, unit: _Unit) -> tuple[np.ndarray, ...]:
    values = unit.relation.residuals(table.values) if unit.relation else table.values[unit.target]
    contexts = [context for context in unit.contexts if context != WHOLE_TABLE]
    number = Ordered(values, for_contexts=bool(contexts))
    if len(number) < LEAST_ROWS:
        return Fences.none().arrays()
    priors = np.tile(SHAPE_PRIOR, (2, 1))
    alone = Fencer(
        unit.target, number, number.whole(), unit.least_scale, unit.alone_correction, priors
    )
    fences, penalties = alone.fences()
    parts = [fences, _sign_fence(number, unit)] if WHOLE_TABLE in unit.contexts else []
    priors = np.fmin(penalties, priors + _MOST_BORROWED)
    for start, stop in batches(np.full(len(contexts), len(number)), _ROWS_AT_ONCE):
        groups = number.grouped(contexts[start:stop], table.levels, table.sizes, table.banded)
        given = replace(alone, groups=groups, correction=unit.context_correction, priors=priors)
        parts.append(given.fences()[0])
    fences = Fences.joined(parts)
    if unit.relation:
        fences.curve[:, -1] = np.minimum(fences.curve[:, -1], unit.relation.strength)
    return fences.arrays()


def _sign_fence(number: Ordered, unit: _Unit) -> Fences:
    """A fence at zero, if the number keeps close enough to it for many rows to be negative.

    That many is what a normal curve through the median and the lower quartile would give.
    """
    rows, tolerance = len(number), unit.least_scale / 2
    negative, median = number.count_below(-tolerance), number.at(rows // 2)
    is_date = unit.least_scale and not unit.relation
    if is_date or negative > most_extremes(rows):
        return Fences.none()
    if median <= tolerance:
        expected = float(rows - number.count_below(math.nextafter(tolerance, math.inf)))
    else:
        deviation = max((1 - number.at(rows // 4) / median) / 0.6745, 1e-9)
        expected = rows * math.erfc(1 / deviation / math.sqrt(2)) / 2
    seen = max(negative, 1)
    if expected < 4 * seen:
        return Fences.none()
    strength = float(shared(poisson_evidence(seen, expected), seen)) - unit.alone_correction
    ends = [number.at(position) for position in (negative, -1, seen - 1, 0)]
    curve = [tolerance, 1.0, 1.0, 1.0, 1.0, -strength, strength]
    fields = (unit.target, BY_SIGN, 0, -1, rows, negative, *ends, curve)
    return Fences(*(np.array([field]) for field in fields))
