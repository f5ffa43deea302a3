"""JSON Lines, and a JSON array of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

import numpy as np
import polars as pl

from oddrows.compute.progress import report_progress
from oddrows.errors import InputError
from oddrows.tables import limits
from oddrows.tables.building import (
    distinct_names,
    join_batches,
    no_rows,
    object_text,
    with_empty_as_null,
)
from oddrows.tables.formats.chunks import STAGE, next_chunk
from oddrows.tables.table import Table

# Numbers stay text, like every other cell.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]]+|(?://|#|```).*)*+")
_BATCH_ROWS = 50_000
_MOST_QUICK_KEYS = 2_000


def read_json(text: IO[str], source: str, line_count: int) -> Table:
    """One row per object. The keys of a nested object become columns such as ``address.city``."""
    lines: list[np.ndarray] = []
    cells = join_batches(source, _batches(text, source, line_count, lines))
    limits.check_shape(source, *cells.shape)
    if cells.is_empty():
        raise no_rows(source)
    cells.columns, notes = distinct_names(cells.columns)
    return Table(cells, np.concatenate(lines), source, notes)


def _batches(
    text: IO[str], source: str, line_count: int, lines: list[np.ndarray]
) -> Iterator[pl.DataFrame]:
    line = 1
    keys: dict[str, None] = {}
    while (chunk := next_chunk(text, source)) and (batch := _read_flat(chunk, keys)) is not None:
        lines.append(np.arange(line, line + batch.height))
        line += batch.height
        yield batch
        report_progress(STAGE, line, line_count)
    # From here on an object may span lines, and so chunks.
    objects = _objects(chunk + text.read(), source, line)
    rows = sum(map(len, lines))
    while found := list(islice(objects, _BATCH_ROWS)):
        lines.append(np.array([start for start, _ in found]))
        rows += len(found)
        records = [record for _, record in found]
        for record in records:
            keys.update(dict.fromkeys(record))
        limits.check_shape(source, rows, len(keys))
        yield pl.DataFrame(
            {
                key: pl.Series([record.get(key) for record in records], dtype=pl.String)
                for key in keys
            }
        )
        report_progress(STAGE, lines[-1][-1], line_count)
    report_progress(STAGE, line_count, line_count)


def _read_flat(chunk: str, keys: dict[str, None]) -> pl.DataFrame | None:
    """The quick way, for lines that each hold one object without nesting."""
    count = chunk.count("\n")
    if not chunk.count("{") == chunk.count("}\n") == count:
        return None
    if "[" in chunk and re.search(r'":\s*\[', chunk):
        return None
    data = chunk.encode()
    try:
        batch = pl.read_ndjson(data, schema=dict.fromkeys(keys, pl.String)) if keys else None
        if batch is None or not _has_every_value(batch, data):
            if len(set(re.findall(r'"([^"]*)"\s*:', chunk))) > min(
                _MOST_QUICK_KEYS, len(data) / count
            ):
                return None
            keys.update(
                dict.fromkeys(pl.scan_ndjson(data, infer_schema_length=None).collect_schema())
            )
            batch = pl.read_ndjson(data, schema=dict.fromkeys(keys, pl.String))
    except pl.exceptions.PolarsError:
        return None
    return with_empty_as_null(batch) if batch.height == count else None


def _has_every_value(batch: pl.DataFrame, data: bytes) -> bool:
    """Counting values takes far less time than looking for new keys."""
    nulls = data.count(b":null") + data.count(b": null") if b"null" in data else 0
    return batch.height * batch.width - sum(batch.null_count().row(0)) == data.count(b'":') - nulls


def _objects(text: str, source: str, line: int) -> Iterator[tuple[int, dict[str, str | None]]]:
    counted = end = 0
    while (start := _BETWEEN_OBJECTS.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = _DECODER.raw_decode(text, start)
            record = dict(_flattened("", value.items())) if isinstance(value, dict) else None
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            raise InputError(f"{source}, line {line}: not valid JSON ({cause})") from error
        if record is None:
            raise InputError(f"{source}, line {line}: expected a JSON object, one for each row")
        yield line, record


def _flattened(prefix: str, items: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, str | None]]:
    for key, value in items:
        if isinstance(value, dict):
            yield from _flattened(f"{prefix}{key}.", value.items())
        else:
            yield (
                prefix + key,
                json.dumps(value) if type(value) is bool else object_text(value) or None,
            )
