"""Running independent units of work, with results in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Shared = TypeVar("Shared")
Unit = TypeVar("Unit")
Arrays = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Runner:
    """Where units run: on ``n_jobs`` local threads, or on a Dask client."""

    n_jobs: int | None = None
    executor: Any = None
    resume: Path | None = None

    def map(
        self,
        stage: str,
        work: Callable[[Shared, Unit], Arrays],
        shared: Shared,
        units: Iterable[Unit],
    ) -> Iterator[Arrays]:
        """Yield ``work(shared, unit)`` for each unit, in order."""
        threads = self.n_jobs or os.cpu_count() or 1
        with ThreadPoolExecutor(threads) as pool:
            pending: deque[Future[Arrays]] = deque()
            for unit in units:
                pending.append(pool.submit(work, shared, unit))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
