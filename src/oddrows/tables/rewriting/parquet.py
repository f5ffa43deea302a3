"""Changing cells of a Parquet file, with its schema, metadata, row groups and compression kept."""

from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from oddrows.errors import InputError
from oddrows.tables.formats.parquet import open_parquet
from oddrows.tables.rewriting.edits import Edits, Refused, Unfit
from oddrows.tables.rewriting.typed import typed_values, with_values, without_rows
from oddrows.tables.table import Table

_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}


def rewrite_parquet(table: Table, edits: Edits, old: IO[bytes], new: IO[bytes]) -> None:
    file, refused = _opened(old), Refused()
    schema, about, options = file.schema_arrow, file.metadata, _options(file)
    _check_schema(file, options, table.source)
    values = {}
    for name, texts in edits.by_column().items():
        field = schema.field(table.origin.fields[name])
        values[table.origin.fields[name]] = typed_values(texts, field, name, refused)
        if b"ARROW:extension:name" in (field.metadata or {}):
            for row in (row for row, text in texts.items() if text):
                with refused.noting(row, name):
                    raise Unfit("the column has a type of another library's own")
    refused.raise_if_any()
    with pq.ParquetWriter(new, schema, **options) as writer:
        first = 0
        for number in range(about.num_row_groups):
            group = file.read_row_group(number)
            for at, cells in values.items():
                group = group.set_column(at, schema.field(at), with_values(group[at], cells, first))
            gone = [row - first for row in edits.removed if 0 <= row - first < group.num_rows]
            writer.write_table(without_rows(group, gone), row_group_size=max(group.num_rows, 1))
            first += group.num_rows
        pairs = (about.metadata or {}).items()
        writer.add_key_value_metadata(
            {key: value for key, value in pairs if key != b"ARROW:schema"}
        )


def _opened(data: IO[bytes]) -> pq.ParquetFile:
    """Times of type INT96 in nanoseconds, unless some lie beyond the years that those reach."""
    wide = open_parquet(data)
    names = [column.path for column in _leaves(wide) if column.physical_type == "INT96"]
    if not names:
        return wide
    fine = open_parquet(data, "ns")
    coarse = wide.read(names)
    return fine if fine.read(names).cast(coarse.schema, safe=False).equals(coarse) else wide


def _leaves(file: pq.ParquetFile) -> list[Any]:
    return [file.schema.column(at) for at in range(file.metadata.num_columns)]


def _options(file: pq.ParquetFile) -> dict[str, Any]:
    about, leaves = file.metadata, _leaves(file)
    chunks = map(about.row_group(0).column, range(about.num_columns))
    return {
        "compression": {
            chunk.path_in_schema: _CODECS.get(chunk.compression, chunk.compression)
            for chunk in chunks
        },
        "use_deprecated_int96_timestamps": any(leaf.physical_type == "INT96" for leaf in leaves),
        "store_decimal_as_integer": any(
            leaf.logical_type.type == "DECIMAL" and leaf.physical_type.startswith("INT")
            for leaf in leaves
        ),
        "use_compliant_nested_type": not any(leaf.path.endswith(".list.item") for leaf in leaves),
        "store_schema": b"ARROW:schema" in (about.metadata or {}),
    }


def _check_schema(file: pq.ParquetFile, options: dict[str, Any], source: str) -> None:
    """A trial without rows shows whether pyarrow writes each type as the file has it."""
    trial = pa.BufferOutputStream()
    pq.ParquetWriter(trial, file.schema_arrow, **options).close()
    written = pq.ParquetFile(pa.BufferReader(trial.getvalue()))
    for old, new in zip(_leaves(file), _leaves(written), strict=True):
        is_named = old.logical_type.type in ("JSON", "BSON", "ENUM", "UUID", "INTERVAL")
        is_time = "INT96" in (old.physical_type, new.physical_type)
        if (is_named and old.logical_type.type != new.logical_type.type) or (
            is_time and old.physical_type != new.physical_type
        ):
            raise InputError(f"cannot keep the type of the column {old.path!r} of {source}")
