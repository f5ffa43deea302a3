"""Pictures of numbers: where the ordinary ones lie, and how far off the odd one is."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from oddrows.findings.finding import Finding
from oddrows.findings.outcome import Outcome
from oddrows.findings.phrases import formula, span, with_context
from oddrows.findings.relations import Relation
from oddrows.profile.display import format_value
from oddrows.profile.schema import Column
from oddrows.report.axes import (
    LARGEST,
    Axis,
    Tick,
    Ticks,
    broken_axis,
    log_ticks,
    number_ticks,
    round_step,
    round_values,
    straight_axis,
)
from oddrows.report.excerpts import counted_rows
from oddrows.report.plots import Pin, Plot, Shape, bars, dots

_BINS = 50
_SCORE_BINS = 50
_LOWEST_BAR = 2.5
_HIGHEST_BAR = 90.0
_PIN_HEIGHT = 70.0


class _Spread(NamedTuple):
    """Finite numbers, among them the ``own`` one, and the range of those that are ordinary."""

    numbers: np.ndarray
    low: float
    high: float
    own: float


def number_picture(outcome: Outcome, finding: Finding) -> Plot | None:
    """None where there is nothing to compare with, as in a relation among too few new rows."""
    if finding.relation is not None:
        return _relation_picture(outcome, finding, finding.relation)
    if (usual := finding.usual) is None:
        return None
    values, column = outcome.encoded.values, outcome.encoded.schema.columns[finding.odd]
    numbers = values[finding.odd]
    similar = ~np.isnan(numbers)
    for condition in finding.context:
        similar &= condition.holds(values[condition.column])
    group = f"{counted_rows(outcome, int(similar.sum()))}{with_context(finding.context)}"
    own = float(numbers[finding.rows[0]])
    spread = _Spread(_bounded(numbers[similar]), *_bounded([usual.low, usual.high, own]).tolist())
    ticks = partial(number_ticks, whole=_is_whole(spread))
    return _histogram(
        f"{column.name} in {group}",
        spread,
        partial(_date_ticks, column) if column.kind == "date" else ticks,
        format_value(column, own),
        f"usual: {span(column, usual.low, usual.high)}",
    )


def score_picture(outcome: Outcome) -> Plot:
    """Counts are on a log scale, or the few unusual rows would not show."""
    scores = _bounded(outcome.scores)
    low, high = float(scores.min()), float(np.quantile(scores, 0.99))
    x = broken_axis("score", low, high, scores[scores > high], partial(number_ticks, most=8))
    bins = (x.place(scores) * _SCORE_BINS / 100).astype(np.intp)
    counts, odd = np.bincount(bins), np.bincount(bins[outcome.flagged])
    top = math.log10(max(counts.max(), 10))
    y = straight_axis("rows (log scale)", -0.3, top + 0.1).ticked(log_ticks(0, top))
    width, held = 100 / _SCORE_BINS, np.flatnonzero(counts)
    heights = y.place(np.log10(counts[held]))
    shapes = [
        Shape(
            "bars", bars(held * width, (held + 0.9) * width, heights), "all rows" * bool(len(odd))
        )
    ]
    if len(held := np.flatnonzero(odd)):
        places = (held + 0.45) * width, y.place(np.log10(odd[held]))
        shapes.append(Shape("odd-dots", dots(*places), "those with a finding"))
    if x.breaks:
        x = replace(x, ticks=(*x.ticks, Tick(x.places[-1], f"{scores.max():,.0f}")))
    return Plot(f"Scores of all {counted_rows(outcome, len(scores))}", x, y, tuple(shapes))


def _bounded(numbers: np.ndarray | list[float]) -> np.ndarray:
    return np.clip(numbers, -LARGEST, LARGEST)


def _is_whole(spread: _Spread) -> bool:
    numbers = np.append(spread.numbers, [spread.low, spread.high])
    return bool((numbers == np.rint(numbers)).all())


def _date_ticks(column: Column, low: float, high: float) -> dict[str, float]:
    days = round_values(low, high, whole=high - low > 2)
    return {format_value(column, day): day for day in days}


def _histogram(caption: str, spread: _Spread, ticks: Ticks, own: str, usual: str = "") -> Plot:
    is_usual = (spread.numbers >= spread.low) & (spread.numbers <= spread.high)
    outside = spread.numbers[~is_usual]
    x = broken_axis("", spread.low, spread.high, outside, ticks)
    left, right, counts = _bins(spread._replace(numbers=spread.numbers[is_usual]), x)
    strays, stray_counts = np.unique(np.rint(x.place(outside)), return_counts=True)
    left, right = np.append(left, strays - 0.6), np.append(right, strays + 0.6)
    counts = np.append(counts, stray_counts)
    most = int(counts.max())
    y = straight_axis("rows", 0, most * 100 / _HIGHEST_BAR)
    ends = x.place(np.array([spread.low, spread.high]))
    shapes = (
        Shape("band", bars(ends[:1] - 1.5, ends[1:] + 1.5, np.array([100.0])), usual),
        Shape("bars", bars(left, right, np.maximum(y.place(counts), _LOWEST_BAR))),
    )
    pin = Pin(float(x.place(spread.own)), _PIN_HEIGHT, own, stem=True)
    return Plot(caption, x, y.ticked(number_ticks(0, most, most=3, whole=True)), shapes, (pin,))


def _bins(usual: _Spread, x: Axis) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places of the sides of each bar that is not empty, and its count."""
    numbers, low, high, _ = usual
    room, whole = float(x.place(high) - x.place(low)), _is_whole(usual)
    step = max(round_step((high - low) / max(_BINS * room / 100, 1)), whole)
    counts = np.bincount(((numbers - low) / step).astype(np.intp))
    held = np.flatnonzero(counts)
    if not room or (whole and step == 1):
        middles, half = x.place(low + held), min(0.42 * room / (high - low), 1.5) if room else 1.5
        return middles - half, middles + half, counts[held]
    left, right = (x.place(np.minimum(low + (held + side) * step, high)) for side in (0, 1))
    return left, np.maximum(right - 0.3, left + 1), counts[held]


def _relation_picture(outcome: Outcome, finding: Finding, relation: Relation) -> Plot | None:
    """The ratio or difference that the finding's sentence gives. A scatter would hide a gap
    that is small beside the numbers' own range, such as an end two days before its start."""
    columns = outcome.encoded.schema.columns
    residuals = _bounded(relation.residuals(outcome.encoded.values))
    row, known = int(finding.rows[0]), ~np.isnan(residuals)
    ordinary = known & ~outcome.flagged
    ordinary[finding.rows] = False
    if not (ordinary.any() and known[row]):
        return None
    is_date = columns[finding.odd].kind == "date"
    own = f"{math.exp(min(residuals[row], 700)) if relation.logs else residuals[row]:.4g}"
    if relation.logs:
        residuals /= math.log(10)
    # The rounding noise of an exact relation is no spread worth a picture.
    grain = round_step(abs(residuals[row]) / 2_000)
    residuals = np.rint(_bounded(residuals / grain)) * grain
    low, high = float(residuals[ordinary].min()), float(residuals[ordinary].max())
    group = counted_rows(outcome, int(known.sum()))
    return _histogram(
        f"{formula(relation, columns)}{', in days,' * is_date} in {group}",
        _Spread(residuals[known], low, high, float(residuals[row])),
        log_ticks if relation.logs else number_ticks,
        own,
    )
