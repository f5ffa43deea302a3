"""Pictures of numbers: where the ordinary ones lie, and how far off the odd one is."""

from functools import partial

import numpy as np

from oddrows.findings.finding import Finding
from oddrows.findings.outcome import Outcome
from oddrows.findings.phrases import counted, formula, span, with_context
from oddrows.findings.relations import Relation
from oddrows.report.axes import (
    LARGEST,
    Axis,
    Wording,
    brief,
    broken_axis,
    round_step,
    round_values,
    straight_axis,
)
from oddrows.report.excerpts import counted_rows
from oddrows.report.plots import Pin, Plot, Shape, bars, dots
from oddrows.tables.display import format_value
from oddrows.tables.schema import Column

_BINS = 40
_SCORE_BINS = 80
_LOWEST_BAR = 2.5
_HIGHEST_BAR = 88.0
_PIN_HEIGHT = 55.0
_SCATTER_CELLS = 48


def number_picture(outcome: Outcome, finding: Finding) -> Plot | None:
    """None where no other row is there to compare with, as in a short batch of new rows."""
    if finding.relation is not None:
        return _relation_picture(outcome, finding, finding.relation)
    values, column = outcome.encoded.values, outcome.encoded.schema.columns[finding.odd]
    numbers, usual = values[finding.odd], finding.usual
    similar = ~np.isnan(numbers)
    for condition in finding.context:
        similar &= condition.holds(values[condition.column])
    if usual is None:
        return None
    group = f"{counted_rows(outcome, int(similar.sum()))}{with_context(finding.context)}"
    own = float(numbers[finding.rows[0]])
    return _histogram(
        f"{column.name} in the {group}",
        numbers[similar],
        (usual.low, usual.high),
        Pin(own, _PIN_HEIGHT, format_value(column, own)),
        _tick_wording(column),
        f"usual: {span(column, usual.low, usual.high)}",
    )


def score_picture(outcome: Outcome) -> Plot:
    """Counts are on a log scale, or the few unusual rows would not show."""
    scores = np.clip(outcome.scores, -LARGEST, LARGEST)
    low, high = float(scores.min()), float(scores.max())
    x = straight_axis("score (higher is more unusual)", low, high, margin=2)
    edges = np.linspace(0, 100, _SCORE_BINS + 1)
    bins = (x.place(scores) * _SCORE_BINS / 100).astype(np.intp)
    counts = np.bincount(bins, minlength=_SCORE_BINS)
    odd = np.bincount(bins[outcome.flagged], minlength=_SCORE_BINS)
    top = float(np.log10(max(counts.max(), 10)))
    y = straight_axis("rows (log scale)", -0.3, top + 0.1)
    held = np.flatnonzero(counts)
    heights = y.place(np.log10(counts[held]))
    shapes = [Shape("bars", bars(edges[held], edges[held + 1], heights), "all rows")]
    if len(held := np.flatnonzero(odd)):
        middles, heights = (edges[held] + edges[held + 1]) / 2, y.place(np.log10(odd[held]))
        shapes.append(Shape("odd-dots", dots(middles, heights), "rows with a finding"))
    powers = round_values(0, top, most=8, whole=True)
    return Plot(
        f"Scores of the {counted_rows(outcome, len(scores))}",
        x.ticked(round_values(low, high, most=8), brief),
        y.ticked(powers, lambda power: brief(10.0**power)),
        tuple(shapes),
    )


def _tick_wording(column: Column) -> Wording:
    if column.kind == "date":
        return lambda days: format_value(column, days)
    return brief


def _histogram(
    caption: str,
    numbers: np.ndarray,
    usual: tuple[float, float],
    own: Pin,
    wording: Wording,
    legend: str = "",
) -> Plot:
    """``own`` stands at its value, not yet at a place."""
    numbers = np.clip(numbers, -LARGEST, LARGEST)
    low, high = np.clip(usual, -LARGEST, LARGEST).tolist()
    is_usual = (numbers >= low) & (numbers <= high)
    inside, outside = numbers[is_usual], numbers[~is_usual]
    whole = bool((inside == np.rint(inside)).all()) and low == round(low) and high == round(high)
    x = broken_axis("", low, high, np.append(outside, np.clip(own.x, -LARGEST, LARGEST)))
    ends = x.place(np.array([low, high]))
    left, right, counts = _bins(inside, low, high, whole, x)
    strays, stray_counts = np.unique(np.rint(x.place(outside)), return_counts=True)
    left, right = np.append(left, strays - 0.6), np.append(right, strays + 0.6)
    counts = np.append(counts, stray_counts)
    most = int(counts.max(initial=1))
    y = straight_axis("rows", 0, most * 100 / _HIGHEST_BAR)
    band = bars(ends[:1] - 1.5, ends[1:] + 1.5, np.array([100.0]))
    heights = np.maximum(y.place(counts), _LOWEST_BAR)
    ticks = round_values(*(x.knots[:: len(x.knots) - 1 or 1] * 2)[:2], whole=whole)
    if x.breaks or low == high:
        ticks = round_values(low, high, whole=whole)
    return Plot(
        caption,
        x.ticked(ticks, wording),
        y.ticked(round_values(0, most, most=3, whole=True), brief),
        (Shape("band", band, legend), Shape("bars", bars(left, right, heights))),
        (Pin(float(x.place(own.x)), own.y, own.text, stem=True),),
    )


