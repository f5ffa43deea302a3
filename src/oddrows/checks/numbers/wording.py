"""Ranges and slips in words and pictures."""

import math

import numpy as np

from oddrows.checks.common.wording import quoted, shown
from oddrows.checks.numbers.slips import DAYS_PER_CENTURY, FACTORS
from oddrows.checks.numbers.tally import column_of, values_of
from oddrows.checks.pictures import Distribution
from oddrows.checks.protocol import Profiled, Suspects
from oddrows.profile.display import format_apart, format_value
from oddrows.profile.schema import Column


def within(values: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    return (values >= low) & (values <= high)


def span(column: Column | None, low: float, high: float, *apart_from: float) -> str:
    """``3 to 5``, with the digits that tell its ends from some other values."""
    first, last = format_apart(column, (low, high, *apart_from))[:2]
    return first if first == last else f"{first} to {last}"


def range_words(column: Column, low: float, high: float, *apart_from: float) -> str:
    """``have kg from 3 to 5``."""
    return f"have {condition(column, low, high, *apart_from)}"


def condition(column: Column, low: float, high: float, *apart_from: float) -> str:
    ends = span(column, low, high, *apart_from)
    return f"{quoted(column.name)} {'=' if low == high else 'from'} {ends}"


def band_words(column: Column, edges: np.ndarray, band: int) -> str:
    """A band holds its start, and only the last one its end."""
    name, (start, end) = quoted(column.name), edges[band : band + 2].tolist()
    is_single = end - start == 1 and not (edges % 1).any() and band + 2 < len(edges)
    if is_single or end == math.nextafter(start, math.inf):
        return condition(column, start, start)
    if math.isinf(start):
        return f"{name} {'filled in' if math.isinf(end) else f'under {format_value(column, end)}'}"
    if math.isinf(end):
        return f"{name} over {format_value(column, start)}"
    first, last = format_apart(column, (start, end))
    return f"{name} from {first} to {'under ' * (band + 2 < len(edges))}{last}"


def joined(names: list[str] | tuple[str, ...]) -> str:
    *first, last = map(quoted, names)
    return f"{', '.join(first)} and {last}" if first else last


def usual_sentences(
    rows: Profiled,
    suspects: Suspects,
    name: str,
    counts: tuple[int, int],
    ends: tuple[float, float],
    context: str = "",
) -> list[str]:
    """Where the ordinary rows lie, given how many do and of how many, and where these do."""
    column, own = column_of(rows, name), values_of(rows, name)[suspects.rows]
    (inside, total), nearest = counts, own[np.abs(own - ends[0] / 2 - ends[1] / 2).argmin()]
    usual, context = range_words(column, *ends, nearest), f" with {context}" * bool(context)
    if inside == total - len(own) * rows.fitted:
        group = f"{'other ' * rows.fitted}{rows.counted(inside)}{context}"
        sentences = [f"The {group} {'all ' * (ends[0] == ends[1])}{usual}."]
    else:
        sentences = [f"Of the {rows.counted(total)}{context}, {inside:,} {usual}."]
    if own.min() < own.max():
        sentences.append(f"These {len(own):,} have {span(column, own.min(), own.max(), *ends)}.")
    return sentences


def slip_sentences(rows: Profiled, suspects: Suspects, at: int) -> list[str]:
    """What undoing a slip makes of one of some suspects; nothing if it has no suggestion."""
    if suspects.suggestions is None or (text := suspects.suggestions[at]) is None:
        return []
    column, row = column_of(rows, suspects.columns[0]), suspects.rows[at]
    own, undone = values_of(rows, column.name)[row], suspects.detail.right(row)
    if not text:
        return [f"{format_value(column, own)} often stands for a missing {column.kind}."]
    if column.kind == "date":
        years = 100 * round((own - undone) / DAYS_PER_CENTURY)
        how = f"{abs(years):,} years {'earlier' if years > 0 else 'later'}"
    elif own * undone < 0:
        how = "With the other sign"
    else:
        factor = float(FACTORS[np.abs(own / FACTORS - undone).argmin()])
        size = f"{max(factor, 1 / factor):,.7g}"
        how = f"{'Divided' if factor > 1 else 'Multiplied'} by {size}"
    return [f"{how}, {format_value(column, own)} would be {shown(text)}."]


def histogram(
    rows: Profiled,
    name: str,
    low: float,
    high: float,
    row: int,
    among: np.ndarray | None = None,
    context: str = "",
) -> Distribution:
    column, values = column_of(rows, name), values_of(rows, name)
    similar = values[~np.isnan(values) if among is None else among & ~np.isnan(values)]
    return Distribution(
        f"{name} in {rows.here(len(similar))}{f' with {context}' * bool(context)}",
        similar,
        low,
        high,
        float(values[row]),
        format_apart(column, (values[row], low, high))[0],
        f"usual: {span(column, low, high, values[row])}",
        "date" if column.kind == "date" else "number",
    )
