"""Signs that a key's value really changes, so that its exceptions are no slips."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from oddrows.checks.dependencies.groups import Groups, per_row

_NEAR = 0.05
"""A slip lands a third of the column away on average, and a second measurement this near."""
_MOSTLY = 0.7
_A_FEW_OWN, _TIMES_CHANCE = 1 / 3, 10
"""How often two of a key's exceptions agree with three spare values, far above chance."""
_FEW = 0.02
"""Of the rows. Fewer exceptions than this are too few to judge by their look."""


def are_spells(groups: Groups, key: np.ndarray, target: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Per cell, whether its rows form a period of their own, as after a change of price."""
    odd = groups.target != groups.usual[groups.key]
    spells = np.zeros(len(odd), bool)
    if not (odd & (groups.counts > 1)).any():
        return spells
    is_mixed = per_row(groups.sizes > groups.agreeing, key, False)
    rows = np.flatnonzero(is_mixed & (target >= 0) & np.isfinite(time))
    rows = rows[np.lexsort((target[rows], time[rows], key[rows]))]
    width = np.int64(groups.target.max() + 1)
    cells = np.searchsorted(groups.key * width + groups.target, key[rows] * width + target[rows])
    runs = np.bincount(cells[np.diff(cells, prepend=-1) != 0], minlength=len(odd))
    # Rows of one moment are in no order, and so make no run.
    moments = np.bincount(cells[np.diff(time[rows], prepend=np.nan) != 0], minlength=len(odd))
    repeated = odd & (groups.counts > 1)
    spells = repeated & (runs == 1) & (moments > 1)
    if spells.sum() * 2 < repeated.sum():
        return spells & (groups.counts > 2)
    # Where values do change, one row at either end of a key's history has probably begun a spell.
    edges = np.flatnonzero(np.diff(key[rows], prepend=-1, append=-1))
    spells[cells[np.append(edges[:-1], edges[1:] - 1)]] = True
    return spells & odd


def are_near(groups: Groups) -> np.ndarray:
    """Per cell of numbers, whether it lies beside the usual value."""
    usual = groups.usual[groups.key]
    overall = np.bincount(groups.target, groups.counts) / groups.counts.sum()
    ranks = np.cumsum(overall) - overall / 2
    is_next = (np.abs(groups.target - usual) == 1) & (len(overall) > 5)
    return is_next | (np.abs(ranks[groups.target] - ranks[usual]) < _NEAR)


def are_measurements(groups: Groups) -> bool:
    """Whether many exceptions among numbers lie beside their usual value."""
    usual = groups.usual[groups.key]
    odd = (groups.target != usual) & (usual >= 0)
    counts = groups.counts[odd]
    if counts.sum() < max(_FEW * groups.sizes[groups.sizes > 1].sum(), 5):
        return False
    is_near = are_near(groups)[odd]
    return bool(counts @ is_near > counts.sum() / 2)


def have_second_values(groups: Groups, labels: Sequence[str]) -> bool:
    """Whether keys keep to other values of their own, as a card does to a second device.

    Slips scatter instead, or else follow from the usual value: a wrong look-up, or an added word.
    """
    usual = groups.usual[groups.key]
    odd = np.flatnonzero((groups.target != usual) & (usual >= 0))
    counts, per_key = groups.counts[odd], np.bincount(groups.key[odd], groups.counts[odd])
    again = odd[counts > 1]
    # With two or three values, exceptions are the same by chance.
    if len(again) < 3 or len(np.unique(groups.target)) < 4:
        return False
    by_chance = np.square(np.bincount(groups.target[odd], counts) / counts.sum()).sum()
    least = np.clip(_TIMES_CHANCE * by_chance, _A_FEW_OWN, _MOSTLY)
    if counts @ (counts - 1) < least * per_key @ (per_key - 1):
        return False
    if not labels:
        return True
    pairs = list(zip(usual[again].tolist(), groups.target[again].tolist(), strict=True))
    if np.mean([f" {labels[own]} " in f" {labels[other]} " for own, other in pairs]) > _MOSTLY:
        return False
    alike, comparable = (
        sum(count * (count - 1) for count in Counter(each).values())
        for each in (pairs, usual[again].tolist())
    )
    return alike <= _MOSTLY * comparable
