"""What ``scan``, ``explain`` and ``score`` share: options, and showing and writing a result."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from oddrows.cli.console import note, show
from oddrows.cli.options import OUTPUT, Command

if TYPE_CHECKING:
    from oddrows.api.scan import ScanResult
    from oddrows.findings.accepting import Accepted
    from oddrows.report.terminal.lines import Line

FINDINGS_STATUS = 1

false_alarm_option = click.option(
    "--false-alarm",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.01,
    show_default=True,
    metavar="P",
    help="The chance of any flag in a table with nothing odd.",
)


@dataclass(frozen=True)
class ResultOptions:
    """What the user wants done with the findings."""

    out: Path | None
    report: Path | None
    top: int
    accept: Path | None
    write_accept: Path | None
    fail_on_findings: bool

    def prepare(self, inputs: list[Any], *other_outputs: Path | None) -> list["Accepted"]:
        """Refuse bad outputs before any work is done, and read the accept file."""
        from oddrows.compute.atomic import check_outputs
        from oddrows.findings.accepting import read_accepted
        from oddrows.tables.writing import check_format

        check_format(self.out)
        outputs = [self.out, self.report, self.write_accept, *other_outputs]
        check_outputs(outputs, [*inputs, self.accept])
        return read_accepted(self.accept) if self.accept else []

    def deliver(self, result: "ScanResult", save: Path | None = None) -> None:
        """Write the files first, so that a closed pipe cannot lose them."""
        from oddrows.api import storage
        from oddrows.compute.atomic import together
        from oddrows.report.terminal.scan import summary_lines

        with together():
            if save:
                storage.save(result.model, save)
            if self.out:
                result.write(self.out)
            if self.report:
                result.to_html(self.report)
            if self.write_accept:
                result.write_accept(self.write_accept)
        if save:
            note(f"Saved the model to {save}.")
        outcome = result._outcome
        show_lines(summary_lines(outcome, 1, self.top, text_width()))
        if len(outcome.findings) > self.top and not (self.out or self.report):
            note("Raise --top to see more, or write them all with --out or --report.")
        self.finish(bool(len(outcome.findings)))

    def finish(self, any_flagged: bool) -> None:
        for path in filter(None, (self.out, self.report, self.write_accept)):
            note(f"Wrote {path}.")
        if self.fail_on_findings and any_flagged:
            click.get_current_context().exit(FINDINGS_STATUS)


def result_options(command: Command) -> Command:
    """Add the options on findings; the command receives them as ``wanted``."""

    @click.option(
        "--out",
        type=OUTPUT,
        metavar="F",
        help="Write a line per row: .csv, .jsonl, .parquet, or .xlsx with odd cells highlighted.",
    )
    @click.option("--report", type=OUTPUT, metavar="F.html", help="Write a report to pass on.")
    @click.option(
        "--top",
        type=click.IntRange(min=0),
        default=10,
        show_default=True,
        metavar="N",
        help="How many findings to print.",
    )
    @click.option(
        "--accept",
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="F",
        help="A file of findings that are fine, one per line: sex = Male, relationship = Wife",
    )
    @click.option(
        "--write-accept",
        type=OUTPUT,
        metavar="F",
        help="Write all findings as a file to edit and pass to --accept.",
    )
    @click.option(
        "--fail-on-findings", is_flag=True, help="Exit with status 1 if a row is flagged."
    )
    @wraps(command)
    def with_options(**arguments: Any) -> Any:
        chosen = {name: arguments.pop(name) for name in ResultOptions.__dataclass_fields__}
        return command(wanted=ResultOptions(**chosen), **arguments)

    return with_options


def text_width() -> int:
    return max(min(shutil.get_terminal_size().columns, 100), 40)


def show_lines(lines: Iterable["Line"]) -> None:
    for line in lines:
        show(line.text, bold=line.style == "bold", dim=line.style == "dim")
