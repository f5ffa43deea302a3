"""Running independent units of work on threads or a cluster, with results in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from oddrows.compute.blocks import Crew, current_crew
from oddrows.compute.checkpoints import Checkpoints, fingerprint
from oddrows.compute.cluster import Cluster
from oddrows.compute.progress import report_progress
from oddrows.compute.threads import thread_count, thread_pool

Shared = TypeVar("Shared")
Unit = TypeVar("Unit")
Arrays = tuple[np.ndarray, ...]

_GLANCE_SECONDS = 0.2


class _Started(NamedTuple):
    future: Any
    crew: Crew
    size: float
    store_as: str | None

    @property
    def progress(self) -> float:
        return min(self.crew.done + self.crew.underway, 0.999 * self.size)


@dataclass
class Runner:
    """Where units run: on ``n_jobs`` threads or a Dask client, and kept in ``resume`` if given."""

    n_jobs: int | None = None
    executor: Any = None
    resume: Path | None = None
    _checkpoints: Checkpoints | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        thread_count(self.n_jobs)

    @property
    def threads(self) -> int:
        return thread_count(self.n_jobs)

    def claim(self, *identity: Any) -> None:
        """Tie the folder to this data and these options. Without it, the first ``map`` does."""
        if self.resume is not None and self._checkpoints is None:
            self._checkpoints = Checkpoints(Path(self.resume), fingerprint(*identity))

    def map(
        self,
        stage: str,
        work: Callable[[Shared, Unit], Arrays],
        shared: Shared,
        units: Iterable[Unit],
        size: Callable[[Unit], float] = lambda _: 1,
        total: float | None = None,
    ) -> Iterator[Arrays]:
        """Yield ``work(shared, unit)`` for each unit, in order, with few of them in flight.

        Progress is measured in ``size``. Given its ``total``, the units are taken lazily.
        """
        if total is None:
            units = list(units)
            total = sum(map(size, units))
        job = fingerprint(stage, shared) if self.resume is not None else ""
        self.claim(job)
        cluster = Cluster(self.executor, work, shared) if self.executor is not None else None
        pool, stopped = thread_pool(self.threads), threading.Event()
        started: deque[_Started] = deque()
        done = 0.0

        def run(crew: Crew, unit: Unit) -> Arrays:
            current_crew.set(crew)
            return work(shared, unit)

        def start(unit: Unit) -> _Started:
            crew = Crew(pool, self.threads - 1, stopped)
            name = fingerprint(job, unit) if self._checkpoints else None
            if self._checkpoints and (stored := self._checkpoints.load(str(name))) is not None:
                finished: Future[Arrays] = Future()
                finished.set_result(stored)
                return _Started(finished, crew, size(unit), None)
            future = cluster.submit(unit) if cluster else pool.submit(run, crew, unit)
            return _Started(future, crew, size(unit), name)

        def finish_oldest() -> Arrays:
            nonlocal done
            result = None
            while result is None:
                report_progress(stage, done + sum(other.progress for other in started), total)
                with suppress(TimeoutError):
                    result = started[0].future.result(_GLANCE_SECONDS)
            oldest = started.popleft()
            if self._checkpoints and oldest.store_as:
                self._checkpoints.store(oldest.store_as, result)
            done += oldest.size
            return result

        try:
            with cluster.losses_explained() if cluster else nullcontext():
                for unit in units:
                    started.append(start(unit))
                    if len(started) > (4 * cluster.threads if cluster else 2 * self.threads):
                        yield finish_oldest()
                while started:
                    yield finish_oldest()
            # Once these threads have ended, the next run reuses their heaps.
            pool.shutdown()
            report_progress(stage, total, total)
        finally:
            stopped.set()
            for unfinished in started:
                unfinished.future.cancel()
            pool.shutdown(wait=False, cancel_futures=True)
