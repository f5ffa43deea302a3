"""What a path from the user means, and what is remembered of a file that was read."""

import errno
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from oddrows.errors import InputError

STANDARD_INPUT = "-"


def resolve(path: str | Path) -> Path:
    """The file that ``path`` names, whether or not it exists yet: ``~`` and links are followed."""
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises for "~$lock.xlsx")
    try:
        status = expanded.stat()
    except ValueError as error:
        raise InputError(f"{str(path)!r} is not a path: {error}") from error
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENAMETOOLONG):
            raise InputError(f"cannot use {path}: {error.strerror}") from error
    else:
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            return expanded  # A pipe, such as /dev/fd/63, has no other name.
    return Path(os.path.realpath(expanded))


@dataclass(frozen=True)
class Input:
    """A file as it was when it was read."""

    path: Path | None
    """None for a file that was redirected to standard input."""
    status: os.stat_result
    may_be_replaced: bool = False
    """A model may be saved again in its own place."""

    def is_at(self, target: Path) -> bool:
        if self.may_be_replaced or not target.exists():
            return False
        if self.path is None:
            return os.path.samestat(target.stat(), self.status)
        return self.path.exists() and target.samefile(self.path)

    def has_changed(self) -> bool:
        if self.path is None or not self.path.exists():
            return True
        now, then = self.path.stat(), self.status
        return (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns)


INPUTS_OF_MODELS: WeakKeyDictionary[Any, tuple[Input, ...]] = WeakKeyDictionary()
"""The files whose rows a model holds. This is kept beside the model, since it is never saved."""


def inputs_at(*paths: "str | Path | Input | None") -> tuple[Input, ...]:
    """The regular files among ``paths``. What cannot be opened is for its reader to report."""
    found = []
    for path in paths:
        if isinstance(path, Input):
            found.append(path)
        elif path is not None:
            place = None if str(path) == STANDARD_INPUT else resolve(path)
            try:
                status = os.fstat(0) if place is None else place.stat()
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode):
                found.append(Input(place, status))
    return tuple(found)
