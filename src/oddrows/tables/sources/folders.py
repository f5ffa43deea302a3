"""The files that a folder or a pattern stands for, and what their paths say."""

import glob
import os
from pathlib import Path
from urllib.parse import unquote

from oddrows.compute.paths import STANDARD_INPUT, resolve
from oddrows.errors import InputError

_TABLES = (
    ".csv",
    ".tsv",
    ".parquet",
    ".pq",
    ".jsonl",
    ".ndjson",
    ".json",
    ".arff",
    ".xlsx",
    ".xls",
    ".xlsm",
)
_MAYBE_TABLES = ("", ".txt", ".dat", ".data")  # Hive's own files have no extension.
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def stands_for_files(path: str | Path) -> bool:
    """Whether it is a folder or a pattern. A file whose name has a * or [ is only itself."""
    if str(path) == STANDARD_INPUT:
        return False
    place = resolve(path)
    return place.is_dir() or (not place.exists() and any(mark in str(path) for mark in "*?["))


def files_in(path: str | Path) -> tuple[list[str], list[str]]:
    """The table files in a folder or behind a pattern, in order of name, and those passed over."""
    expanded = os.path.expanduser(path)  # noqa: PTH111
    if Path(expanded).is_dir():
        return _in_folder(expanded)
    files, skipped = list[str](), list[str]()
    for match in sorted(glob.glob(expanded, recursive=True)):  # noqa: PTH207
        if Path(match).is_dir():
            inside, passed = (
                ([], []) if "**" in expanded or _is_hidden(match) else _in_folder(match)
            )
            files, skipped = files + inside, skipped + passed
        elif not _is_hidden(match):
            files.append(match)
    if not files:
        raise InputError(f"cannot read {path}: no file matches")
    return files, skipped


def _in_folder(folder: str) -> tuple[list[str], list[str]]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error

    found, walked = [], set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if "_delta_log" in folders:
            raise InputError(
                f"{parent} is a Delta table, whose files hold deleted rows too; export it first"
            )
        walked.add(resolve(parent))
        folders[:] = [
            name
            for name in folders
            if not _is_hidden(name) and resolve(Path(parent, name)) not in walked
        ]
        found += [str(Path(parent, name)) for name in names if not _is_hidden(name)]
    for extensions in (_TABLES, _MAYBE_TABLES):
        if files := sorted(name for name in found if _extension(name) in extensions):
            return files, sorted(set(found) - set(files))
    raise InputError(f"{folder} is a folder without CSV, xlsx, Parquet, JSON or ARFF files")


def _is_hidden(path: str) -> bool:
    """Such as Spark's _SUCCESS and Excel's ~$ locks."""
    name = Path(path).name
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _extension(path: str) -> str:
    return Path(path.lower().removesuffix(".gz")).suffix


def partitions_of(path: str | Path) -> dict[str, str | None]:
    """The columns that Hive's folders, such as ``month=2024-03``, give to the files in them."""
    pairs = (folder.partition("=") for folder in Path(path).parent.parts)
    return {
        unquote(name): None if value in ("", _HIVE_NULL) else unquote(value)
        for name, is_pair, value in pairs
        if name and is_pair
    }
