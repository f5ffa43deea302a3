"""Running units on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from oddrows.errors import InputError

_CONNECT_SECONDS = 4


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A Dask client of the scheduler at ``address``."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install oddrows with its extra 'dask'.") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client


class Cluster:
    """Sends the shared data once, and then each unit with a reference to it."""

    def __init__(self, client: Any, work: Callable[[Any, Any], Any], shared: Any) -> None:
        if not hasattr(client, "scatter"):
            raise InputError(f"executor must be a dask.distributed.Client, not {client!r}.")
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise InputError("The Dask cluster has no workers.") from None
        self.threads = sum(client.nthreads().values())
        self._client, self._work = client, work
        # A task rather than scattered data: the scheduler can run it again if its workers die.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._shared = client.submit(_Sealed(shared).open, pure=False)

    @contextmanager
    def losses_explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError

        try:
            yield
        except (CancelledError, ClosedClientError, CommClosedError, KilledWorker) as error:
            raise ConnectionError(
                f"the Dask cluster stopped before the work was done ({type(error).__name__}); "
                "with --resume, a second run does only the rest"
            ) from error

    def submit(self, unit: Any) -> Any:
        return self._client.submit(_run, self._work, self._shared, _Sealed(unit), pure=False)


class _Sealed:
    """Keeps Dask from looking for tasks inside tuples and dataclasses."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def open(self) -> Any:
        return self._content


def _run(work: Callable[[Any, Any], Any], shared: Any, unit: _Sealed) -> Any:
    return work(shared, unit.open())
