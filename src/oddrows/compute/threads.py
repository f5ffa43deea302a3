"""Working on several columns at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

from oddrows.compute.progress import report_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_ROWS_WORTH_THREADS = 20_000
_MOST_THREADS = 8  # Each holds a few temporary arrays of the table's length.


def map_columns(
    stage: str, work: Callable[[Item], Result], columns: Sequence[Item], rows: int
) -> list[Result]:
    """``work`` on each column, in order; on several threads if the columns are long."""
    if rows < _ROWS_WORTH_THREADS:
        return [work(column) for column in columns]
    results = []
    with ThreadPoolExecutor(min(pl.thread_pool_size(), _MOST_THREADS)) as pool:
        for result in pool.map(work, columns):
            results.append(result)
            report_progress(stage, len(results), len(columns))
    return results
