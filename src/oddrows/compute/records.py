"""Lists of records, held as one array per field."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Records:
    """A base for dataclasses whose fields are all arrays of one length."""

    def __post_init__(self) -> None:
        if len({array.shape[:1] or None for array in self.arrays()} - {None}) != 1:
            raise ValueError(f"the fields of {type(self).__name__} differ in length")

    def __len__(self) -> int:
        return len(self.arrays()[0])

    def arrays(self) -> tuple[np.ndarray, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))

    def take(self, which: np.ndarray | slice) -> Self:
        return type(self)(*(array[which] for array in self.arrays()))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """One list of all the records in ``parts``, of which there is at least one."""
        return cls(*map(np.concatenate, zip(*(part.arrays() for part in parts), strict=True)))


def check_array(array: np.ndarray, dtype: type, shape: tuple[int, ...]) -> None:
    """Refuse an array that the kernels, which check nothing, could not safely read."""
    if array.dtype != dtype or array.shape != shape:
        raise ValueError(f"expected {np.dtype(dtype)}{shape}, not {array.dtype}{array.shape}")


def check_range(array: np.ndarray, stop: np.ndarray | int, start: int = 0) -> None:
    if ((array < start) | (array >= stop)).any():
        raise ValueError("a position is out of range")


def run_starts(*keys: np.ndarray) -> np.ndarray:
    """Where each run of equal keys starts, and then the keys' length."""
    changes = np.zeros(len(keys[0]) + 1, dtype=bool)
    changes[[0, -1]] = True
    for key in keys:
        changes[1:-1] |= key[1:] != key[:-1]
    return np.flatnonzero(changes)


def batches(costs: np.ndarray, budget: float) -> list[tuple[int, int]]:
    """Cut a list into consecutive ranges that each cost about ``budget``."""
    starts = run_starts((np.cumsum(costs) - costs) // budget).tolist()
    return list(pairwise(starts))
