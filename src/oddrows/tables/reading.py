"""Any supported file, as a Table."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from oddrows.compute.forking import check_not_forked
from oddrows.errors import InputError
from oddrows.tables import limits
from oddrows.tables.formats.arff import read_arff
from oddrows.tables.formats.delimited import read_delimited
from oddrows.tables.formats.json_lines import read_json
from oddrows.tables.table import Table
from oddrows.tables.wording import shortened

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OPENING_BYTES = 2**24
_BLOCK_BYTES = 2**20
# What spreadsheets commonly save. A table has little prose, so more choices mean more mistakes.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1251", "cp1252", "gb18030", "big5", "cp932", "cp949"),
)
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
    check_not_forked()
    source = "standard input" if str(path) == "-" else str(path)
    with _blaming(source), _opened(path, source) as file:
        opening = file.read(_OPENING_BYTES)
        file.seek(0)
        if not opening:
            raise InputError(f"{source} is empty")
        if opening.startswith(_WORKBOOKS):
            from oddrows.tables.formats.workbook import read_workbook

            return read_workbook(file.read(), source, sheet)
        if sheet is not None:
            raise InputError(f"{source} is not a workbook, so it has no sheet {sheet!r}")
        if opening.startswith(_PARQUET) and b"\0" in opening:
            from oddrows.tables.formats.parquet import read_parquet

            return read_parquet(file.read(), source)
        detected = encoding or _detect_encoding(opening, source)
        table = _read_text(file, source, detected)
    if encoding or detected.lower().startswith("utf"):
        return table
    note = f"Read as {detected} text; if letters look wrong, pass --encoding."
    return replace(table, notes=(note, *table.notes))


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


@contextmanager
def _opened(path: str | Path, source: str) -> Iterator[IO[bytes]]:
    """The unpacked bytes, as a file that can be read more than once."""
    with ExitStack() as stack:
        file: IO[bytes]
        if str(path) == "-":
            file = _drained(sys.stdin.buffer, source)
        else:
            path = Path(path).expanduser()
            limits.check_file_size(source, path.stat().st_size)
            file = stack.enter_context(path.open("rb"))
            file = file if path.is_file() else _drained(file, source)
        is_packed = file.read(2) == _GZIP
        file.seek(0)
        yield _drained(gzip.GzipFile(fileobj=file), source) if is_packed else file


def _drained(stream: IO[bytes] | gzip.GzipFile, source: str) -> io.BytesIO:
    """All of a stream whose size cannot be known beforehand."""
    held = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        limits.check_unpacked_size(source, held.tell() + len(block))
        held.write(block)
    held.seek(0)
    return held


def _read_text(file: IO[bytes], source: str, encoding: str) -> Table:
    line_count = _count_lines(file)
    try:
        text = io.TextIOWrapper(file, encoding)
    except LookupError as error:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252") from error
    try:
        with text:
            return _parse_text(text, source, line_count)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{source} is not {encoding} text throughout; name its encoding with --encoding"
        ) from error


def _detect_encoding(opening: bytes, source: str) -> str:
    import chardet

    found = chardet.detect(opening, max_bytes=len(opening), include_encodings=_ENCODINGS)
    if name := found["encoding"]:
        return name.replace("ascii", "utf-8")  # The same so far, and right for what may follow.
    raise InputError(
        f"{source} is a binary file, not a CSV, xlsx, Parquet, JSON Lines or ARFF table; "
        "if it is text after all, name its encoding with --encoding"
    )


def _count_lines(file: IO[bytes]) -> int:
    count = 0
    while block := file.read(_BLOCK_BYTES):
        count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10)) or block.count(b"\r")
    file.seek(0)
    return count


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
