"""How long work tells whoever is watching how far it has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, float, float], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def report_progress(stage: str, done: float, total: float) -> None:
    """Say that ``done`` of ``total`` of a stage is finished. Call it from the caller's thread."""
    if (watcher := _watcher.get()) is not None:
        watcher(stage, done, total)


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    """Send the progress of the work inside the block to ``watcher``; None silences it."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
