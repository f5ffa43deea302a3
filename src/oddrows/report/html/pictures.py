"""The pictures of reasons, laid out for the page."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from oddrows.checks.pictures import Change, Counts, CrossTable, Distribution, Picture, Timeline
from oddrows.report.html.axes import number_ticks, straight_axis
from oddrows.report.html.distributions import histogram, ticks_for
from oddrows.report.html.plots import Plot, Shape, dots, line
from oddrows.report.wording import Piece, compared

_SHADES = 5
_MARGIN = 4.0


class Count(NamedTuple):
    rows: int
    shade: int
    is_odd: bool


@dataclass(frozen=True)
class HeatMap:
    """The finding's own cell is the first of the first row."""

    form: ClassVar[str] = "heat map"
    caption: str
    down: str
    across: str
    row_labels: tuple[str, ...]
    column_labels: tuple[str, ...]
    counts: tuple[tuple[Count, ...], ...]


class Bar(NamedTuple):
    label: tuple[Piece, ...]
    rows: int
    is_odd: bool = False


@dataclass(frozen=True)
class Bars:
    form: ClassVar[str] = "bars"
    caption: str
    bars: tuple[Bar, ...]


@dataclass(frozen=True)
class PairedBars:
    form: ClassVar[str] = "paired bars"
    caption: str
    pairs: tuple[tuple[str, float, float], ...]
    """A label, and its share before and after."""


Drawing = Plot | HeatMap | Bars | PairedBars


def drawn(picture: Picture | None, suggestion: str) -> Drawing | None:
    match picture:
        case Counts():
            return _bars(picture, suggestion)
        case CrossTable():
            return _heat_map(picture)
        case Distribution():
            return histogram(picture)
        case Timeline():
            return _timeline(picture)
        case Change():
            pairs = zip(picture.labels, picture.before, picture.after, strict=True)
            return PairedBars(picture.caption, tuple(pairs))
    return None


def _bars(picture: Counts, suggestion: str) -> Bars:
    bars = (
        Bar(compared(label, suggestion * (at in picture.marked)), int(rows), at in picture.marked)
        for at, (label, rows) in enumerate(zip(picture.labels, picture.counts, strict=True))
    )
    return Bars(picture.caption, tuple(bars))


def _heat_map(picture: CrossTable) -> HeatMap:
    counts = picture.counts
    shades = np.ceil(_SHADES * np.sqrt(counts / max(counts.max(), 1)))
    cells = tuple(
        tuple(Count(int(rows), int(shades[i, j]), i == j == 0) for j, rows in enumerate(line))
        for i, line in enumerate(counts)
    )
    names = (picture.down, picture.across, picture.row_labels, picture.column_labels)
    return HeatMap(picture.caption, *names, cells)


def _timeline(picture: Timeline) -> Plot | None:
    known = np.isfinite(picture.times) & np.isfinite(picture.values)
    if not known.any():
        return None
    axes = []
    for title, values, ticks in (
        ("", picture.times[known], ticks_for(picture.time_scale)),
        (picture.value_name, picture.values[known], partial(number_ticks, most=3)),
    ):
        low, high = float(values.min()), float(values.max())
        axes.append(straight_axis(title, low, high, _MARGIN).ticked(ticks(low, high)))
    x, y = axes[0].place(picture.times), axes[1].place(picture.values)
    order = np.flatnonzero(known)[np.argsort(x[known], kind="stable")]
    marked = np.asarray(picture.marked, np.intp)
    marked = marked[known[marked]]
    shapes = (
        Shape("trace", line(x[order], y[order])),
        Shape("dots", dots(x[order], y[order])),
        Shape("odd-dots", dots(x[marked], y[marked])),
    )
    return Plot(picture.caption, axes[0], axes[1], shapes)
