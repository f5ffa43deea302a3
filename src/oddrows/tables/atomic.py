"""Outputs that appear whole or not at all, and never in place of an input."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from oddrows.errors import InputError


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of ``path`` if the block ends well.

    It lies in a folder of its own, which is removed with whatever else was put there.
    """
    check_outputs([path], [])
    target = Path(path).resolve()  # Through a link, not over it.
    try:
        with tempfile.TemporaryDirectory(prefix=".oddrows-", dir=target.parent) as folder:
            temporary = Path(folder, target.name)
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
    except OSError as error:
        if error.errno and (error.filename is None or ".oddrows-" in str(error.filename)):
            error.filename = str(path)
        raise


def check_outputs(
    outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None]
) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would destroy a file."""
    sources = [Path(source) for source in inputs if source is not None]
    taken: set[Path] = set()
    for output in (Path(output) for output in outputs if output is not None):
        target = output.resolve()
        if not target.parent.is_dir():
            raise InputError(f"cannot write {output}: there is no folder {output.parent}")
        if target.exists() and not target.is_file():
            raise InputError(f"cannot write {output}: it is a folder or a device, not a file")
        if not all(os.access(part, os.W_OK) for part in (target.parent, target) if part.exists()):
            raise InputError(f"cannot write {output}: permission denied")
        if target.exists() and any(_is_same(target, source) for source in sources):
            raise InputError(f"cannot write {output}: it is also an input; choose another name")
        if target in taken:
            raise InputError(f"cannot write {output} twice: give each output its own name")
        taken.add(target)


def _is_same(target: Path, source: Path) -> bool:
    if str(source) == "-":  # Standard input may be redirected from the target.
        return os.path.samestat(target.stat(), os.fstat(0))
    return source.exists() and target.samefile(source)


def write_text(path: str | Path, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
