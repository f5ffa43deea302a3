"""``score``: how unusual a row is overall, in standard deviations above the average row."""

from dataclasses import dataclass, replace

import numpy as np

from oddrows.compute.records import check_range
from oddrows.compute.running import Arrays, Runner
from oddrows.compute.sampling import evenly
from oddrows.profile.schema import Encoded
from oddrows.scoring.consensus import Consensus, fit_consensus
from oddrows.scoring.whole_row import Reference, fit_gauge

_COUNTED_ROWS = 16_384
_FEWEST_REFERENCE_ROWS, _MOST_REFERENCE_ROWS = 256, 4096
_DISTANCES = 2**25
_CELLS_PER_UNIT = 2**20
_LEAST_DEVIATION = 0.01
"""Where the fitted rows are all equally far apart, any new row that is farther stands out."""
_ISOLATED = 1.5
_FEW_VALUES = 10
"""A number with no more values than this, such as a small count, is also a category."""


@dataclass(frozen=True)
class Standard:
    mean: float = 0.0
    deviation: float = 1.0

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / max(self.deviation, _LEAST_DEVIATION)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Two measures of distance to the nearest fitted rows, and how to blend them."""

    reference: Reference
    consensus: Consensus | None
    share_of_categories: float
    fitted_rows: int
    standards: tuple[Standard, ...] = (Standard(),) * 3
    """Of the distance to the few nearest rows, to the many nearest, and of the consensus."""

    def __post_init__(self) -> None:
        if self.consensus:
            check_range(np.array(self.consensus.positions), len(self.reference.columns))
        if len(self.standards) != 3:
            raise ValueError("the score has three parts")

    @property
    def note(self) -> str:
        if len(self.reference) == self.fitted_rows:
            return ""
        sample = f"Scores compare each row with a sample of {len(self.reference):,} rows"
        if self.consensus and self.consensus.levels.shape[1] < self.fitted_rows:
            sample += f" ({self.consensus.levels.shape[1]:,} for categories)"
        return f"{sample}; findings use all rows."

    def scores(self, encoded: Encoded, runner: Runner) -> np.ndarray:
        return self._blend(*self._distances(encoded, runner))

    def _distances(self, encoded: Encoded, runner: Runner) -> Arrays:
        step = min(32_768, max(2048, _CELLS_PER_UNIT // len(encoded.values)))
        step = min(step, _DISTANCES // 4 // len(self.reference))
        units = [(start, start + step) for start in range(0, max(len(encoded), 1), step)]
        parts = runner.map("Scores", _distances_of_rows, (self, encoded.values), units)
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def _blend(self, *distances: np.ndarray) -> np.ndarray:
        """The consensus speaks for categories, and the many nearest for numbers.

        The few nearest are too noisy to order ordinary rows, but they expose an isolated one.
        """
        few, many, agreed = (scale(d) for scale, d in zip(self.standards, distances, strict=True))
        say = self.share_of_categories**2
        isolation = np.maximum(0.75 * few + 0.25 * many - _ISOLATED, 0)
        return say * (agreed + 2 * isolation) + (1 - say) * many


def _distances_of_rows(shared: tuple[Ranking, Arrays], unit: tuple[int, int]) -> Arrays:
    ranking, columns = shared
    rows = [column[slice(*unit)] for column in columns]
    few, many = ranking.reference.distances(rows)
    return few, many, ranking.consensus.distances(rows) if ranking.consensus else np.zeros(len(few))


def fit_ranking(encoded: Encoded, runner: Runner) -> tuple[Ranking, np.ndarray]:
    """The ranking, and the scores of the rows that it was fitted on."""
    order, column_order = encoded.content_order
    counted = evenly(order, _COUNTED_ROWS)
    sample = [column[counted] for column in encoded.values]
    gauges = tuple(
        fit_gauge(column, counted) if column.dtype.kind == "f" else None
        for column in encoded.values
    )
    size = int(np.clip(_DISTANCES // len(order), _FEWEST_REFERENCE_ROWS, _MOST_REFERENCE_ROWS))
    reference = Reference(tuple(column[evenly(order, size)] for column in encoded.values), gauges)
    categories = [
        at
        for at in column_order.tolist()
        if gauges[at] is None or len(np.unique(sample[at])) <= _FEW_VALUES
    ]
    consensus = fit_consensus(sample, categories) if categories else None
    ranking = Ranking(reference, consensus, reference.share_of_distance(categories), len(order))
    distances = ranking._distances(encoded, runner)
    standards = (Standard(float(d[counted].mean()), float(d[counted].std())) for d in distances)
    ranking = replace(ranking, standards=tuple(standards))
    return ranking, ranking._blend(*distances)
