"""The pictures of a training: its map, its precision and recall, and its search over q."""

from operator import attrgetter

import numpy as np
from contourpy import contour_generator

from oddrows.latent.search import History
from oddrows.latent.summary import Curve, HeldOut, Picture
from oddrows.report.html.axes import Axis, number_ticks, round_values, straight_axis
from oddrows.report.html.plots import Pin, Plot, Shape, crosses, dots, line, rings

_CLOSE_UPS = (0.9, 0.75, 0.5)
_MEASURES = {
    "f1": "F1",
    "average_precision": "Average precision",
    "accuracy": "Accuracy",
}


def latent_map(picture: Picture) -> Plot:
    x = _number_axis("first latent dimension", picture.grid_x)
    y = _number_axis("second latent dimension", picture.grid_y)
    contours = contour_generator(
        x.place(picture.grid_x),
        y.place(picture.grid_y),
        picture.decisions,
        line_type="Separate",
        fill_type="OuterOffset",
    )
    areas = zip(*contours.filled(0.0, np.inf), strict=True)
    outlines = [ring for points, starts in areas for ring in np.split(points, starts[1:-1])]
    boundary = "".join(line(*np.asarray(points).T) for points in contours.lines(0.0))
    places = np.array([x.place(picture.points[:, 0]), y.place(picture.points[:, 1])])
    shapes = (
        Shape("region", rings(outlines), "flagged side"),
        Shape("boundary", boundary, "the SVM's boundary"),
        Shape("dots", dots(*places[:, ~picture.is_outlier]), "normal row"),
        Shape("crosses", crosses(*places[:, picture.is_outlier]), "outlier"),
    )
    return Plot("Held-out rows on a map in two dimensions", x, y, shapes)


def precision_recall(held_out: HeldOut) -> Plot:
    cut, plain = held_out.classifier, held_out.plain
    # Good curves differ only in the top right corner, so the plot closes in on it.
    worst = min(cut.tpr, cut.precision, cut.average_precision, plain.average_precision)
    low = next((low for low in _CLOSE_UPS if 1 - worst < (1 - low) / 3), 0.0)
    x = _share_axis("recall: the share of outliers caught", low)
    y = _share_axis("precision: the share of flags that are right", low)

    def steps(curve: Curve) -> str:
        """Each precision holds back to the recall before it, as average precision counts it."""
        recall = np.repeat(np.append(0, curve.recall), 2)[1:-1]
        return line(x.place(recall), y.place(np.repeat(curve.precision, 2)))

    shapes = [
        Shape("baseline", steps(held_out.plain_curve), "plain SVM, all features"),
        Shape("curve", steps(held_out.classifier_curve), "GPLVM + SVM"),
    ]
    if cut.caught + cut.false_alarms:
        place = x.place(np.array([cut.tpr])), y.place(np.array([cut.precision]))
        shapes.append(Shape("odd-dots", dots(*place), "its cut"))
    caption = f"Precision and recall on held-out rows{f', from {low:.0%} up' if low else ''}"
    return Plot(caption, x, y, tuple(shapes))


def search_plots(history: History) -> list[Plot]:
    return [_search_plot(history, name, title) for name, title in _MEASURES.items()]


def _search_plot(history: History, name: str, title: str) -> Plot:
    measure, tried = attrgetter(name), [step.q for step in history.steps]
    values = np.array([measure(step.performance) for step in history.steps])
    baseline = measure(history.baseline)
    low = min(values.min(), baseline, 0.99)
    y = _share_axis("", max(low - (1 - low) / 4, 0))
    x = straight_axis("q", 0, len(tried) - 1, margin=10)
    x = x.ticked({str(q): step for step, q in enumerate(tried)})
    places = x.place(np.arange(len(tried))), y.place(values)
    shapes = (
        Shape("baseline", line(np.array([0, 100]), y.place(np.full(2, baseline))), "plain SVM"),
        Shape("curve", line(*places), "GPLVM + SVM"),
        Shape("steps", dots(*places)),
    )
    chosen = tried.index(history.chosen)
    return Plot(title, x, y, shapes, (Pin(places[0][chosen], places[1][chosen], "chosen"),))


def _number_axis(title: str, grid: np.ndarray) -> Axis:
    low, high = float(grid[0]), float(grid[-1])
    return straight_axis(title, low, high).ticked(number_ticks(low, high))


def _share_axis(title: str, low: float) -> Axis:
    """Up to 100%. Shares below ``low`` get places off the plot, where they are clipped."""
    axis = Axis(title, (0, 1), (97 - 94 / (1 - low), 97))
    return axis.ticked({f"{100 * share:.4g}%": share for share in round_values(low, 1, most=5)})
