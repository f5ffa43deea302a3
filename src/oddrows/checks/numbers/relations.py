"""Numbers that follow from other numbers: a total from a quantity, an end date from a start.

Relations are looked for in a sample, chosen by content. What a relation leaves unexplained, its
residual, is then fenced over all rows like any other number.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from oddrows.checks.common.chance import scarcity
from oddrows.checks.common.levels import Grouping
from oddrows.checks.numbers.fences import fence_correction
from oddrows.compute.hashing import row_hashes
from oddrows.profile.schema import Encoded

_SAMPLE_ROWS = 512
_LEAST_ROWS = 16
_TIGHT = 0.4
"""A residual's spread, as a share of the target's own, below which two numbers are related."""
_TIGHT_LINE = 0.25
"""The same for a line, which is harder to read than a ratio or a difference."""
_ARITHMETIC = 0.2
"""The same for a sum or product of three numbers. It leaves room for a discount or a tax."""
_TOLERANCE = 0.002
"""The least scale of a residual's tail, relative to the target: rounding is not a finding."""
_PARTNERS = 3
_MOST_FOR_ARITHMETIC = 24


@dataclass(frozen=True)
class Relation:
    """``columns[0]`` is about the weighted sum of the others, or of their logs if ``logs``."""

    columns: tuple[int, ...]
    weights: tuple[float, ...]
    logs: bool
    least_scale: float
    strength: float
    """Of the relation itself; no exception is stronger."""

    def __post_init__(self) -> None:
        if not 1 <= len(self.weights) == len(self.columns) - 1 <= 2:
            raise ValueError("a relation needs a weight for each of one or two other columns")

    def residuals(self, values: Sequence[np.ndarray], rows: slice = slice(None)) -> np.ndarray:
        """NaN where a number is missing, or is not positive in a relation of logs."""
        target, *others = (_scaled(values[column][rows], self.logs) for column in self.columns)
        with np.errstate(all="ignore"):
            return target - sum(w * other for w, other in zip(self.weights, others, strict=True))


def find_relations(encoded: Encoded, groupings: tuple[Grouping, ...]) -> tuple[Relation, ...]:
    """The sums and products that hold closely, and each number's tightest partners."""
    banded = [grouping.column for grouping in groupings if grouping.kind == "bands"]
    numbers = [
        grouping.column
        for grouping in groupings
        if grouping.kind == "values" and (grouping.column in banded or len(grouping) > 3)
    ]
    if len(numbers) < 2 or len(encoded) < _LEAST_ROWS:
        return ()
    rows = _sample([encoded.values[column] for column in numbers])
    sample = np.array([encoded.values[column][rows] for column in numbers])
    is_date = np.array([encoded.schema.columns[column].kind == "date" for column in numbers])
    with np.errstate(all="ignore"):
        found = [*_pairs(sample, is_date), *_arithmetic(sample, is_date)]
    tests = fence_correction(4 * len(numbers) ** 3)
    relations = []
    for members, weights, logs in found:
        target, *others = _scaled(sample[members], logs)
        strength = _agreement(target, np.dot(weights, others)) - tests
        least = _TOLERANCE * (1.0 if logs else float(_spread(target)))
        if is_date[members[0]]:
            least = 1.0
        if strength > 0:
            columns = tuple(numbers[member] for member in members)
            relations.append(Relation(columns, weights, logs, least, strength))
    return tuple(relations)


_Form = tuple[list[int], tuple[float, ...], bool]


def _sample(columns: list[np.ndarray]) -> np.ndarray:
    """The rows with the lowest hashes, which depend on the order of neither rows nor columns."""
    hashes = row_hashes(columns, by_position=False)
    rows = np.argpartition(hashes, min(_SAMPLE_ROWS, len(hashes) - 1))[:_SAMPLE_ROWS]
    return rows[np.argsort(hashes[rows])]


def _scaled(values: np.ndarray, logs: bool) -> np.ndarray:
    return np.log(np.where(values > 0, values, np.nan)) if logs else values


