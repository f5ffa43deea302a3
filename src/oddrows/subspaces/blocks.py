"""Long steps inside one unit of work, cut into blocks: shared with idle threads, and stoppable."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

MEMORY_BUDGET = 256 * 2**20
"""Bytes that one step keeps for its later passes. What does not fit is computed again."""

Block = TypeVar("Block", bound=tuple[np.ndarray, ...])


@dataclass
class Crew:
    """What a running unit knows of the threads around it."""

    pool: ThreadPoolExecutor | None = None
    helpers: int = 0
    stopped: threading.Event = field(default_factory=threading.Event)
    done: float = 0.0
    """How much of this unit is finished, in the measure of the progress bar."""


current_crew: ContextVar[Crew] = ContextVar("crew")


def advance(amount: float) -> None:
    """Count part of the running unit as finished, and end it if the run was stopped."""
    crew = current_crew.get(Crew())
    crew.done += amount
    if crew.stopped.is_set():
        raise CancelledError


def for_each_block(work: Callable[[int], object], blocks: int) -> None:
    """Call ``work`` on 0 to ``blocks - 1``. Blocks must not write to the same place."""
    if blocks == 1:
        work(0)
        return
    crew = current_crew.get(Crew())
    waiting = iter(range(blocks))

    def drain() -> None:
        for block in waiting:
            if crew.stopped.is_set():
                raise CancelledError
            work(block)

    # These queue behind the other units, so they start only on a thread with nothing else to do.
    offers = [crew.pool.submit(drain) for _ in range(crew.helpers)] if crew.pool else []
    drain()
    for offer in offers:
        if not offer.cancel():
            offer.result()


class Remembered(Generic[Block]):
    """Blocks of arrays, made on demand and kept for as long as they fit in the budget."""

    def __init__(self, make: Callable[[int], Block], blocks: int) -> None:
        self.blocks = blocks
        self._make = make
        self._kept: dict[int, Block] = {}
        self._room = MEMORY_BUDGET

    def __getitem__(self, index: int) -> Block:
        if index in self._kept:
            return self._kept[index]
        block = self._make(index)
        size = sum(array.nbytes for array in block)
        if size <= self._room:
            self._room -= size
            self._kept[index] = block
        return block


def points_per_block(points: int) -> int:
    """Few enough that a block stays small and quick even if every point is a neighbour."""
    return max(1, min(2048, 2**21 // points))
