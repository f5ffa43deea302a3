"""Pictures of numbers: where the ordinary ones lie, and how far off the odd one is."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from oddrows.checks.pictures import Distribution, Scale
from oddrows.findings.outcome import Outcome
from oddrows.profile.display import format_value
from oddrows.profile.schema import Column
from oddrows.report.html.axes import (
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
from oddrows.report.html.plots import Pin, Plot, Shape, bars, dots

_BINS = 50
_SCORE_BINS = 50
_LOWEST_BAR = 2.5
_HIGHEST_BAR = 90.0
_NOISE = 1e-9
"""The rounding noise of an exact relation is no spread worth a picture."""


class _Spread(NamedTuple):
    """Finite numbers, among them the ``own`` one, and the range of those that are ordinary."""

    numbers: np.ndarray
    low: float
    high: float
    own: float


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
    return Plot(f"Scores of all {outcome.rows.here(len(scores))}", x, y, tuple(shapes))


def _bounded(numbers: np.ndarray | list[float]) -> np.ndarray:
    return np.clip(numbers, -LARGEST, LARGEST)


def _is_whole(spread: _Spread) -> bool:
    numbers = np.append(spread.numbers, [spread.low, spread.high])
    return bool((numbers == np.rint(numbers)).all())


def ticks_for(scale: Scale, whole: bool = False) -> Ticks:
    if scale == "number":
        return partial(number_ticks, whole=whole)
    return _date_ticks if scale == "date" else log_ticks


def _date_ticks(low: float, high: float) -> dict[str, float]:
    days = round_values(low, high, whole=high - low > 2)
    return {format_value(Column("", "date"), day): day for day in days}


def histogram(picture: Distribution) -> Plot | None:
    """None where there is nothing to compare with, as among too few new rows."""
    numbers = _bounded(picture.values[np.isfinite(picture.values)])
    ends = _bounded([picture.low, picture.high, picture.own])
    if not len(numbers) or np.isnan(ends).any():
        return None
    if ends[1] - ends[0] < (grain := abs(ends[2] - ends[0]) * _NOISE):
        numbers, ends = (np.rint(_bounded(each / grain)) * grain for each in (numbers, ends))
    spread = _Spread(numbers, *ends.tolist())
    ticks = ticks_for(picture.scale, _is_whole(spread))
    return _histogram(picture.caption, spread, ticks, picture.own_label, picture.usual_label)


def _histogram(caption: str, spread: _Spread, ticks: Ticks, own: str, usual: str) -> Plot:
    is_usual = (spread.numbers >= spread.low) & (spread.numbers <= spread.high)
    outside = spread.numbers[~is_usual]
    x = broken_axis("", spread.low, spread.high, np.append(outside, spread.own), ticks)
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
    # The pin sits on the axis, since any height would read as a count.
    pin = Pin(float(x.place(spread.own)), 0.0, own)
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
