"""``oddrows fix``."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from oddrows.cli.console import note, notes, show
from oddrows.cli.options import OUTPUT, TableOptions, runner_options, table_options
from oddrows.cli.results import (
    accept_option,
    decisions_option,
    json_option,
    show_lines,
    text_width,
    top_option,
)
from oddrows.cli.scanning import ScanOptions, scan_options
from oddrows.errors import InputError

if TYPE_CHECKING:
    from oddrows.compute.running import Runner


@click.command("fix")
@click.argument("file")
@click.option("--out", type=OUTPUT, required=True, metavar="F", help="The fixed copy of FILE.")
@decisions_option
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    default=0.9,
    show_default=True,
    metavar="P",
    help="Apply the suggestions that are at least this sure.",
)
@click.option("--log", type=OUTPUT, metavar="F", help="List each change, with its reason.")
@click.option("--ask", is_flag=True, help="Ask about cells first, and keep the answers.")
@accept_option
@top_option
@json_option
@scan_options
@table_options
@runner_options
def command(
    file: str,
    out: Path,
    decisions: Path | None,
    min_probability: float,
    log: Path | None,
    ask: bool,
    accept: Path | None,
    top: int,
    as_json: bool,
    how: ScanOptions,
    options: TableOptions,
    runner: "Runner",
) -> None:
    """Write a copy of FILE with its wrong cells mended, and nothing else changed."""
    from oddrows.api.fixing import apply_fixes
    from oddrows.api.scan import read_decisions
    from oddrows.cli.asking import interview
    from oddrows.compute.atomic import check_outputs, together
    from oddrows.compute.paths import resolve
    from oddrows.findings.fixing import check_probability, log_frame
    from oddrows.report import machine
    from oddrows.report.terminal.fixes import fix_lines
    from oddrows.tables.rewriting.files import check_rewritable, rewrite_file
    from oddrows.tables.wording import counted
    from oddrows.tables.writing import check_format, write_frames

    check_probability(min_probability)
    check_format(log)
    if ask and as_json:
        raise InputError("--ask needs the terminal, which --json keeps for its object")
    if ask:
        decisions = decisions or out.with_name(f"{out.name}.decisions.csv")
        check_outputs([out, log, decisions], [file, accept])
    check_outputs([out, log], [file, accept, decisions])
    is_new = ask and decisions is not None and not resolve(decisions).exists()
    decided = read_decisions(accept, None if is_new else decisions)
    table = options.read(file)
    check_rewritable(table, out)
    outcome = how.scan(table, options, decided, runner)._outcome
    if ask and decisions is not None:
        outcome = interview(outcome, decisions, min_probability)
    with together(table.origin.inputs):
        fixes, remarks = apply_fixes(
            outcome, min_probability, lambda edits: rewrite_file(table, edits, out)
        )
        if log:
            write_frames(log, [log_frame(outcome, fixes)])
    if as_json:
        show(machine.as_json("fix", **machine.fix_object(outcome, fixes)))
    else:
        show_lines(fix_lines(outcome, fixes, top, text_width()))
    if count := outcome.examples.unapplied:
        note(
            f"For {counted(count, 'decision')} the row has another value, so the line only teaches."
        )
    notes([*remarks, *fixes.refusals])
    for path in filter(None, (out, log)):
        note(f"Wrote {path}.")
