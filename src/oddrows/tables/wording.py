"""Pieces of the sentences that notes and errors are made of."""

from collections.abc import Iterable


def shortened(text: str, most: int = 40) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def listed(names: Iterable[object], most: int = 8) -> str:
    """``a, b and 3 more``."""
    words = [shortened(str(name)) for name in names]
    if len(words) > most + 1:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return ", ".join(words)
