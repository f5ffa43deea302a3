"""Results as the objects that ``--json`` prints. Rows count from 1."""

import json
import math
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from oddrows.findings.finding import Finding
from oddrows.findings.fixing import Fixes
from oddrows.findings.outcome import Outcome
from oddrows.report.summary import summarise, verdict
from oddrows.tables.table import Table
from oddrows.tables.wording import counted

VERSION = 1
"""Keys may be added within a version; none is removed or changes its meaning."""
MOST_LISTED = 1_000


def as_json(command: str, **content: Any) -> str:
    return json.dumps(_plain({"version": VERSION, "command": command, **content}), allow_nan=False)


def scan_object(outcome: Outcome) -> dict[str, Any]:
    summary = summarise(outcome)
    return {
        "source": outcome.table.source,
        "rows": outcome.size,
        "flagged_rows": outcome.flagged_rows,
        "verdict": summary.verdict,
        "counts": {**summary.findings, "accepted": summary.accepted},
        "tolerated": [asdict(each) for each in outcome.tolerated],
        "wrong_cells": summary.wrong_cells,
        "unusual_cells": summary.unusual_cells,
        "findings": [_finding(each) for each in outcome.findings[:MOST_LISTED]],
        "left_out": summary.left_out,
        "notes": [*outcome.table.notes, *outcome.encoded.notes, *summary.scope],
    }


def fix_object(outcome: Outcome, fixes: Fixes) -> dict[str, Any]:
    changed = np.bincount(fixes.changes["finding"], minlength=len(outcome.findings))
    found = scan_object(outcome)
    for finding, some, left in zip(found["findings"], changed, fixes.left, strict=False):
        finding |= {"changed": some, "left": left}
    return found | {"changed_cells": len(fixes.changes), "removed_rows": len(fixes.removed)}


def judged_object(judged: pl.DataFrame, table: Table) -> dict[str, Any]:
    """The verdicts of a trained model."""
    flagged = judged.filter("flagged").sort("score", descending=True, maintain_order=True)
    return {
        "source": table.source,
        "rows": len(table),
        "flagged_rows": len(flagged),
        "verdict": verdict(len(flagged), counted(len(table))),
        "flagged": flagged.drop("flagged").head(MOST_LISTED).to_dicts(),
        "notes": table.notes,
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "level": finding.level,
        "kind": finding.kind,
        "check": finding.check,
        "column": finding.blamed,
        "columns": finding.columns,
        "values": finding.values,
        "row_count": len(finding.rows),
        "rows": (finding.positions[:MOST_LISTED] + 1).tolist(),
        "probability": finding.probability,
        "surprise": finding.surprise,
        "seen": finding.why.seen,
        "expected": finding.why.expected,
        "reason": finding.reason,
    }


def _plain(value: Any) -> Any:
    """JSON has no NumPy types, and no infinity or NaN."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
