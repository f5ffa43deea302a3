"""How far a row is from its nearest rows in pairs and triples of categories.

An outlier ensemble: each subspace is weighted by its correlation with the others, since columns
that are noise agree with nothing. "Fitted" constants were chosen on the ranking benchmark.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb, prod

import numpy as np

from oddrows.compute.records import check_array, check_range
from oddrows.compute.sampling import evenly
from oddrows.subspaces.nearness import mean_nearest_by_cell

_SHARES = (0.01, 0.1, 0.5)
"""Each k, as a share of the rows: a local, a middling and a global scale. Fitted."""
_SUBSPACES_PER_SIZE = 128
"""A budget of time: each costs a pass over the rows. It covers all pairs of 16 columns."""
_MOST_LEVELS = 64
"""A rarer value has under 1/64 of the rows, which is about the smallest k."""
_MOST_CELLS = 2**16
"""A cell's number has two bytes."""
_AGREEMENT_POWER = 2
"""A weight is the share of variance that a subspace has in common with the ensemble."""
_ROUNDS = 3
"""Of reweighting. Fitted."""
_CORRELATED_ROWS = 8192
"""They give a correlation to within about 0.01."""


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A weighted sum over subspaces, which name columns by their place in ``positions``."""

    positions: tuple[int, ...]
    commonest: tuple[np.ndarray, ...]
    """Per column, the values that have the levels from 1. Any rarer value has level 0."""
    levels: np.ndarray
    """The reference rows, of shape (columns, rows)."""
    subspaces: tuple[tuple[int, ...], ...]
    weights: np.ndarray

    def __post_init__(self) -> None:
        check_array(self.levels, np.uint8, (len(self.positions), self.levels.shape[-1] or 1))
        check_array(self.weights, np.float64, (len(self.subspaces),))
        for levels, values in zip(self.levels, self.commonest, strict=True):
            check_array(values, np.float64, (min(values.size, _MOST_LEVELS - 1) or 1,))
            check_range(levels, len(values) + 1)
        for subspace in self.subspaces:
            check_range(np.array(subspace), len(self.positions))
            if not 0 < len(subspace) <= 3 or prod(self._shape(subspace)) > _MOST_CELLS:
                raise ValueError("a subspace of the score has an impossible size")

    def distances(self, rows: Sequence[np.ndarray]) -> np.ndarray:
        levels = _as_levels([rows[position] for position in self.positions], self.commonest)
        total = np.zeros(levels.shape[1])
        for subspace, table in zip(self.subspaces, self._weighted_tables, strict=True):
            total += table.take(_cells(levels, subspace, table.shape), mode="clip")
        return total

    @cached_property
    def _weighted_tables(self) -> list[np.ndarray]:
        pairs = zip(self.subspaces, self.weights, strict=True)
        return [weight * _table(self.levels, one, self._shape(one)) for one, weight in pairs]

    def _shape(self, subspace: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(len(self.commonest[column]) + 1 for column in subspace)


def fit_ensemble(sample: Sequence[np.ndarray], positions: Sequence[int]) -> Ensemble:
    """From the reference rows, and the positions of the categories in an order set by content."""
    columns = [sample[position] for position in positions]
    commonest = tuple(_commonest(column) for column in columns)
    levels = _as_levels(columns, commonest)
    compared = levels[:, evenly(np.arange(levels.shape[1]), _CORRELATED_ROWS)]
    compared = np.ascontiguousarray(compared)
    subspaces, weights, tables = [], [], []
    for size in (2, 3) if len(columns) > 1 else (1,):
        chosen, distances = [], []
        for subspace in _spread_evenly(len(columns), size):
            shape = tuple(len(commonest[column]) + 1 for column in subspace)
            if prod(shape) <= _MOST_CELLS:
                chosen.append(subspace)
                tables.append(_table(levels, subspace, shape))
                distances.append(tables[-1].take(_cells(compared, subspace, shape)))
        if chosen:
            subspaces += chosen
            weights += _agreed_weights(np.array(distances)).tolist()
    # Subspaces without weight are not worth their time.
    kept = np.flatnonzero(np.array(weights) > 0)
    ensemble = Ensemble(
        tuple(positions),
        commonest,
        levels,
        tuple(subspaces[i] for i in kept),
        np.array(weights)[kept],
    )
    # Only a loaded ensemble has to count its tables again.
    vars(ensemble)["_weighted_tables"] = [weights[i] * tables[i] for i in kept]
    return ensemble


def _agreed_weights(distances: np.ndarray) -> np.ndarray:
    """Weights of the rows of ``distances``, under which their sum has a variance of 1."""
    deviations = distances.std(axis=1)
    inverse = np.divide(1, deviations, out=np.zeros(len(distances)), where=deviations > 1e-9)
    standard = (distances - distances.mean(axis=1, keepdims=True)) * inverse[:, None]
    weights = np.ones(len(distances))
    for _ in range(_ROUNDS):
        agreement = np.einsum("sr,r->s", standard, np.einsum("s,sr->r", weights, standard))
        if agreement.max() <= 1e-9:
            return np.zeros(len(distances))
        weights = (agreement / agreement.max()).clip(0) ** _AGREEMENT_POWER
    return weights * inverse / np.einsum("s,sr->r", weights, standard).std()


def _spread_evenly(columns: int, size: int) -> list[tuple[int, ...]]:
    """All subspaces of a size if they are few, else a draw that uses each column equally often."""
    most = max(_SUBSPACES_PER_SIZE, columns)
    if comb(columns, size) <= most:
        return list(combinations(range(columns), size))
    generator, chosen = np.random.default_rng(0), set[tuple[int, ...]]()
    while len(chosen) < most:
        drawn = generator.permutation(columns)[: columns // size * size].reshape(-1, size)
        chosen.update(map(tuple, np.sort(drawn).tolist()))
    return sorted(chosen)


def _commonest(column: np.ndarray) -> np.ndarray:
    values, counts = np.unique(column, return_counts=True)
    return values[np.argsort(-counts, stable=True)[: _MOST_LEVELS - 1]].astype(np.float64)


def _as_levels(columns: Sequence[np.ndarray], commonest: Sequence[np.ndarray]) -> np.ndarray:
    levels = np.zeros((len(columns), len(columns[0])), np.uint8)
    for row, column, values in zip(levels, columns, commonest, strict=True):
        if column.dtype.kind == "f":
            for level, value in enumerate(values, start=1):
                row[np.isnan(column) if np.isnan(value) else column == value] = level
            continue
        # Shifted by one, for the code of an unseen category.
        level_of = np.zeros(int(column.max(initial=0)) + 2, np.uint8)
        present = np.flatnonzero((values >= 0) & (values < len(level_of) - 1))
        level_of[values[present].astype(np.intp) + 1] = present + 1
        level_of.take(column + 1, out=row, mode="clip")
    return levels


def _cells(levels: np.ndarray, subspace: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    cells = levels[subspace[0]].astype(np.uint16)
    for column, size in zip(subspace[1:], shape[1:], strict=True):
        cells *= size
        cells += levels[column]
    return cells


def _table(levels: np.ndarray, subspace: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
    counts = np.bincount(_cells(levels, subspace, shape), minlength=prod(shape))
    return mean_nearest_by_cell(counts.reshape(shape), _SHARES)