def _bins(
    numbers: np.ndarray, low: float, high: float, whole: bool, x: Axis
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places of the sides of each bar that is not empty, and its count."""
    room = float(x.place(high) - x.place(low))
    step = max(round_step((high - low) / max(_BINS * room / 100, 1)), whole)
    start = low - whole / 2
    counts = np.bincount(((numbers - start) / step).astype(np.intp))
    held = np.flatnonzero(counts)
    left, right = (x.place(np.clip(start + (held + side) * step, low, high)) for side in (0, 1))
    slack = np.maximum(2.0 - (right - left), 0) / 2 if room else 1.5
    return left - slack, right + slack, counts[held]


def _relation_picture(outcome: Outcome, finding: Finding, relation: Relation) -> Plot | None:
    """Two numbers against each other, or else what the relation leaves unexplained."""
    columns = outcome.encoded.schema.columns
    residuals = relation.residuals(outcome.encoded.values)
    row, known = int(finding.rows[0]), np.isfinite(residuals)
    ordinary = known & ~outcome.flagged
    ordinary[finding.rows] = False
    if not (ordinary.any() and known[row]):
        return None
    group = counted_rows(outcome, int(known.sum()))
    is_date = columns[finding.odd].kind == "date"
    if len(relation.columns) == 2 and not is_date:
        return _scatter(outcome, relation, np.flatnonzero(ordinary), row)
    # Ratios keep their logs as places: a tenth is then as far off as ten times.
    wording = partial(_residual_text, logs=relation.logs)
    # Rounding noise in an exact relation is no spread worth a picture.
    digits = 3 - int(np.floor(np.log10(max(abs(residuals[row]), 1 / LARGEST))))
    residuals = np.round(residuals, min(digits, 15))
    own = float(residuals[row])
    return _histogram(
        f"{formula(relation, columns)}{', in days,' * is_date} in the {group}",
        residuals[known],
        (float(residuals[ordinary].min()), float(residuals[ordinary].max())),
        Pin(own, _PIN_HEIGHT, wording(own)),
        wording,
    )


def _residual_text(residual: float, logs: bool) -> str:
    return brief(float(f"{np.exp(min(residual, 700)) if logs else residual:.3g}"))


def _scatter(outcome: Outcome, relation: Relation, ordinary: np.ndarray, row: int) -> Plot:
    """Rows are merged on a coarse grid, so the picture gives no single row away."""
    axes, places, texts = [], [], []
    for position in relation.columns:
        column = outcome.encoded.schema.columns[position]
        numbers = outcome.encoded.values[position][np.append(ordinary, row)]
        texts.append(format_value(column, numbers[-1]))
        numbers = np.log10(numbers) if relation.logs else np.clip(numbers, -LARGEST, LARGEST)
        axes.append(_scatter_axis(column.name, numbers, relation.logs))
        places.append(axes[-1].place(numbers))
    across, up = (
        np.rint(each[:-1] * _SCATTER_CELLS / 100).astype(np.intp) for each in places[::-1]
    )
    cells = np.flatnonzero(np.bincount(across * (_SCATTER_CELLS + 1) + up))
    cloud = dots(*(np.array(np.divmod(cells, _SCATTER_CELLS + 1)) * 100 / _SCATTER_CELLS))
    names = [outcome.encoded.schema.columns[position].name for position in relation.columns]
    return Plot(
        f"{names[0]} against {names[1]} in {counted(len(ordinary), 'other row')}",
        axes[1],
        axes[0],
        (Shape("cloud", cloud),),
        (Pin(float(places[1][-1]), float(places[0][-1]), texts[0]),),
    )


def _scatter_axis(name: str, numbers: np.ndarray, logs: bool) -> Axis:
    low, high = float(numbers.min()), float(numbers.max())
    axis = straight_axis(f"{name}{' (log scale)' * logs}", low, high, margin=5)
    if not logs:
        return axis.ticked(round_values(low, high, most=5), brief)
    ticks = round_values(low, high, whole=True)
    if len(ticks) < 2:
        ticks = np.log10(round_values(10**low, 10**high, most=4)).tolist()
    return axis.ticked(ticks, lambda power: brief(float(f"{10**power:.6g}")))
