"""L-BFGS and scaled conjugate gradients, both of which back off from a failed evaluation."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.optimize import minimize as scipy_minimize

Function = Callable[[np.ndarray], tuple[float, np.ndarray]]
Optimizer = Literal["lbfgs", "scg"]

_MAX_RESTARTS = 5
_PROBE_LENGTH = 1e-4
_TOLERANCE = 1e-10


class Guarded:
    """A function whose failures are infinite values, and which remembers its best point."""

    def __init__(self, function: Function, start: np.ndarray) -> None:
        self._function = function
        self.best_point = start
        self.best_value = np.inf
        self.evaluations = 0
        self.failures = 0
        self.iterations = 0

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        self.evaluations += 1
        try:
            with np.errstate(all="ignore"):
                value, gradient = self._function(point)
                usable = np.isfinite(value) and np.isfinite(gradient @ gradient)
        except np.linalg.LinAlgError:
            usable = False
        if not usable:
            self.failures += 1
            return np.inf, np.zeros_like(point)
        if value < self.best_value:
            self.best_point, self.best_value = point.copy(), value
        return value, gradient


def minimize(
    function: Function,
    start: np.ndarray,
    optimizer: Optimizer,
    max_iter: int,
    on_iteration: Callable[[int], None] = lambda _: None,
) -> Guarded:
    """Descend from ``start``; the result holds the best point that was evaluated."""
    guarded = Guarded(function, start)

    def count(_point: object = None) -> None:
        guarded.iterations += 1
        on_iteration(guarded.iterations)

    if max_iter:
        (_lbfgs if optimizer == "lbfgs" else _scaled_conjugate_gradients)(guarded, max_iter, count)
    return guarded


def _lbfgs(function: Guarded, max_iter: int, count: Callable[..., None]) -> None:
    def finite(point: np.ndarray) -> tuple[float, np.ndarray]:
        # SciPy's line search gives up at infinity, but shortens its step at a merely bad value.
        value, gradient = function(point)
        return (value if value < np.inf else function.best_value + penalty), gradient

    penalty = abs(function(function.best_point)[0]) + 1
    for _ in range(_MAX_RESTARTS):
        failures, remaining = function.failures, max_iter - function.iterations
        if remaining <= 0 or function.best_value == np.inf:
            return
        options = {"maxiter": remaining, "maxfun": 3 * remaining + 20, "ftol": _TOLERANCE}
        scipy_minimize(
            finite,
            function.best_point,
            method="L-BFGS-B",
            jac=True,
            callback=count,
            options=options,
        )
        if function.failures == failures:
            return


def _scaled_conjugate_gradients(
    function: Guarded, max_iter: int, count: Callable[..., None]
) -> None:
    """Moller's method: a damped Newton step along each conjugate direction, with no line search."""
    point = function.best_point
    value, gradient = function(point)
    direction, damping, moved, curvature = -gradient, 1.0, True, 0.0
    for _ in range(max_iter):
        if direction @ gradient >= 0:
            direction = -gradient
        slope, length = direction @ gradient, direction @ direction
        if length < _TOLERANCE**2 or damping > 1e100:
            return
        if moved:
            probe = _PROBE_LENGTH / np.sqrt(length)
            curvature = direction @ (function(point + probe * direction)[1] - gradient) / probe
        if curvature + damping * length <= 0:
            damping = -2 * curvature / length
        step = -slope / (curvature + damping * length)
        new_value, new_gradient = function(point + step * direction)
        agreement = 2 * (new_value - value) / (step * slope)
        moved = agreement >= 0
        if moved:
            point = point + step * direction
            direction = (gradient - new_gradient) @ new_gradient / slope * direction - new_gradient
            value, gradient = new_value, new_gradient
        if agreement < 0.25:
            damping *= 4
        elif agreement > 0.75:
            damping = max(damping / 2, 1e-15)
        count()
