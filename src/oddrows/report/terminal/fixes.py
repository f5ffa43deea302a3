"""What ``fix`` changed and what it left, by cause."""

from collections.abc import Iterator

import numpy as np

from oddrows.checks.common.wording import shown
from oddrows.findings.fixing import Fixes
from oddrows.findings.outcome import Outcome
from oddrows.report.terminal.lines import Line, wrapped
from oddrows.report.wording import joined
from oddrows.tables.wording import counted

_EXAMPLES = 3


def fix_lines(outcome: Outcome, fixes: Fixes, top: int, width: int) -> Iterator[Line]:
    changes, findings = fixes.changes, outcome.findings
    done = [f"changed {counted(len(changes), 'cell')} in {counted(changes['row'].n_unique())}"]
    done = done * bool(len(changes)) + [f"removed {counted(len(fixes.removed))}"] * bool(
        len(fixes.removed)
    )
    yield Line(f"{joined(done or ['changed nothing']).capitalize()}.", "bold")
    causes = sorted(changes.partition_by("finding", as_dict=True).items())
    for (index,), cells in causes[:top]:
        pairs = (
            cells.group_by("value", "suggestion")
            .len()
            .sort("len", "value", descending=[True, False])
        )
        examples = [f"{shown(old)} -> {shown(new)}" for old, new, _ in pairs[:_EXAMPLES].rows()]
        examples += ["..."] * (len(pairs) > _EXAMPLES)
        what = f"{shown(str(findings[index].blamed))}: "
        yield from wrapped(f"{what}{', '.join(examples)}", width, f"{len(cells):>7,}  ", " " * 9)
    yield from _more(len(causes) - top)
    left = np.flatnonzero(fixes.left).tolist()
    if left:
        yield from (Line(), Line(f"Left for a person: {counted(len(left), 'finding')}.", "bold"))
    for index in left[:top]:
        finding = findings[index]
        why = {"file": "about the whole file", "unusual": "unusual, may be true"}.get(finding.level)
        why = why or "a likely error, with no sure fix"
        yield from wrapped(f"{finding.title} ({why})", width, f"{fixes.left[index]:>7,}  ", " " * 9)
    yield from _more(len(left) - top)


def _more(count: int) -> Iterator[Line]:
    if count > 0:
        yield Line(f"{' ' * 9}and {count:,} more.", "dim")
