"""Handing fixes to whatever rewrites a file or a frame."""

from collections.abc import Callable
from typing import TypeVar

from oddrows.findings.fixing import Fixes, choose_fixes
from oddrows.findings.outcome import Outcome
from oddrows.tables.rewriting.edits import Edits, Refused

Rewritten = TypeVar("Rewritten")


def apply_fixes(
    outcome: Outcome, least: float, rewrite: Callable[[Edits], Rewritten]
) -> tuple[Fixes, Rewritten]:
    """A suggestion that the source cannot hold is left for a person; a decision is an error."""
    refused: dict[tuple[int, str], str] = {}
    while True:
        fixes = choose_fixes(outcome, least, refused)
        cells = fixes.changes.select("row", "column", "suggestion").iter_rows()
        edits = Edits({(row, name): text for row, name, text in cells}, fixes.removed.tolist())
        try:
            return fixes, rewrite(edits)
        except Refused as refusal:
            is_decided = any(row in outcome.examples.applied(name) for row, name in refusal.changes)
            if refusal.removals or is_decided:
                raise
            refused |= refusal.changes
