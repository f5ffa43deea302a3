"""Outputs that appear whole or not at all, never in place of an input, and as private as it."""

import os
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path

from oddrows.compute.paths import Input, inputs_at, resolve
from oddrows.errors import InputError

Inputs = Iterable[str | Path | Input | None]

_PREFIX = ".oddrows-"


@dataclass(frozen=True)
class _Group:
    inputs: tuple[Input, ...]
    folders: ExitStack
    finished: list[tuple[Path, Path]] = field(default_factory=list)
    """Each complete temporary file, and its target."""


_group: ContextVar[_Group | None] = ContextVar("outputs", default=None)


@contextmanager
def together(inputs: Inputs = ()) -> Iterator[None]:
    """The outputs written inside all land when the block ends well, and otherwise none does.

    None may replace one of ``inputs``, or be more readable than any of them. A block inside
    another adds its inputs, and lands with the outer one.
    """
    outer, read = _group.get(), inputs_at(*inputs)
    with ExitStack() as folders:
        group = replace(outer, inputs=outer.inputs + read) if outer else _Group(read, folders)
        token = _group.set(group)
        try:
            yield
        finally:
            _group.reset(token)
        if outer is None:
            _land(group.finished)


@contextmanager
def atomic_path(path: str | Path, *, is_scratch: bool = False) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of ``path`` if the block ends well.

    It lies in a private folder of its own, which is removed with whatever else was put there.
    A scratch file, which can be made again, lands at once and is not forced onto the disk.
    """
    with together(), _blaming(path), ExitStack() as own_folders:
        group = _group.get()
        assert group is not None
        check_outputs([*(target for _, target in group.finished), path], group.inputs)
        target = resolve(path)
        folder = tempfile.TemporaryDirectory(prefix=_PREFIX, dir=target.parent)
        holder = own_folders if is_scratch else group.folders
        temporary = Path(holder.enter_context(folder), target.name)
        yield temporary
        if not is_scratch:
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
        temporary.chmod(_mode(temporary, target, group.inputs))
        if is_scratch:
            temporary.replace(target)
        else:
            group.finished.append((temporary, target))


def write_text(path: str | Path, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def check_outputs(outputs: Iterable[str | Path | None], inputs: Inputs) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would destroy a file."""
    sources = inputs_at(*inputs)
    taken: set[Path] = set()
    for output in (output for output in outputs if output is not None):
        target = resolve(output)
        if not target.parent.is_dir():
            raise InputError(f"cannot write {output}: there is no folder {Path(output).parent}")
        if target.exists() and not target.is_file():
            raise InputError(f"cannot write {output}: it is a folder or a device, not a file")
        if not all(os.access(part, os.W_OK) for part in (target.parent, target) if part.exists()):
            raise InputError(f"cannot write {output}: permission denied")
        if any(source.is_at(target) for source in sources):
            raise InputError(f"cannot write {output}: it is also an input; choose another name")
        if target in taken:
            raise InputError(f"cannot write {output} twice: give each output its own name")
        taken.add(target)


def _mode(temporary: Path, target: Path, inputs: tuple[Input, ...]) -> int:
    """The mode of the file that is replaced, or the usual one, less whom an input shuts out."""
    new = temporary.stat()
    mode = stat.S_IMODE((target.stat() if target.exists() else new).st_mode)
    for status in (source.status for source in inputs):
        if not status.st_mode & stat.S_IROTH:
            mode &= ~stat.S_IRWXO
        if not status.st_mode & (stat.S_IRGRP if status.st_gid == new.st_gid else stat.S_IROTH):
            mode &= ~stat.S_IRWXG
    return mode


def _land(finished: list[tuple[Path, Path]]) -> None:
    """Rename every file into place. If one fails, those before it are put back."""
    with ExitStack() as undo:
        for temporary, target in finished:
            old, is_new = temporary.parent / f"{_PREFIX}old", not target.exists()
            with suppress(OSError):  # A disk without hard links keeps no way back.
                old.hardlink_to(target)
            with _blaming(target):
                temporary.replace(target)
            if is_new:
                undo.callback(target.unlink)
            elif old.exists():
                undo.callback(old.replace, target)
        undo.pop_all()


@contextmanager
def _blaming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or _PREFIX in str(error.filename)):
            error.filename = str(path)
        raise
