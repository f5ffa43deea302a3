"""Finished units on disk, so that a run can be taken up where it was stopped."""

import dataclasses
import hashlib
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from oddrows.compute.atomic import atomic_path
from oddrows.compute.edition import edition
from oddrows.compute.paths import resolve
from oddrows.errors import InputError

_CLAIM = "oddrows-job-"


def fingerprint(*parts: Any) -> str:
    """A hash of arrays, plain values, and containers or dataclasses of them."""
    digest = hashlib.sha256()
    waiting = list(parts)
    while waiting:
        part = waiting.pop()
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        elif dataclasses.is_dataclass(part):
            waiting.append([getattr(part, field.name) for field in dataclasses.fields(part)])
        elif isinstance(part, dict):
            waiting.append(list(part.items()))
        elif isinstance(part, list | tuple):
            digest.update(f"[{len(part)}".encode())
            waiting += part
        else:
            digest.update(f"{part!r},".encode())
    return digest.hexdigest()[:32]


class Checkpoints:
    """A folder that belongs to one job. A unit's file is named by all that went into it."""

    def __init__(self, folder: Path, job: str) -> None:
        self._folder = folder = resolve(folder)
        if folder.exists() and not folder.is_dir():
            raise InputError(f"--resume needs a folder, and {folder} is a file.")
        # Results tell of the rows, so they are for the user's eyes only.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The claim is all in its name, so it cannot be half written.
        claim = folder / f"{_CLAIM}{fingerprint(job, edition())}"
        if not claim.exists() and any(folder.iterdir()):
            held = (
                "work from other data, other options or another version of oddrows"
                if any(folder.glob(f"{_CLAIM}*"))
                else "files that are not a stopped run"
            )
            raise InputError(f"{folder} holds {held}. Give --resume a new or empty folder.")
        claim.touch()

    def load(self, name: str) -> tuple[np.ndarray, ...] | None:
        """A stored result; None if there is none or it is damaged, and must be computed."""
        try:
            with (self._folder / f"{name}.npz").open("rb") as file, np.load(file) as stored:
                return tuple(stored[key] for key in stored.files)
        except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError):
            return None

    def store(self, name: str, arrays: tuple[np.ndarray, ...]) -> None:
        target = self._folder / f"{name}.npz"
        with atomic_path(target, is_scratch=True) as temporary, temporary.open("wb") as file:
            np.savez(file, *arrays)

    def drop_parts(self, name: str) -> None:
        """Delete what was stored on the way to a result, under names that begin with its own."""
        for part in self._folder.glob(f"{name}-*"):
            part.unlink(missing_ok=True)
