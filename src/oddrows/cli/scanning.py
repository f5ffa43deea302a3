"""The options of the commands that fit a scan."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from oddrows.cli.console import describe_input
from oddrows.cli.options import Command, TableOptions

if TYPE_CHECKING:
    from oddrows.api.result import ScanResult
    from oddrows.compute.running import Runner
    from oddrows.findings.outcome import Decision
    from oddrows.tables.table import Table


@dataclass(frozen=True)
class ScanOptions:
    false_alarm: float
    entity: str | None
    time: str | None

    def scan(
        self,
        table: "Table",
        options: TableOptions,
        decisions: Sequence["Decision"],
        runner: "Runner",
    ) -> "ScanResult":
        from oddrows.api.scan import scan_encoded
        from oddrows.profile.encoding import encode

        encoded = encode(
            table, needs_typed=False, entity=self.entity, time=self.time, **options.typing
        )
        describe_input(table, encoded, checks_text=True)
        return scan_encoded(table, encoded, self.false_alarm, decisions, runner)


def scan_options(command: Command) -> Command:
    """Add them; the command receives them as ``how``."""

    @click.option(
        "--false-alarm",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        default=0.01,
        show_default=True,
        metavar="P",
        help="The chance of any flag in a table with nothing odd.",
    )
    @click.option(
        "--entity", metavar="COL", help="The recurring card, user or machine.  [default: guessed]"
    )
    @click.option("--time", metavar="COL", help="When each row happened.  [default: guessed]")
    @wraps(command)
    def with_options(**arguments: Any) -> Any:
        chosen = {name: arguments.pop(name) for name in ScanOptions.__dataclass_fields__}
        return command(how=ScanOptions(**chosen), **arguments)

    return with_options
