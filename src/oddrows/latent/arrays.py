"""Small helpers for arrays that the whole package shares."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from oddrows.errors import InputError

_CELLS_IN_CACHE = 1 << 16


def blocks(rows: int, width: int, cells: int = _CELLS_IN_CACHE) -> Iterator[slice]:
    """Cut ``rows`` into slices of about ``cells`` cells at the given width."""
    step = max(64, cells // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def require_shape(array: np.ndarray, *shape: int | None) -> tuple[int, ...]:
    """The shape of a stored array, which must be finite floats of ``shape`` (None: any length)."""
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    if not (fits and array.dtype == np.float64 and np.isfinite(array).all()):
        raise ValueError(f"an array of shape {array.shape} is not finite numbers of shape {shape}")
    return array.shape


def distinct_rows(data: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows in a fixed order, each row's position among them, and their counts."""
    data = np.ascontiguousarray(data + 0.0)  # Adding zero turns -0.0 into 0.0.
    keys = data.view(f"V{data.shape[1] * data.itemsize}").ravel()
    _, first, positions, counts = np.unique(keys, True, True, True)
    return data[first], positions, counts.astype(float)


def sample(rows: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """At most ``limit`` of ``rows``, chosen at random and kept in order."""
    if len(rows) <= limit:
        return rows
    return rows[np.sort(rng.choice(len(rows), limit, replace=False))]


def generator(random_state: Any) -> np.random.Generator:
    """From anything that scikit-learn takes as a ``random_state``."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(f"random_state cannot be {random_state!r}: {error}") from error


def storable_seed(random_state: Any) -> int | None:
    return int(random_state) if isinstance(random_state, int | np.integer) else None


class _BlasLimit:
    """These matrices are so small that BLAS's threads cost more than they save.

    The limit holds for the whole process, so the first to enter sets it and the last to leave
    lifts it. If each restored what it found, overlapping threads would leave it at one.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limiter = _thread_pools().limit(limits=1, user_api="blas")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limiter.restore_original_limits()


one_blas_thread = _BlasLimit()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
