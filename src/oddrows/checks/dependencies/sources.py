"""Sources that report on the same things, and disagree.

Each source's reliability, and the truth, are found from each other in turns, as in truth discovery.
One reliability covers all of a source's columns, and a gap counts against it: sources that copy
each other can outvote the truth in one column, but they are seldom good at everything.
"""

from typing import NamedTuple

import numpy as np

from oddrows.checks.common.agreement import MISSING
from oddrows.checks.dependencies.doubts import Doubts
from oddrows.checks.dependencies.groups import NONE, Groups
from oddrows.checks.dependencies.sample import Sample

_LEAST_REPORTS = 4
"""Per thing, on average. Fewer cannot outvote each other."""
_DISPUTED = 0.02
"""A column is disputed from this share of dissenting rows; fewer are ordinary slips."""
_LEAST_SPREAD = 0.05
"""The share of the variance of being right that the source must account for."""
_WRONG_VALUES = 10
"""How many wrong values a source might give. It sets how much an agreement counts."""
_UNSETTLED, _CEILING = 0.4, 0.95
"""Sources copy each other, which makes the posterior far too sure. The doubt is therefore linear
in the winner's share of the weight, with a slope that calibrates it on the flights table."""
_ROUNDS = 12


def find_source(sample: Sample, key: int, targets: list[int], candidates: list[int]) -> int | None:
    """Of columns whose values come once per key, the one that explains much disagreement."""
    codes = sample.codes(key)
    sizes = np.bincount(codes[codes >= 0])
    if len(targets) < 2 or not candidates or sizes.sum() < _LEAST_REPORTS * np.count_nonzero(sizes):
        return None
    odd = []
    for target in targets:
        own = sample.codes(target)
        usual = Groups.of(codes, own, len(sizes), int(own.max()) + 1).usual[codes]
        odd.append((own != usual) & (own >= 0) & (codes >= 0))
    disputed = [each for each in odd if each.mean() >= _DISPUTED]
    # Shops that agree on what a product is, and each ask their own price, do not disagree.
    if (
        2 * len(disputed) <= len(odd)
        or np.mean(np.any(disputed, 0) ^ np.all(disputed, 0)) < _DISPUTED
    ):
        return None
    share = np.mean(disputed, axis=0)

    def spread(column: int) -> float:
        own = sample.codes(column) - MISSING
        rows = np.bincount(own)
        means = np.bincount(own, share) / np.maximum(rows, 1)
        return float(means[own].var() / share.var() - len(rows) / len(own))

    best = max(candidates, key=spread)
    return best if spread(best) >= _LEAST_SPREAD else None


class Vote(NamedTuple):
    usual: np.ndarray
    """Per key, the value with most of the posterior."""
    doubts: Doubts


def weigh_sources(
    source: np.ndarray, key: np.ndarray, targets: list[np.ndarray], counted: list[Groups]
) -> list[Vote]:
    """Each target's vote, with each row weighing as the log odds that its source is right."""
    source = np.maximum(source, MISSING) - MISSING
    sources = int(source.max()) + 1
    reports, asked = [], np.zeros(sources)
    for target, groups in zip(targets, counted, strict=True):
        rows = np.flatnonzero((key >= 0) & (target >= 0))
        width = np.int64(groups.target.max() + 1)
        cells = np.searchsorted(
            groups.key * width + groups.target, key[rows] * width + target[rows]
        )
        # Sorted, so that the sums do not depend on the order of the rows.
        reports.append(np.divmod(np.sort(cells * sources + source[rows]), sources))
        asked += np.bincount(source[key >= 0], minlength=sources)
    reliability = np.full(sources, 0.8)
    for _ in range(_ROUNDS):
        weights = np.log(_WRONG_VALUES * reliability / (1 - reliability))
        right, votes = np.zeros(sources), []
        for (cells, by), groups in zip(reports, counted, strict=True):
            scores = np.bincount(cells, weights[by], len(groups.key))
            best = np.zeros(len(groups.gaps))
            np.maximum.at(best, groups.key, scores)
            posterior = np.exp(scores - best[groups.key])
            posterior /= np.bincount(groups.key, posterior)[groups.key]
            right += np.bincount(by, posterior[cells], sources)
            votes.append((scores, best, posterior))
        reliability = np.clip((right + 1) / (asked + 2), 0.1, 0.99)
    return [_vote(groups, *vote) for groups, vote in zip(counted, votes, strict=True)]


def _vote(groups: Groups, scores: np.ndarray, best: np.ndarray, posterior: np.ndarray) -> Vote:
    usual = np.full(len(best), NONE, np.int32)
    usual[groups.key[posterior > 0.5]] = groups.target[posterior > 0.5]
    total = np.bincount(groups.key, scores, len(best)) + 1e-9
    doubt = np.minimum(1 - _UNSETTLED * (1 - best / total), _CEILING)
    doubt *= (usual != NONE) & (groups.sizes > 1)
    cells = np.maximum(doubt[groups.key] - _UNSETTLED * scores / total[groups.key], 0)
    return Vote(usual, Doubts(doubt, doubt, cells))
