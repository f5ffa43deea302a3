"""Refusing at once to run in a forked process, where polars would wait for ever.

A fork copies polars' pool of threads, but not the threads.
"""

import os
import sys
import threading

from oddrows.errors import InputError

_PATIENCE_SECONDS = 2.0
"""For sorting three numbers, which takes microseconds if it can be done at all."""

_imported_in = os.getpid()
_polars_answers: dict[int, bool] = {}


def check_not_forked() -> None:
    """A fork is harmless if it came before polars started, so polars itself is asked."""
    process = os.getpid()
    if process not in _polars_answers:
        _polars_answers[process] = not _is_fork() or _sorts_in_time()
    if not _polars_answers[process]:
        raise InputError(
            "oddrows cannot run in a process that was forked after polars had started. Start "
            "processes with spawn, as in multiprocessing.get_context('spawn')."
        )


def _is_fork() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    return os.getpid() != _imported_in or bool(
        multiprocessing
        and multiprocessing.parent_process()
        and multiprocessing.get_start_method(allow_none=True) != "spawn"
    )


def _sorts_in_time() -> bool:
    import polars as pl

    probe = threading.Thread(target=lambda: pl.Series([3, 1, 2]).sort(), daemon=True)
    probe.start()
    probe.join(_PATIENCE_SECONDS)
    return not probe.is_alive()
