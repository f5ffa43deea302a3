"""How unlikely the largest of many residuals are, by the tail that the others show.

Peaks over a threshold: the excesses are generalised Pareto. That family runs from an
exponential tail to a power law, and so for squared residuals from a normal tail to Student's t.
A p-value is the posterior predictive, so that a short table never rules out a heavy tail.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from oddrows.checks.common.chance import poisson_evidence
from oddrows.compute.records import run_starts

LEAST_VALUES = 20
_SHAPES = np.array([1e-3, 0.01, 0.025, 0.05, 0.1, 0.2, 0.35, 0.6, 1, 2, 4])
"""Shape over scale, in units of the median excess."""
_LOG_PRIOR = -5 * np.log1p(_SHAPES)
"""Chosen by simulation: a short table still keeps the promised rate under Student's t."""
TAIL_SHARE, MOST_VALUES = 0.1, 10_000
"""A longer table has no longer a tail, which therefore starts further out."""
_MOST_FAR = 0.03
"""The share of the values that a far group may have; more are a kind of row."""
_GAPS_TRIED = 5
_LEAST_RATIO = 1.4
"""Of a far group to the last ordinary value. Any nearer, it is a shoulder of the tail."""
_FALSE_SHARE, _MOST_FALSE = 0.1, 0.5
"""Of a group that passes as a whole, chance may account for this share, and so many values."""


@dataclass(frozen=True)
class Exceedances:
    """The upper tail of some values, without the far group, if any, that lies beyond it."""

    threshold: float
    count: int
    rates: tuple[float, ...]
    totals: tuple[float, ...]
    log_weights: tuple[float, ...]
    """Per shape: shape over scale, the summed log excess, and the posterior."""
    edge: float
    """The largest ordinary value."""
    enough: float = 0.0
    bonus: float = 0.0
    """If a far group passed the cut as a whole: the evidence that then suffices, and its gain."""

    def __post_init__(self) -> None:
        if not len(self.rates) == len(self.totals) == len(self.log_weights) > 0:
            raise ValueError("a tail needs a rate, a total and a weight for each shape")

    @classmethod
    def fit(cls, values: np.ndarray, step: float, cut: float, share: float = TAIL_SHARE) -> Self:
        """The tail is this ``share`` of two or more values, which are rounded to ``step``."""
        size = max(
            int(share * min(len(values), MOST_VALUES)), min(len(values) // 3, 100), LEAST_VALUES
        )
        most = min(max(int(_MOST_FAR * len(values)), min(len(values) // 8, 15), 1), 10 * size)
        start = max(len(values) - size - most - 1, 0)
        top = np.sort(np.partition(values, start)[start:])[::-1]
        smooth = _untied(top, int(np.count_nonzero(values == top[-1])), step)
        spacings = np.log((top[:most] + step) / (top[1 : most + 1] + step))
        widest = np.argsort(-spacings * np.sqrt(np.arange(1, most + 1)), stable=True)[:_GAPS_TRIED]
        passed = 0
        # From the outside in, each group is tested without those that have passed.
        for far in sorted((widest[spacings[widest] > 0] + 1).tolist()):
            tail = cls._of(smooth[far:][: size + 1], step, float(top[far]), far - passed)
            if tail._apart(smooth[passed:far], smooth[far], step) >= cut:
                passed = far
        if passed:
            enough = -math.log(min(_FALSE_SHARE * passed, _MOST_FALSE))
            tail = cls._of(smooth[passed:][: size + 1], step, float(top[passed]), 1)
            return replace(tail, enough=enough, bonus=max(cut - enough + 0.01, 0))
        far = min(1, len(top) - 2)
        return cls._of(smooth[far:][: size + 1], step, float(top[far]), far)

    @classmethod
    def _of(cls, values: np.ndarray, step: float, edge: float, censored: int) -> Self:
        """From descending values, and how many more are only known to lie beyond them."""
        excess = values[:-1] - values[-1] + step / 20
        rates = _SHAPES / max(np.median(excess), excess.mean() / 4)
        logs = np.log1p(rates[:, None] * excess)
        totals = logs.sum(axis=1) + censored * logs[:, 0]
        fit = len(excess) * np.log(rates / totals) - logs.sum(axis=1) + _LOG_PRIOR
        weights = fit - np.logaddexp.reduce(fit)
        shapes = tuple(rates.tolist()), tuple(totals.tolist()), tuple(weights.tolist())
        return cls(float(values[-1]), len(excess), *shapes, edge)

    def evidence(self, values: np.ndarray) -> np.ndarray:
        """Against a table of the fitted size having any value as large as each."""
        evidence = self._against(self._logs(values)) - math.log(self.count + 1)
        return evidence + self.bonus * (evidence >= self.enough)

    def _apart(self, group: np.ndarray, last: float, step: float) -> float:
        """Against a group that lies past the last ordinary value lying as far past it.

        Its nearest members may be ordinary, so it is also tested without them.
        """
        size, best = len(group), 0.0
        for count in {size, math.ceil(0.7 * size)}:
            if group[count - 1] < _LEAST_RATIO * (last + step):
                continue
            logs = np.diff(self._logs(np.array([last, group[count - 1]])), axis=0).clip(0)
            best = max(best, self._against(count * logs)[0] - math.log(math.comb(size, count)))
        return best - math.log(size * (size + 1))

    def _logs(self, values: np.ndarray) -> np.ndarray:
        return np.log1p(np.maximum(values - self.threshold, 0)[:, None] * np.array(self.rates))

    def _against(self, logs: np.ndarray) -> np.ndarray:
        chances = np.array(self.log_weights) - self.count * np.log1p(logs / self.totals)
        return -np.logaddexp.reduce(chances, axis=1)


def _untied(top: np.ndarray, last_copies: int, step: float) -> np.ndarray:
    """Equal values spread evenly over a step, in descending order. The last has more outside."""
    starts = run_starts(top)
    sizes = np.diff(starts)
    copies = np.append(sizes[:-1], last_copies).repeat(sizes)
    ranks = np.arange(len(top)) - starts[:-1].repeat(sizes)
    return np.sort(top + step * (0.5 - (ranks + 0.5) / copies))[::-1]


def with_company(evidence: np.ndarray, cut: float) -> np.ndarray:
    """Lift to the cut the cases that pass it together, as ten do where chance gives a tenth.

    ``evidence`` is minus the log of how many such cases chance would give. Beyond ten cases, its
    share is held lower, so that weak ones do not pull in ever weaker ones.
    """
    ordered = np.sort(evidence)[::-1]
    counts = np.arange(1, len(ordered) + 1)
    for count in counts[ordered >= -np.log(_FALSE_SHARE * np.minimum(counts, 8 + counts / 5))][
        ::-1
    ].tolist():
        last = float(ordered[count - 1])
        if poisson_evidence(count, math.exp(-last)) - math.log(count * (count + 1)) >= cut:
            return np.where(evidence >= last, np.maximum(evidence, cut + 0.01), evidence)
    return evidence
