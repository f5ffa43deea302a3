"""Numbering the distinct points on some axes."""

import numpy as np

from oddrows.compute.compiling import kernel

_LARGEST_KEY = 2**62


def group_points(values: np.ndarray, spans: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, int]:
    """Each point's group, and the number of groups. Groups are in lexicographic order."""
    count = values.shape[1]
    table_size = 8 * count + 4096
    keys, size = np.zeros(count, np.int64), 1
    for axis, span in zip(axes.tolist(), spans[axes].tolist(), strict=True):
        # Renumber while a table can still do it, or else just before the keys overflow.
        if count < size <= table_size < size * span or size * span > _LARGEST_KEY:
            keys, size = _renumber(keys, size, table_size)
            if size == count:
                return keys, size
        digits = values[axis]
        if size * span > _LARGEST_KEY:
            digits, span = _renumber(digits.astype(np.int64), span, table_size)
        _append_digit(keys, digits, span)
        size *= span
    return _renumber(keys, size, table_size)


def split_groups(group_of: np.ndarray, groups: int, last: np.ndarray) -> tuple[np.ndarray, int]:
    """Put the points marked ``last`` in groups of their own, after all the others."""
    return _renumber(group_of + groups * last, 2 * groups, 2 * groups)


def _renumber(keys: np.ndarray, size: int, table_size: int) -> tuple[np.ndarray, int]:
    if size <= table_size:
        return keys, _renumber_by_table(keys, np.zeros(size, np.int32))
    return keys, _renumber_in_order(keys, np.argsort(keys))


@kernel
def _append_digit(keys: np.ndarray, digits: np.ndarray, span: int) -> None:
    for point in range(len(keys)):
        keys[point] = keys[point] * span + digits[point]


@kernel
def _renumber_by_table(keys: np.ndarray, table: np.ndarray) -> int:
    for point in range(len(keys)):
        table[np.uint64(keys[point])] = 1
    groups = 0
    for key in range(len(table)):
        present = table[key]
        table[key] = groups
        groups += present
    for point in range(len(keys)):
        keys[point] = table[np.uint64(keys[point])]
    return groups


@kernel
def _renumber_in_order(keys: np.ndarray, order: np.ndarray) -> int:
    group, previous = -1, -1
    for point in order:
        group += keys[point] != previous
        previous = keys[point]
        keys[point] = group
    return group + 1