def _quantiles(values: np.ndarray, *shares: float) -> list[np.ndarray]:
    """Along the last axis, leaving out NaN; NaN where too few values are left."""
    ordered = np.sort(values, axis=-1)
    counts = np.count_nonzero(~np.isnan(values), axis=-1, keepdims=True)
    places = [np.round(share * (counts - 1)).astype(int) for share in shares]
    found = [np.take_along_axis(ordered, place, axis=-1) for place in places]
    return [np.where(counts >= _LEAST_ROWS, each, np.nan)[..., 0] for each in found]


def _spread(values: np.ndarray) -> np.ndarray:
    low, high = _quantiles(values, 0.1, 0.9)
    return high - low


def _pairs(sample: np.ndarray, is_date: np.ndarray) -> Iterator[_Form]:
    """For each pair of closely correlated numbers, whichever of difference, ratio and line hold."""
    (medians,) = _quantiles(sample, 0.5)
    signs = np.nan_to_num(np.sign(sample - medians[:, None]))
    shared_rows = np.abs(signs) @ np.abs(signs).T
    agreement = signs @ signs.T / np.maximum(shared_rows, _LEAST_ROWS)
    closeness = np.abs(agreement) * (is_date[:, None] == is_date) - np.eye(len(sample))
    edge = np.sort(closeness, axis=1)[:, -min(_PARTNERS, len(sample))]
    close = (closeness >= edge[:, None]) & (closeness >= 0.6)
    spreads = _spread(sample)
    for pair in np.argwhere(np.triu(close | close.T, 1)).tolist():
        # The larger number is the one explained: a total by its quantity, an end by its start.
        members = sorted(pair, key=lambda member: (-medians[member], -spreads[member]))
        slope = np.copysign(np.divide(*spreads[members]), agreement[pair[0], pair[1]])
        forms = [(1.0, False, _TIGHT)]
        if not is_date[pair[0]]:
            forms.append((1.0, True, _TIGHT))
            if abs(slope - 1) > 0.1:
                forms.append((float(f"{slope:.3g}"), False, _TIGHT_LINE))
        # Rows that repeat, such as those where both are zero, would fit any relation.
        points = np.unique(sample[members], axis=1)
        for weight, logs, tight in forms:
            if _looseness(points, (weight,), logs) < tight:
                yield members, (weight,), logs


def _looseness(numbers: np.ndarray, weights: tuple[float, ...], logs: bool) -> float:
    target, *others = _scaled(numbers, logs)
    if logs and np.count_nonzero(numbers <= 0) > 0.2 * numbers.shape[1]:
        return np.inf
    looseness = _spread(target - np.dot(weights, others)) / _spread(target)
    return float(looseness) if np.isfinite(looseness) else np.inf


def _arithmetic(sample: np.ndarray, is_date: np.ndarray) -> Iterator[_Form]:
    """Each number that is the sum or product of two others, and of neither alone."""
    if not 3 <= len(sample) <= _MOST_FOR_ARITHMETIC:
        return
    first, second = np.array(list(combinations(range(len(sample)), 2))).T
    for logs in (False, True):
        scaled = _scaled(sample[:, :64], logs)
        scaled = np.where(is_date[:, None] & logs, np.nan, scaled)
        sums, spreads = scaled[first] + scaled[second], _spread(scaled)
        for target in range(len(sample)):
            least = np.minimum(np.minimum(spreads[first], spreads[second]), spreads[target])
            close = _spread(scaled[target] - sums) < _ARITHMETIC * least
            for pair in np.flatnonzero(close & (first != target) & (second != target)):
                members = [target, int(first[pair]), int(second[pair])]
                if _looseness(sample[members], (1.0, 1.0), logs) < _ARITHMETIC:
                    yield members, (1.0, 1.0), logs


def _agreement(target: np.ndarray, predicted: np.ndarray) -> float:
    """Evidence that two numbers are high together, whatever their distributions."""
    both = np.isfinite(target - predicted)
    high, also = (x[both] > _quantiles(x[both], 0.5)[0] for x in (target, predicted))
    counts = ((high & ~also).sum(), high.sum(), (~also).sum(), both.sum())
    return float(scarcity(*map(np.asarray, counts)))
