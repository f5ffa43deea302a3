"""Results to a file, in the format that its extension names."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl

from oddrows.tables.atomic import atomic_path


def write_frames(
    path: str | Path | None,
    frames: Iterable[pl.DataFrame],
    *,
    highlights: Mapping[str, Sequence[int]] | None = None,
) -> None:
    """Write frames with the same columns as one table; None is CSV on standard output."""
    frame = pl.concat(list(frames))
    if path is None:
        sys.stdout.write(frame.write_csv())
        return
    with atomic_path(path) as temporary:
        {
            ".csv": frame.write_csv,
            ".jsonl": frame.write_ndjson,
            ".parquet": frame.write_parquet,
            ".xlsx": frame.write_excel,
        }[temporary.suffix](temporary)
