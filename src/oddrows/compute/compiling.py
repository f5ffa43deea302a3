"""The one way in which kernels are compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core import event

from oddrows.compute.kernel_cache import KernelCache

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, cache on disk, and run without the interpreter lock."""
    compiled = njit(**_OPTIONS)(function)
    # Neither the install folder nor the home folder may be able to hold a cache.
    with suppress(RuntimeError, OSError):
        compiled._cache = KernelCache(function)
    return compiled


def inner_kernel(function: Callable[..., Any]) -> Any:
    """A step that only kernels call: it becomes part of them, and may take and return vectors."""
    return njit(**_OPTIONS, **_INNER_OPTIONS)(function)


class _CompilationNotice(event.Listener):
    """Says once why the first run is slow."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("oddrows"):
            self.said = True
            logging.getLogger("oddrows").warning(
                "Compiling for this machine, which takes some seconds. Later runs use the cache."
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
