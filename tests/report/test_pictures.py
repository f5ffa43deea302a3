"""Pictures against counts made the plain way."""

import re
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oddrows
from oddrows.report.html.axes import broken_axis, log_ticks, number_ticks
from oddrows.report.html.cards import make_cards
from oddrows.report.html.pages import _percent
from oddrows.report.html.plots import SIDE
from oddrows.report.html.training import render_training
from oddrows.report.html.training_plots import latent_map, precision_recall


def picture_of(result, *values):
    findings = result._outcome.findings
    finding = next(each for each in findings if set(values) <= set(each.values))
    return make_cards(result._outcome, {1: finding}, [1], 1)[0].evidence.picture


def shape(plot, style):
    return next(each.path for each in plot.shapes if each.style == style)


def points(path):
    """In percent from the lower left."""
    right, down = np.array(re.findall(r"(-?\d+),(-?\d+)", path), dtype=float).T * 100 / SIDE
    return np.column_stack([right, 100 - down])


def test_a_heat_map_counts_every_row_once(orders):
    values = ("web", "cash")
    cells, heat = orders._outcome.table.cells.cast(pl.String), picture_of(orders, *values)

    def rows_with(name, label, labels):
        return ~cells[name].is_in(labels) if label.endswith("others)") else cells[name] == label

    assert {heat.row_labels[0], heat.column_labels[0]} == set(values)
    assert heat.counts[0][0].is_odd
    for down, counts in zip(heat.row_labels, heat.counts, strict=True):
        for across, count in zip(heat.column_labels, counts, strict=True):
            both = rows_with(heat.down, down, heat.row_labels)
            assert count.rows == (both & rows_with(heat.across, across, heat.column_labels)).sum()


def test_a_heat_map_of_three_columns_shows_that_each_pair_is_common():
    first, second = np.random.default_rng(0).integers(0, 2, (2, 2_000))
    third = first ^ second
    third[0] ^= 1
    table = pl.DataFrame({"a": first, "b": second, "c": third})
    heat = picture_of(oddrows.scan(table, types=dict.fromkeys("abc", "category")))
    counts = np.array([[count.rows for count in line] for line in heat.counts])
    assert counts.sum() == 2_000
    assert counts[0, 0] == 1
    assert min(counts[0, 1], counts[1, 0], counts[2, 0]) > 400


def test_bars_put_a_slip_beside_the_value_that_was_meant(orders):
    bars = picture_of(orders, "moniter").bars
    counts = {"".join(piece.text for piece in bar.label): bar.rows for bar in bars}
    products = orders._outcome.table.text("product")
    assert (counts["moniter"], counts["monitor"]) == (1, products.count("monitor"))


def test_an_extreme_number_is_pinned_beyond_a_break(orders):
    plot = picture_of(oddrows.scan({"quantity": [4000, *np.arange(999) % 24 + 1]}))
    assert plot.pins[0].text == "4000"
    assert 50 < plot.x.place(24) < plot.x.breaks[0] < plot.pins[0].x


def test_an_end_before_its_start_is_pinned_in_days():
    rng = np.random.default_rng(0)
    starts = [date(2024, 1, 1) + timedelta(int(day)) for day in rng.integers(0, 700, 800)]
    ends = [start + timedelta(int(rng.integers(1, 6))) for start in starts]
    ends[0] = starts[0] - timedelta(60)
    plot = picture_of(oddrows.scan(pl.DataFrame({"start": starts, "end": ends})))
    assert "in days" in plot.caption
    assert plot.pins[0].text == "minus 60 days"


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=6))
def test_a_broken_axis_keeps_order_and_stays_on_the_plot(numbers):
    low, high = sorted(numbers[:2])
    outside = np.array([number for number in numbers if not low <= number <= high])
    axis = broken_axis("", low, high, outside, number_ticks)
    places = axis.place(np.sort(numbers))
    assert (np.diff(places) >= 0).all()
    assert 0 < places[0] <= places[-1] < 100


@pytest.mark.parametrize(
    ("low", "high", "texts"),
    [(0.11, 9.9, ["0.3", "1", "3"]), (1, 2e4, ["1", "10", "100", "1000", "10k"]), (1, 1, ["1"])],
)
def test_ratios_get_round_ticks(low, high, texts):
    assert list(log_ticks(np.log10(low), np.log10(high))) == texts


def test_the_boundary_is_drawn_where_the_decision_is_zero(training):
    grid = np.linspace(-2, 2, 101)
    ring = 1 - np.hypot(*np.meshgrid(grid - 0.5, grid))
    plot = latent_map(replace(training.held_out.picture, grid_x=grid, grid_y=grid, decisions=ring))
    for style in ("boundary", "region"):
        x, y = (points(shape(plot, style)) / 25 - 2).T
        assert np.hypot(x - 0.5, y) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("decision", [-1.0, 1.0])
def test_a_map_without_a_boundary_is_still_drawn(training, decision):
    picture = training.held_out.picture
    picture = replace(picture, decisions=np.full_like(picture.decisions, decision))
    page = render_training(replace(training, held_out=replace(training.held_out, picture=picture)))
    assert bool(shape(latent_map(picture), "region")) == (decision > 0)
    assert page.count('class="boundary"') == 1  # The legend's.


def test_the_area_under_the_curve_is_the_average_precision(training):
    held_out = replace(
        training.held_out, plain=replace(training.held_out.plain, average_precision=0)
    )
    recall, precision = (points(shape(precision_recall(held_out), "curve")).T - 3) / 94
    area = np.trapezoid(precision, recall)
    assert area == pytest.approx(held_out.classifier.average_precision, abs=0.003)


def test_rounding_never_claims_perfection():
    shares = [_percent(share, 1) for share in (0, 1e-5, 0.5, 0.99999, 1)]
    assert shares == ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]
