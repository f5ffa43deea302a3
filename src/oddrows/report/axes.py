"""From values to places along a plot's side, in percent."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

Wording = Callable[[float], str]

LARGEST = 1e300
"""Values are clipped to this, so that their differences stay finite."""

_FAR = 3
"""A value this many times the ordinary range away from it lies behind a break in the axis."""
_MARGIN = 3.0
_BREAK_WIDTH = 14.0
_TAIL_WIDTH = 10.0
_CHARACTERS_PER_AXIS = 42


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
        return np.interp(values, self.knots, self.places)

    def ticked(self, values: list[float], wording: Wording) -> "Axis":
        """With a tick at each value, or at as many as there is room for."""
        ticks = list({wording(value): float(self.place(value)) for value in values}.items())
        while len(ticks) > 1 and _crowded(ticks):
            ticks = ticks[::2]
        kept = tuple(Tick(place, text) for text, place in ticks)
        return Axis(self.title, self.knots, self.places, kept, self.breaks)


def straight_axis(title: str, low: float, high: float, margin: float = 0.0) -> Axis:
    if low == high:
        return Axis(title, (low,), (50.0,))
    return Axis(title, (low, high), (margin, 100 - margin))


def broken_axis(title: str, low: float, high: float, odd: np.ndarray) -> Axis:
    """Room for the ordinary range, however far outside it the ``odd`` values are."""
    below, low_break = _side(-low, high - low, -odd[odd < low])
    above, high_break = _side(high, high - low, odd[odd > high])
    knots = {-value: _MARGIN + inset for value, inset in below.items()}
    knots |= {value: 100 - _MARGIN - inset for value, inset in above.items()}
    if len(knots) == 1:
        return straight_axis(title, low, low)
    breaks = [_MARGIN + inset for inset in low_break]
    breaks += [100 - _MARGIN - inset for inset in high_break]
    values = sorted(knots)
    return Axis(title, tuple(values), tuple(knots[value] for value in values), (), tuple(breaks))


def _side(edge: float, size: float, outside: np.ndarray) -> tuple[dict[float, float], list[float]]:
    """The knots and breaks at the high end of an axis, by their distance from that end."""
    far = outside[outside - edge > _FAR * size] if size else outside[:0]
    near_end = float(outside[outside < far.min(initial=np.inf)].max(initial=edge))
    if not len(far):
        return ({near_end: 0.0} if size or len(outside) else {}), []
    tail = _TAIL_WIDTH * (far.min() < far.max())
    knots = {near_end: tail + _BREAK_WIDTH, float(far.min()): tail, float(far.max()): 0.0}
    return knots, [tail + _BREAK_WIDTH / 2]


def round_step(least: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is at least ``least``."""
    power = 10.0 ** math.floor(math.log10(max(least, 1 / LARGEST)))
    return next(step for times in (1, 2, 5, 10, 20) if (step := times * power) >= least)


def round_values(low: float, high: float, most: int = 6, whole: bool = False) -> list[float]:
    """Up to about ``most`` round numbers in a range."""
    step = max(round_step((high - low) / most), whole, math.ulp(max(-low, high)))
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [times * step for times in range(first, last + 1)] if low < high else [low]


def brief(value: float) -> str:
    """A round number in few characters."""
    for size, letter in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if 10 * size <= abs(value) < 1e15 and value % (size / 10) == 0:
            return f"{value / size:g}{letter}"
    return f"{value + 0.0:.10g}"


def _crowded(ticks: list[tuple[str, float]]) -> bool:
    width = (max(len(text) for text, _ in ticks) + 1) * 100 / _CHARACTERS_PER_AXIS
    return bool(np.diff([place for _, place in ticks]).min() < width)
