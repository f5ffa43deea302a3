"""A progress bar on standard error, for work that lasts."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from oddrows.compute.progress import watching

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE_SECONDS = 0.5


class ProgressBar:
    """Shows the current stage once it has run for a moment, and leaves no trace after it."""

    def __init__(self) -> None:
        self._stage: str | None = None
        self._since = 0.0
        self._display: Progress | None = None

    def __call__(self, stage: str, done: float, total: float) -> None:
        if stage != self._stage:
            self.clear()
            self._stage, self._since = stage, time.monotonic()
        if done >= total:
            self.clear()
        elif self._display is not None:
            self._display.update(self._display.task_ids[0], completed=done, total=total)
        elif time.monotonic() - self._since >= PATIENCE_SECONDS:
            self._display = _new_display()
            self._display.add_task(stage, completed=int(done), total=total)
            self._display.start()

    def clear(self) -> None:
        if self._display is not None:
            self._display.stop()
        self._stage = self._display = None


def _new_display() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the progress of the work inside the block, if standard error is a terminal."""
    bar = ProgressBar()
    try:
        with watching(bar if sys.stderr.isatty() else None):
            yield
    finally:
        bar.clear()
