"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the interpreter lock."""
    return njit(cache=True, nogil=True, error_model="numpy")(function)
