"""One finding about a whole batch."""

from dataclasses import dataclass

from oddrows.checks.pictures import Change


@dataclass(frozen=True)
class Difference:
    kind: str
    columns: tuple[str, ...]
    title: str
    sentence: str
    evidence: float
    picture: Change | None = None


CERTAIN = 100.0
"""The evidence of what needs no statistics, such as a missing column: past any cut."""


def percent(share: float) -> str:
    """Never 0% for some rows, nor 100% for most."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "under 1%" if share < 0.5 else "over 99%"
    return f"{share:.0%}"
