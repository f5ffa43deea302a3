"""Any supported file, as a Table."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import polars as pl

from oddrows.errors import InputError
from oddrows.tables import limits
from oddrows.tables.formats.arff import read_arff
from oddrows.tables.formats.delimited import read_delimited
from oddrows.tables.formats.json_lines import read_json
from oddrows.tables.table import Table
from oddrows.tables.wording import shortened

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BLOCK_BYTES = 2**24
_JSON_START = re.compile(r'(?:\s*(?://|#|```).*\n)*+\s*(?:\[\s*)?\{\s*(?:"(?:[^"\\]|\\.)*"\s*:|\})')
_ARFF_START = re.compile(r"(?:\s*%.*\n)*+\s*@relation\b", re.IGNORECASE)
_MARKUP_START = re.compile(r"\s*<(?:!doctype|html|\?xml)", re.IGNORECASE)


def read_table(
    path: str | Path, *, sheet: str | int | None = None, encoding: str | None = None
) -> Table:
    """Read a CSV, TSV, xlsx, Parquet, JSON Lines or ARFF file, gzipped or not.

    The content decides the format, and "-" is standard input. Cells are kept as written.
    ``sheet`` is a name, or a number from 1; the default is the workbook's fullest sheet.
    ``encoding`` overrides the one that is detected.
    """
    source = "standard input" if str(path) == "-" else str(path)
    with _blaming(source):
        data = _load(path, source)
        if not data:
            raise InputError(f"{source} is empty")
        if data.startswith(_WORKBOOKS):
            from oddrows.tables.formats.workbook import read_workbook

            return read_workbook(data, source, sheet)
        if sheet is not None:
            raise InputError(f"{source} is not a workbook, so it has no sheet {sheet!r}")
        if data.startswith(_PARQUET) and b"\0" in data[:4096]:
            from oddrows.tables.formats.parquet import read_parquet

            return read_parquet(data, source)
        return _read_text(data, source, encoding)


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{source} is damaged or cut short: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}") from error
    except (UnicodeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot read {source}: {shortened(str(error), 200)}") from error


def _load(path: str | Path, source: str) -> bytes:
    if str(path) == "-":
        data = _drain(sys.stdin.buffer, source)
    else:
        path = Path(path).expanduser()
        limits.check_file_size(source, path.stat().st_size)
        with path.open("rb") as file:
            data = file.read() if path.is_file() else _drain(file, source)
    if data.startswith(_GZIP):
        with gzip.open(io.BytesIO(data)) as unpacked:
            return _drain(unpacked, source)
    return data


def _drain(stream: IO[bytes] | gzip.GzipFile, source: str) -> bytes:
    """All of a stream whose size cannot be known beforehand."""
    held = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        limits.check_unpacked_size(source, held.tell() + len(block))
        held.write(block)
    return held.getvalue()


def _read_text(data: bytes, source: str, encoding: str | None) -> Table:
    name = encoding or _detect_encoding(data, source)
    try:
        text = io.TextIOWrapper(io.BytesIO(data), name)
    except LookupError as error:
        raise InputError(f"unknown encoding {name!r}; try utf-8, utf-16 or cp1252") from error
    try:
        table = _parse_text(text, source, _count_lines(data))
    except UnicodeError as error:
        raise InputError(
            f"{source} is not {name} text; name its encoding with --encoding"
        ) from error
    if encoding or name.lower().startswith(("ascii", "utf")):
        return table
    note = f"Read as {name} text; if letters look wrong, pass --encoding."
    return replace(table, notes=(note, *table.notes))


def _detect_encoding(data: bytes, source: str) -> str:
    import chardet

    if name := chardet.detect(data, max_bytes=len(data))["encoding"]:
        return name
    raise InputError(
        f"{source} is a binary file, not a CSV, xlsx, Parquet, JSON Lines or ARFF table; "
        "if it is text after all, name its encoding with --encoding"
    )


def _count_lines(data: bytes) -> int:
    return data.count(b"\n") or data.count(b"\r")


def _parse_text(text: IO[str], source: str, line_count: int) -> Table:
    limits.check_shape(source, line_count - 1, 1)
    opening = text.read(2**16)
    text.seek(0)
    if opening.startswith("\ufeff"):
        opening = opening[len(text.read(1)) :]
    if _MARKUP_START.match(opening):
        raise InputError(f"{source} is a web page or XML, not a table; save it as CSV or xlsx")
    if _JSON_START.match(opening):
        return read_json(text, source, line_count)
    if _ARFF_START.match(opening):
        return read_arff(text, source)
    return read_delimited(text, source, line_count)
