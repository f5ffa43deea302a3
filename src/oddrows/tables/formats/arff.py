"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import polars as pl

from oddrows.errors import InputError
from oddrows.tables.building import distinct_names, join_batches, no_rows
from oddrows.tables.formats.chunks import next_line
from oddrows.tables.limits import check_shape
from oddrows.tables.table import Table

_VALUE = r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^\s{},]+)"""
_ATTRIBUTE = re.compile(rf"@attribute\s+(?:{_VALUE})\s*(\S.*)", re.IGNORECASE)
_BATCH_CELLS = 1_000_000

_Lines = Iterator[tuple[int, str]]


def read_arff(text: IO[str], source: str) -> Table:
    numbered = enumerate(map(str.strip, iter(lambda: next_line(text, source), "")), 1)
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    attributes = _attributes(lines, source)
    check_shape(source, 1, len(attributes))
    names, notes = distinct_names(name for name, _ in attributes)
    kinds = [kind for _, kind in attributes]
    starts: list[int] = []
    rows = _rows(lines, source, kinds, starts)
    schema = dict.fromkeys(names, pl.String)
    groups = iter(lambda: list(islice(rows, _BATCH_CELLS // len(names))), [])
    batches = (
        pl.DataFrame(list(zip(*group, strict=True)), schema, orient="col") for group in groups
    )
    cells = join_batches(source, batches)
    nominal = frozenset(name for name, kind in zip(names, kinds, strict=True) if kind[0] == "{")
    return Table(cells, np.array(starts), source, notes, nominal)


def _attributes(lines: _Lines, source: str) -> list[tuple[str, str]]:
    attributes: list[tuple[str, str]] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if match := _ATTRIBUTE.match(line):
            if match[4].lower().startswith("relational"):
                raise InputError(f"{source}, line {number}: relational attributes are not a table")
            attributes.append((match[1] or match[2] or match[3] or "", match[4]))
    raise InputError(f"{source} lacks the @attribute lines or the @data line of an ARFF file")


def _rows(lines: _Lines, source: str, kinds: list[str], starts: list[int]) -> Iterator[list[Any]]:
    import arff

    if (first := next(lines, None)) is None:
        raise no_rows(source)
    is_sparse = first[1].startswith("{")

    def as_strings() -> Iterator[str]:
        """Declared as strings, cells that break their attribute's type survive to be found."""
        yield "@relation table"
        yield from (f"@attribute a{position} string" for position in range(len(kinds)))
        yield "@data"
        for number, line in chain([first], lines):
            starts.append(number)
            yield line

    omitted = [_first_value(kind) for kind in kinds]
    try:
        rows = arff.load(as_strings(), return_type=arff.LOD_GEN if is_sparse else arff.DENSE_GEN)
        for row in rows["data"]:
            yield [row.get(*pair) for pair in enumerate(omitted)] if is_sparse else row
    except InputError:
        raise
    except (arff.ArffException, ValueError, KeyError) as error:
        raise InputError(
            f"{source}, line {starts[-1]}: expected {len(kinds)} values, properly quoted"
        ) from error


def _first_value(kind: str) -> str:
    """What a sparse row means by leaving a cell out."""
    match = re.match(rf"\{{\s*(?:{_VALUE})", kind)
    return (match[1] or match[2] or match[3] or "") if match else "0"
