"""``score``: how unusual a row is overall, in standard deviations above the average row."""

from dataclasses import dataclass, replace

import numpy as np

from oddrows.findings.consensus import Consensus, fit_consensus
from oddrows.findings.sampling import content_order, evenly
from oddrows.findings.whole_row import Reference, fit_gauge
from oddrows.subspaces.running import Arrays, Runner
from oddrows.tables.schema import Encoded

_COUNTED_ROWS = 16_384
_FEWEST_REFERENCE_ROWS, _MOST_REFERENCE_ROWS = 256, 1024
_DISTANCES = 2**25
_CELLS_PER_UNIT = 2**20


@dataclass(frozen=True)
class Standard:
    mean: float = 0.0
    deviation: float = 1.0

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if not self.deviation > 1e-9:
            return values - self.mean
        return (values - self.mean) / self.deviation


@dataclass(frozen=True, eq=False)
class Ranking:
    """Two measures of distance to the nearest fitted rows, and how to blend them."""

    reference: Reference
    consensus: Consensus | None
    share_of_categories: float
    fitted_rows: int
    whole_standard: Standard = Standard()
    consensus_standard: Standard = Standard()

    def __post_init__(self) -> None:
        categories = {at for at, gauge in enumerate(self.reference.gauges) if gauge is None}
        if self.consensus and set(self.consensus.positions) != categories:
            raise ValueError("the parts of the score disagree about the columns")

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

    def _blend(self, whole: np.ndarray, agreed: np.ndarray) -> np.ndarray:
        """Among categories, whole rows say little more than small subspaces until they are far."""
        whole = self.whole_standard(whole)
        among_categories = self.consensus_standard(agreed) + np.maximum(whole - 1, 0)
        return self.share_of_categories * among_categories + (1 - self.share_of_categories) * whole


def _distances_of_rows(shared: tuple[Ranking, Arrays], unit: tuple[int, int]) -> Arrays:
    ranking, columns = shared
    rows = [column[slice(*unit)] for column in columns]
    whole = ranking.reference.distances(rows)
    return whole, ranking.consensus.distances(rows) if ranking.consensus else np.zeros(len(whole))


def fit_ranking(encoded: Encoded, runner: Runner) -> tuple[Ranking, np.ndarray]:
    """The ranking, and the scores of the rows that it was fitted on."""
    order, column_order = content_order(encoded.values)
    counted = evenly(order, _COUNTED_ROWS)
    sample = [column[counted] for column in encoded.values]
    gauges = tuple(fit_gauge(column) if column.dtype.kind == "f" else None for column in sample)
    size = int(np.clip(_DISTANCES // len(order), _FEWEST_REFERENCE_ROWS, _MOST_REFERENCE_ROWS))
    reference = Reference(tuple(column[evenly(order, size)] for column in encoded.values), gauges)
    categories = [position for position in column_order.tolist() if gauges[position] is None]
    consensus = fit_consensus(sample, categories) if categories else None
    ranking = Ranking(reference, consensus, reference.share_of_categories(), len(order))
    distances = ranking._distances(encoded, runner)
    whole, agreed = (Standard(float(d[counted].mean()), float(d[counted].std())) for d in distances)
    ranking = replace(ranking, whole_standard=whole, consensus_standard=agreed)
    return ranking, ranking._blend(*distances)
