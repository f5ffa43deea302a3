"""Reading, typing and writing each format, beside pandas on the same file.

The peer only reads: it keeps no cell as written, counts no lines and encodes no categories.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.common import print_table, seconds
from oddrows.profile.encoding import encode
from oddrows.tables.reading import read_table
from oddrows.tables.writing import write_frames

# Extension: rows, and how pandas reads and writes it.
FORMATS = {
    ".csv": (300_000, pd.read_csv, partial(pd.DataFrame.to_csv, index=False)),
    ".jsonl": (
        100_000,
        partial(pd.read_json, lines=True),
        partial(pd.DataFrame.to_json, orient="records", lines=True, date_format="iso"),
    ),
    ".parquet": (300_000, pd.read_parquet, pd.DataFrame.to_parquet),
    ".xlsx": (20_000, pd.read_excel, partial(pd.DataFrame.to_excel, index=False)),
}


def mixed_frame(rows):
    """Twenty columns: an identifier, ten categories, eight numbers and a date."""
    rng = np.random.default_rng(0)
    columns = {"order": "A-" + pl.int_range(rows, eager=True).cast(pl.String)}
    for size in (2, 3, 4, 5, 8, 12, 20, 50, 200, 1000):
        labels = pl.Series([f"kind {label}" for label in range(size)])
        columns[f"kind_{size}"] = labels.gather(rng.integers(0, size, rows))
    for scale in range(1, 5):
        columns[f"count_{scale}"] = rng.poisson(5**scale, rows)
        columns[f"amount_{scale}"] = rng.lognormal(2 * scale, 1, rows).round(2)
    columns["day"] = pl.Series(rng.integers(19_000, 20_000, rows)).cast(pl.Date)
    return pl.DataFrame(columns)


def measure(folder, extension):
    rows, peer_read, peer_write = FORMATS[extension]
    frame, path = mixed_frame(rows), folder / f"table{extension}"
    peer_frame = frame.to_pandas()
    peer_writing = seconds(lambda: peer_write(peer_frame, path))
    writing = seconds(lambda: write_frames(path, [frame]), 2)
    peer_reading = seconds(lambda: peer_read(path))
    reading = seconds(lambda: encode(read_table(path)), 2)
    return (
        extension,
        f"{rows:,}",
        f"{reading:.2f}",
        f"{peer_reading / reading:.1f}",
        f"{writing:.2f}",
        f"{peer_writing / writing:.1f}",
    )


def main():
    header = ["format", "rows", "read and type, s", "times faster", "write, s", "times faster"]
    with tempfile.TemporaryDirectory() as folder:
        results = (measure(Path(folder), extension) for extension in FORMATS)
        print_table("Files of 20 mixed columns, beside pandas", header, results)
