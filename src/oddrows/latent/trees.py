"""The importance of features in extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

scikit-learn has them, but importing it takes longer than training on a small table. No tree is
kept, only what each split gains.
"""

import numpy as np

from oddrows.compute.compiling import inner_kernel, kernel

_TREES = 40


def tree_importance(
    features: np.ndarray, is_outlier: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each feature's share of the fall in Gini impurity, in trees that are grown until pure."""
    by_feature = np.ascontiguousarray(features.T)
    gains, tries = np.zeros(len(by_feature)), max(int(np.sqrt(len(by_feature))), 1)
    for _ in range(_TREES):
        # Used in a cycle. A prime length keeps nodes from meeting the same run of them.
        _grow(by_feature, is_outlier, np.arange(len(features)), tries, rng.random(4_093), gains)
    return gains / (gains.sum() or 1.0)


@kernel
def _grow(
    by_feature: np.ndarray,
    is_outlier: np.ndarray,
    rows: np.ndarray,
    tries: int,
    draws: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Split each node by the best of ``tries`` random cuts of features that vary in it, and add
    the gain to that feature's. A node is a run of ``rows``, which are reordered."""
    order, ends = np.arange(len(by_feature)), np.full(len(rows) + 1, len(rows))
    start = depth = drawn = 0
    while depth >= 0:
        node, outliers = rows[start : ends[depth]], 0
        for row in node:
            outliers += is_outlier[row]
        best, best_gain, best_cut, tried = -1, -1.0, 0.0, 0
        for at in range(len(order) if 0 < outliers < len(node) else 0):
            drawn = (drawn + 2) % len(draws)
            other = at + int(draws[drawn - 1] * (len(order) - at))
            order[at], order[other] = order[other], order[at]
            gain, cut = _random_cut(by_feature[order[at]], is_outlier, node, outliers, draws[drawn])
            if gain > best_gain:
                best, best_gain, best_cut = order[at], gain, cut
            tried += gain >= 0
            if tried == tries:
                break
        if best < 0:
            start, depth = ends[depth], depth - 1
        else:
            gains[best] += best_gain
            depth += 1
            ends[depth] = start + _partition(by_feature[best], node, best_cut)


@inner_kernel
def _random_cut(
    values: np.ndarray, is_outlier: np.ndarray, node: np.ndarray, outliers: int, share: float
) -> tuple[float, float]:
    """The gain and place of a cut at ``share`` of the values' range; -1 if it parts nothing."""
    lowest, highest = np.inf, -np.inf
    for row in node:
        lowest, highest = min(lowest, values[row]), max(highest, values[row])
    cut = lowest + share * (highest - lowest)
    if cut >= highest:
        return -1.0, cut
    left = left_outliers = 0
    for row in node:
        is_left = values[row] <= cut
        left += is_left
        left_outliers += is_left & is_outlier[row]
    right = len(node) - left
    difference = left_outliers / left - (outliers - left_outliers) / right
    return left * right / len(node) * difference * difference, cut


@inner_kernel
def _partition(values: np.ndarray, node: np.ndarray, cut: float) -> int:
    """Move the rows whose value is at most ``cut`` to the front, and count them."""
    left = 0
    for at in range(len(node)):
        if values[node[at]] <= cut:
            node[left], node[at] = node[at], node[left]
            left += 1
    return left
