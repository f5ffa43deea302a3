"""PostgreSQL."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from oddrows.tables.arrow import from_arrow
from oddrows.tables.cells import as_text
from oddrows.tables.converting import Converted
from oddrows.tables.sources.addresses import Address
from oddrows.tables.sources.database import Database, Selected

_NATIVE = ("smallint", "integer", "bigint", "real", "double precision", "boolean")
_TIMES = ("date", "timestamp with time zone", "timestamp without time zone")
_TABLES = """
    SELECT n.nspname::text, c.relname::text, pg_table_is_visible(c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
        AND n.nspname NOT IN ('pg_catalog', 'information_schema')
    ORDER BY 3 DESC, 1, 2
"""


@dataclass(frozen=True)
class PostgreSQL(Database):
    address: Address

    driver = "adbc_driver_postgresql"

    def _scrubbed(self, message: str) -> str:
        return self.address.scrubbed(message)

    def _connect(self, module: Any) -> Any:
        return module.connect(self.address.uri, autocommit=True)

    def _prepare(self, cursor: Any) -> None:
        cursor.execute("BEGIN READ ONLY")

    def _tables(self, cursor: Any) -> dict[str, tuple[str, ...]]:
        cursor.execute(_TABLES)
        found = cursor.fetchall()
        bare = {name: (schema, name) for schema, name, is_visible in found if is_visible}
        return bare | {f"{schema}.{name}": (schema, name) for schema, name, _ in found}

    def _columns(self, cursor: Any, named: str, aliases: list[str]) -> list[Selected]:
        types = ", ".join(f"pg_typeof({alias})::text" for alias in aliases)
        no_rows = "(SELECT * FROM oddrows_rows LIMIT 0) AS given"
        cursor.execute(f"{named} SELECT {types} FROM (SELECT) AS one LEFT JOIN {no_rows} ON true")
        kinds = [cells[0].as_py() for cells in cursor.fetch_arrow_table().columns]
        return list(map(_selected, aliases, kinds))


def _selected(column: str, kind: str) -> Selected:
    """The driver gives money in cents and types that it does not know as bytes, so the server
    writes those as text."""
    if kind in _NATIVE:
        return [column], from_arrow
    if kind in _TIMES:
        cases = [f"isfinite({column}) THEN {column}", f"NOT isfinite({column}) THEN {column}::text"]
        return [f"CASE WHEN {case} END" for case in cases], _times
    if kind == "interval":
        return [f"extract(epoch FROM {column})::float8"], from_arrow
    if kind in ("numeric", "money"):
        return [f"{column}::numeric::text"], _numbers
    return [f"{column}::text"], from_arrow


def _numbers(array: Any) -> Converted:
    texts = pl.Series(array)
    return Converted(
        texts, texts.cast(pl.Float64, strict=False).is_finite().fill_null(False).to_numpy()
    )


def _times(finite: Any, infinite: Any) -> Converted:
    times = from_arrow(finite)
    if infinite.null_count == len(infinite):
        return times
    return Converted(pl.select(pl.coalesce(as_text(times.cells), pl.Series(infinite))).to_series())
