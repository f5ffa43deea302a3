"""From values to places along a plot's side, in percent."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

Ticks = Callable[[float, float], dict[str, float]]
"""From a range to the values that deserve a tick in it, rising, by their text."""

LARGEST = 1e300
"""Values are clipped to this, so that their differences stay finite."""

_FAR = 3
"""A value this many times the ordinary range away from it lies behind a break in the axis."""
_MARGIN = 3.0
_BREAK_WIDTH = 18.0
_TAIL_WIDTH = 10.0
_CHARACTERS_PER_AXIS = 44


class Tick(NamedTuple):
    place: float
    text: str


@dataclass(frozen=True, eq=False)
class Axis:
    """Straight from each knot to the next."""

    title: str
    knots: tuple[float, ...]
    places: tuple[float, ...]
    ticks: tuple[Tick, ...] = ()
    breaks: tuple[float, ...] = ()
    """The places where a long stretch is cut out."""

    def place(self, values: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(values, self.knots, self.places))

    def ticked(self, values: dict[str, float]) -> "Axis":
        """With a tick at each value, or at as many as there is room for."""
        ticks = [Tick(float(self.place(value)), text) for text, value in values.items()]
        while len(ticks) > 1 and _crowded(ticks):
            ticks = ticks[::2]
        return replace(self, ticks=tuple(ticks))


def straight_axis(title: str, low: float, high: float, margin: float = 0.0) -> Axis:
    if low == high:
        return Axis(title, (low,), (50.0,))
    return Axis(title, (low, high), (margin, 100 - margin))


def broken_axis(title: str, low: float, high: float, outside: np.ndarray, ticks: Ticks) -> Axis:
    """Room for the ordinary range, however far ``outside`` it other values are."""
    gaps = np.maximum(low - outside, outside - high)
    reach = _FAR * (high - low or float(gaps.min(initial=LARGEST)))
    near = np.append(outside[gaps <= reach], [low, high])
    low, high = float(near.min()), float(near.max())
    below, above = _tail(-low, -outside[outside < low]), _tail(high, outside[outside > high])
    places = {-value: _MARGIN + inset for value, inset in below.items()}
    places |= {value: 100 - _MARGIN - inset for value, inset in above.items()}
    if len(places) == 1:
        return straight_axis(title, low, low).ticked(ticks(low, low))
    breaks = [places[low] - _BREAK_WIDTH / 2] if len(below) > 1 else []
    breaks += [places[high] + _BREAK_WIDTH / 2] if len(above) > 1 else []
    knots = tuple(sorted(places))
    axis = Axis(title, knots, tuple(map(places.__getitem__, knots)), breaks=tuple(breaks))
    return axis.ticked(ticks(low, high))


def _tail(edge: float, far: np.ndarray) -> dict[float, float]:
    """The knots at the high end of an axis, each with its distance from that end."""
    if not len(far):
        return {edge: 0.0}
    width = _TAIL_WIDTH if far.min() < far.max() else 0.0
    return {edge: width + _BREAK_WIDTH, float(far.min()): width, float(far.max()): 0.0}


def round_step(least: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is at least ``least``."""
    power = 10.0 ** math.floor(math.log10(max(least, 1 / LARGEST)))
    return next(step for times in (1, 2, 5, 10, 20) if (step := times * power) >= least)


def round_values(low: float, high: float, most: int = 6, whole: bool = False) -> list[float]:
    """Up to about ``most`` round numbers in a range."""
    if low == high:
        return [low]
    step = max(round_step((high - low) / most), whole, math.ulp(max(-low, high)))
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [float(times * step) for times in range(first, last + 1)]


def number_ticks(low: float, high: float, most: int = 6, whole: bool = False) -> dict[str, float]:
    values = round_values(low, high, most, whole)
    return dict(zip(_brief(values), values, strict=True))


def log_ticks(low: float, high: float) -> dict[str, float]:
    """For an axis of logarithms to the base 10."""
    low, high = max(low, -300), min(high, 300)
    if len(powers := round_values(low, high, whole=True)) > 1:
        return {_brief([10.0**power])[0]: power for power in powers}
    decades = range(math.floor(low), math.floor(high) + 1)
    near = [times * 10.0**power for power in decades for times in (1, 3)]
    values = [value for value in near if low <= math.log10(value) <= high]
    if len(values) < 2:
        values = [float(f"{value:.4g}") for value in round_values(10**low, 10**high, most=4)]
    return dict(zip(_brief(values), map(math.log10, values), strict=True))


def _brief(values: list[float]) -> list[str]:
    """Round numbers in few characters, and all in one unit."""
    largest = max(map(abs, values), default=0)
    for size, letter in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if 10 * size <= largest < 1e13 and all(value % (size / 10) == 0 for value in values):
            return [f"{value / size:.10g}{letter}" if value else "0" for value in values]
    return [f"{value + 0.0:.10g}" for value in values]


def _crowded(ticks: Iterable[Tick]) -> bool:
    places, texts = zip(*ticks, strict=True)
    return bool(np.diff(places).min() < (max(map(len, texts)) + 1) * 100 / _CHARACTERS_PER_AXIS)
