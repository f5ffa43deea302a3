"""A changed copy of the file that a table was read from."""

import gzip
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

from oddrows.compute.atomic import atomic_path, together
from oddrows.errors import InputError
from oddrows.tables.opening import GZIP, opened
from oddrows.tables.rewriting.edits import Edits
from oddrows.tables.table import Table

_EXTENSIONS = {
    "delimited": (".csv", ".tsv"),
    "json": (".jsonl", ".json", ".ndjson"),
    "arff": (".arff",),
    "parquet": (".parquet",),
    "workbook": (".xlsx", ".xlsm", ".xls"),
}


def rewrite_file(table: Table, edits: Edits, out: str | Path) -> tuple[str, ...]:
    """Write the file of ``table`` to ``out`` with ``edits`` made, and return notes for the user.

    Raises ``Refused``, and writes nothing, if an edit would lose anything else.
    """
    source = check_rewritable(table, out)
    edits = edits.checked(table)
    with source.open("rb") as file:
        is_secretly_packed = file.read(2) == GZIP and source.suffix.lower() != ".gz"
    with together(table.origin.inputs), atomic_path(out) as temporary, ExitStack() as stack:
        old = stack.enter_context(opened(source, table.source))
        new: IO[bytes] = stack.enter_context(temporary.open("wb"))
        if is_secretly_packed or Path(out).suffix.lower() == ".gz":
            packed = gzip.GzipFile("", "wb", compresslevel=6, fileobj=new, mtime=0)
            new = cast(IO[bytes], stack.enter_context(packed))
        return _rewrite(table, edits, old, new)


def check_rewritable(table: Table, out: str | Path) -> Path:
    """The table's one file. This refuses, before any work, a source or a name that will not do."""
    origin = table.origin
    if origin.format is None or len(origin.inputs) != 1 or origin.inputs[0].path is None:
        raise InputError(
            f"cannot write a changed copy of {table.source}: that takes one file, given by name"
        )
    if origin.inputs[0].has_changed():
        raise InputError(f"{table.source} has changed since it was read; read it again")
    source = origin.inputs[0].path
    old, new = (Path(str(path).lower().removesuffix(".gz")).suffix for path in (source, out))
    is_known = any(new in extensions for extensions in _EXTENSIONS.values())
    allowed = _EXTENSIONS[origin.format]
    allowed = (old,) if origin.format == "workbook" and old in allowed else allowed
    if is_known and new != old and new not in allowed:
        raise InputError(
            f"cannot write {out}: the copy keeps the format of {table.source}, "
            f"so its name must end in {old if old in allowed else allowed[0]}"
        )
    return source


def _rewrite(table: Table, edits: Edits, old: IO[bytes], new: IO[bytes]) -> tuple[str, ...]:
    if table.origin.format == "workbook":
        from oddrows.tables.rewriting.workbook import rewrite_workbook

        return rewrite_workbook(table, edits, old.read(), new)
    if table.origin.format == "parquet":
        from oddrows.tables.rewriting.parquet import rewrite_parquet

        rewrite_parquet(table, edits, old, new)
        return ()
    from oddrows.tables.rewriting import arff, delimited, json_lines
    from oddrows.tables.rewriting.text import TextFile

    file = TextFile(old.read(), table.origin.encoding)
    module = {"delimited": delimited, "json": json_lines, "arff": arff}[str(table.origin.format)]
    file.write(new, module.splices(table, edits, file))
    return ()
