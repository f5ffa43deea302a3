"""Plots as plain data: two axes, shapes to draw between them, and pins that point at values.

Shapes are SVG paths in a square of ``SIDE`` units, which the page stretches to the room it has.
Text is placed in percent instead, so that it keeps its size on a phone.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from oddrows.report.html.axes import Axis

SIDE = 1000


class Shape(NamedTuple):
    style: str
    path: str
    legend: str = ""


class Pin(NamedTuple):
    x: float
    y: float
    text: str = ""


@dataclass(frozen=True)
class Plot:
    form: ClassVar[str] = "plot"
    caption: str
    x: Axis
    y: Axis
    shapes: tuple[Shape, ...]
    pins: tuple[Pin, ...] = ()


def line(x: np.ndarray, y: np.ndarray) -> str:
    """A path through places, which like all those below are in percent from the lower left."""
    return "M" + " ".join(f"{right},{down}" for right, down in _units(x, y))


def rings(outlines: Iterable[np.ndarray]) -> str:
    return "".join(f"{line(*outline.T)}z" for outline in outlines)


def dots(x: np.ndarray, y: np.ndarray) -> str:
    """Lines of no length, whose caps stay round however the plot is stretched."""
    return "".join(f"M{right},{down}h0" for right, down in dict.fromkeys(_units(x, y)))


def crosses(x: np.ndarray, y: np.ndarray) -> str:
    places = dict.fromkeys(_units(x, y))
    return "".join(f"M{right - 7},{down - 8}l14,16m0,-16l-14,16" for right, down in places)


def bars(left: np.ndarray, right: np.ndarray, heights: np.ndarray) -> str:
    corners = zip(_units(left, heights), _units(right, heights), strict=True)
    return "".join(f"M{start},{SIDE}V{top}H{end}V{SIDE}z" for (start, top), (end, _) in corners)


def _units(x: np.ndarray, y: np.ndarray) -> list[tuple[int, int]]:
    right, down = np.rint(np.array([x, 100 - np.asarray(y)]) * SIDE / 100).astype(int).tolist()
    return list(zip(right, down, strict=True))
