"""Which pairs of rows are worth comparing: sorted neighbourhoods, in a time linear in the rows."""

from itertools import combinations

import numpy as np

from oddrows.checks.duplicates.fields import Field

_SORTED_FIELDS = 7
"""The most telling fields, each sorted alone and with each other one."""
_WINDOW = 2
_LARGEST_BLOCK = 6
"""Among more rows with one key, a copy is seldom within the window."""
_PAIRS_PER_ROW = 2
_LEAST_PAIRS = 1_000


def candidate_pairs(fields: list[Field], order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that agree most. ``order`` lists the rows, and breaks ties by their content."""
    telling = sorted(fields, key=lambda field: (field.agreement, field.name))
    telling = [field for field in telling if field.agreement < 0.5]
    repeating = [field for field in telling if field.counts.max() > 1][:_SORTED_FIELDS]
    codes = {field: field.codes[order] for field in telling}
    found = [np.empty(0, np.int64)]
    for field in {*repeating, *(each for each in telling[:_SORTED_FIELDS] if each.has_words)}:
        is_rare = field.counts[codes[field]] <= _LARGEST_BLOCK
        present = np.flatnonzero((codes[field] >= 0) & is_rare)
        # Names that start alike sort together, which finds pairs that are equal in no field.
        found += _neighbours(codes[field][present], present, len(order), int(field.has_words))
    shared = {field: (codes[field] >= 0) & (field.counts[codes[field]] > 1) for field in repeating}
    for one, other in combinations(repeating, 2):
        if one.agreement * other.agreement * len(order) > _LARGEST_BLOCK:
            continue
        both = np.flatnonzero(shared[one] & shared[other])
        keys = codes[one][both] * len(other.counts) + codes[other][both]
        found += _neighbours(keys, both, len(order), 0)
    pairs = np.concatenate(found)
    pairs.sort()
    first, second = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(order))
    weights = np.zeros(len(first))
    for field in telling:
        left, right = codes[field][first], codes[field][second]
        equal = np.flatnonzero((left == right) & (left >= 0))
        weights[equal] += field.rarity[left[equal]]
        if field.has_words:
            weights += (np.abs(left - right) == 1) * np.log(len(field.counts)) / 2
    best = np.argsort(-weights, stable=True)[: max(_LEAST_PAIRS, _PAIRS_PER_ROW * len(order))]
    # Less than this is what any row has in common with some other, by chance.
    best = best[weights[best] > 0.9 * np.log(len(order))]
    return order[first[best]], order[second[best]]


def _neighbours(keys: np.ndarray, rows: np.ndarray, size: int, reach: int) -> list[np.ndarray]:
    """Rows near each other in the order of keys that differ by at most ``reach``, as numbers."""
    if keys.max(initial=0) < 2**63 // size:
        keys, rows = np.divmod(np.sort(keys * size + rows), size)
    else:
        by_key = np.argsort(keys, stable=True)
        keys, rows = keys[by_key], rows[by_key]
    pairs = []
    for step in range(1, _WINDOW + 1):
        near = np.flatnonzero(keys[step:] - keys[:-step] <= reach)
        left, right = rows[near], rows[near + step]
        pairs.append(np.minimum(left, right) * size + np.maximum(left, right))
    return pairs
