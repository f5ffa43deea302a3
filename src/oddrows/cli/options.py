"""The options that several commands share."""

import functools
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oddrows.profile.kinds import TYPE_NAMES

if TYPE_CHECKING:
    from oddrows.tables.sources.parts import Source
    from oddrows.tables.table import Table

Command = Callable[..., Any]

OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)
"""The type of an option that names a file to write."""

source_argument = click.argument("file", nargs=-1, required=True)
"""Files, folders, patterns or one database, as a tuple."""


def _limit_threads(context: click.Context, _option: click.Parameter, jobs: int | None) -> Any:
    from oddrows.compute.threads import thread_count, thread_limit

    context.with_resource(thread_limit(jobs))
    if jobs is not None and "polars" not in sys.modules:
        # Polars, Arrow and BLAS size their own pools once, when they are imported.
        for variable in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
            os.environ[variable] = str(thread_count(jobs))
    return jobs


jobs_option = click.option(
    "--jobs",
    type=int,
    metavar="N",
    callback=_limit_threads,
    help="Threads; -2 is all cores but one.  [default: all cores]",
)


@dataclass(frozen=True)
class TableOptions:
    """How the user wants a file read and typed."""

    ignore: tuple[str, ...]
    types: dict[str, str]
    id_column: str | None
    sheet: str | None
    encoding: str | None
    table: str | None
    query: str | None

    def read(self, source: "Source") -> "Table":
        from oddrows.tables.reading import read_table

        return read_table(source, **self.reading)

    @property
    def reading(self) -> dict[str, Any]:
        """The keyword arguments of ``read_table`` and ``list_parts``."""
        return {name: getattr(self, name) for name in ("sheet", "encoding", "table", "query")}

    @property
    def typing(self) -> dict[str, Any]:
        """The keyword arguments of ``encode``."""
        return {"ignore": self.ignore, "types": self.types, "id_column": self.id_column}


def _parse_types(
    _context: click.Context, _option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    types = {}
    for value in values:
        column, _, kind = value.rpartition("=")
        if not column or kind not in TYPE_NAMES:
            raise click.BadParameter(
                f"{value!r} is not COL=KIND, with a KIND of {', '.join(TYPE_NAMES)}"
            )
        types[column] = kind
    return types


def table_options(command: Command) -> Command:
    """Add the options on reading and typing; the command receives them as ``options``."""

    @click.option("--ignore", multiple=True, metavar="COL", help="Leave a column out. Repeatable.")
    @click.option(
        "--type",
        "types",
        multiple=True,
        metavar="COL=KIND",
        callback=_parse_types,
        help=f"Override a guess. KIND is one of {', '.join(TYPE_NAMES)}. Repeatable.",
    )
    @click.option(
        "--id", "id_column", metavar="COL", help="Leave a column out and show it beside each row."
    )
    @click.option("--sheet", metavar="NAME", help="A workbook's sheet, by name or number from 1.")
    @click.option("--encoding", metavar="NAME", help="The text encoding.  [default: detected]")
    @click.option("--table", metavar="NAME", help="A database's table or view.")
    @click.option("--query", metavar="SQL", help="A SELECT whose rows are the table.")
    @functools.wraps(command)
    def with_options(**arguments: Any) -> Any:
        chosen = {name: arguments.pop(name) for name in TableOptions.__dataclass_fields__}
        return command(options=TableOptions(**chosen), **arguments)

    return with_options


def runner_options(command: Command) -> Command:
    """Add the options on where work runs; the command receives them as ``runner``."""

    @jobs_option
    @click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
    @click.option(
        "--resume",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="Keep finished work here, so that a second run does only the rest.",
    )
    @functools.wraps(command)
    def with_runner(
        jobs: int | None, scheduler: str | None, resume: Path | None, **arguments: Any
    ) -> Any:
        from oddrows.compute.running import Runner

        with ExitStack() as stack:
            client = None
            if scheduler is not None:
                from oddrows.compute.cluster import connect

                client = stack.enter_context(connect(scheduler))
            return command(runner=Runner(jobs, client, resume), **arguments)

    return with_runner
