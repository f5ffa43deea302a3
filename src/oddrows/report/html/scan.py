"""The report of a scan: a page to pass on, or its compact form for a notebook."""

from oddrows.findings.outcome import Outcome
from oddrows.report.html.contents import Room, contents_of
from oddrows.report.html.pages import render

MOST_BYTES = 4_500_000

_COMPACT = Room(findings=8, with_evidence=8, near_misses=3, unusual_rows=0)
_MOST_FINDINGS = 1_000
_EVIDENCE = (30, 500)
_VALUES_FOR_EVIDENCE = 600_000_000
_COST_OF_A_NUMBER = 8


def render_scan(outcome: Outcome, compact: bool = False) -> str:
    """Rows count from 1 in a page, as in files, and from 0 in a notebook, as in Python."""
    if compact:
        room = _COMPACT._replace(near_misses=0) if len(outcome.findings) else _COMPACT
        return render("compact.html", scan=contents_of(outcome, room, first_row=0))
    room = Room(
        _MOST_FINDINGS,
        _affordable_evidence(outcome),
        near_misses=6,
        unusual_rows=15,
        characters_of_cells=MOST_BYTES // 3,
    )
    while True:
        page = render("scan.html", scan=contents_of(outcome, room, first_row=1))
        if (size := len(page.encode())) <= MOST_BYTES or not room.findings:
            return page
        share = 0.8 * MOST_BYTES / size
        fewer = int(min(room.findings, len(outcome.findings)) * share)
        room = room._replace(
            characters_of_cells=int(room.characters_of_cells * share),
            findings=fewer,
            with_evidence=int(min(room.with_evidence * share, fewer)),
        )


def _affordable_evidence(outcome: Outcome) -> int:
    """Each picture takes a few passes over the rows, and typical rows one over many cells."""
    rows, columns = len(outcome.encoded), outcome.encoded.schema.columns
    per_row = sum(1 if column.kind == "category" else _COST_OF_A_NUMBER for column in columns)
    values = 4 * rows + min(rows, 20_000) * per_row
    return min(max(_VALUES_FOR_EVIDENCE // max(values, 1), _EVIDENCE[0]), _EVIDENCE[1])
