"""The subspaces in which one row stands apart most, with its exact local outlier factors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddrows.compute.running import Runner
from oddrows.compute.sampling import evenly
from oddrows.profile.schema import Encoded
from oddrows.scoring.ranking import Ranking
from oddrows.scoring.whole_row import Reference
from oddrows.subspaces.lattice import make_lattice
from oddrows.subspaces.planner import Method
from oddrows.subspaces.points import make_space
from oddrows.subspaces.requests import find_factors
from oddrows.subspaces.units import Job

Subspace = tuple[int, ...]

_K = 20
"""The default of ``lof``, so that a reader can check the factors with it."""
_SUBSPACES = 5
"""As many as a reader takes in."""
_HUGE_FACTOR = 10_000
"""Beyond what distances between distinct values give."""
_MOST_FACTORS = 2**20
_JOINED_COLUMNS, _MOST_COLUMNS, _BEAM = 16, 4, 4
_COMPARED_ROWS = 48
"""These are budgets of time. They limit which subspaces are tried, and change no factor."""
_NEGLIGIBLE_DISTANCE = 0.1
"""In mismatches. Keeps the ratio finite where the other rows all have copies."""


@dataclass(frozen=True)
class OutlyingSubspaces:
    subspaces: list[tuple[Subspace, float]]
    """Column positions with the row's factor there, highest first."""
    k: int
    note: str


def outlying_subspaces(
    ranking: Ranking, encoded: Encoded, row: int, hints: Sequence[Subspace], fitted: bool
) -> OutlyingSubspaces:
    """The subspaces of the row's findings, and those in which it is farthest from other rows."""
    if not encoded.values:
        return OutlyingSubspaces([], 0, "")
    own = [column[row : row + 1] for column in encoded.values]
    hinted = [tuple(sorted(hint)) for hint in hints]
    tried = int(np.clip(_MOST_FACTORS // ranking.fitted_rows, _SUBSPACES, 3 * _SUBSPACES))
    chosen = list(dict.fromkeys(hinted + _farthest_first(ranking.reference, own)))[:tried]
    columns, note = list(encoded.values), ""
    if not fitted:
        # Other new rows must have no say. Adding 1 keeps the unseen category's code from 0.
        pairs = zip(own, ranking.reference.columns, strict=True)
        columns = [np.concatenate(pair) + (pair[0].dtype.kind != "f") for pair in pairs]
        row, note = 0, f"These factors are among the {len(ranking.reference):,} rows in the model."
    k = min(_K, (len(columns[0]) - 1) // 2)
    if k < 1:
        return OutlyingSubspaces([], k, note)
    used = sorted({position for subspace in chosen for position in subspace})
    space = make_space([columns[position] for position in used])
    members = np.array([np.isin(used, subspace) for subspace in chosen])
    job = Job(space, Method(k, rule=0), make_lattice(space, ()))
    factors = find_factors(job, members, Runner())[:, row].tolist()
    highest = sorted(zip(chosen, factors, strict=True), key=lambda pair: -pair[1])
    kept = sorted(highest, key=lambda pair: pair[0] not in hinted)[:_SUBSPACES]
    if highest[0][1] > _HUGE_FACTOR:
        note = f"{note} A factor is huge where the nearest rows are many exact copies.".strip()
    return OutlyingSubspaces([pair for pair in highest if pair in kept], k, note)


def _farthest_first(reference: Reference, own: list[np.ndarray]) -> list[Subspace]:
    """Small subspaces, by the row's distance to its nearest over that of other rows to theirs."""
    others = evenly(np.arange(len(reference)), _COMPARED_ROWS)
    rows = [
        np.append(one, column[others]) for one, column in zip(own, reference.columns, strict=True)
    ]

    def farness(subspace: Subspace) -> float:
        distances = reference.distances(rows, subspace).mean(axis=0)
        return distances[0] / (distances[1:].mean() + _NEGLIGIBLE_DISTANCE)

    found: dict[Subspace, float] = {(at,): farness((at,)) for at in range(len(own))}
    columns = sorted(range(len(own)), key=lambda at: -found[at,])[:_JOINED_COLUMNS]
    beam: list[Subspace] = [(at,) for at in columns]
    for _ in range(_MOST_COLUMNS - 1):
        grown = {
            tuple(sorted({*base, at})): base
            for base in beam[::-1]
            for at in columns
            if at not in base
        }
        # A subspace that only inherits its oddness from a smaller one adds nothing.
        farther = {
            wider: far for wider, base in grown.items() if (far := farness(wider)) > found[base]
        }
        found |= farther
        beam = sorted(farther, key=lambda subspace: -farther[subspace])[:_BEAM]
    return sorted(found, key=lambda subspace: -found[subspace])
