"""How well flags and scores match the labels."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import precision_recall_curve

# Where scores say little, F1 is highest if every row is flagged, which helps nobody.
_FLOOD = 2
_LEAST_GAIN = 0.5


@dataclass(frozen=True)
class Performance:
    """A confusion matrix, in rows, and the average precision of the scores behind it."""

    caught: float
    missed: float
    false_alarms: float
    passed: float
    average_precision: float

    @property
    def outliers(self) -> float:
        return self.caught + self.missed

    @property
    def normal_rows(self) -> float:
        return self.false_alarms + self.passed

    @property
    def accuracy(self) -> float:
        return _share(self.caught + self.passed, self.outliers + self.normal_rows)

    @property
    def tpr(self) -> float:
        """The share of outliers that are flagged."""
        return _share(self.caught, self.outliers)

    @property
    def fpr(self) -> float:
        """The share of normal rows that are flagged."""
        return _share(self.false_alarms, self.normal_rows)

    @property
    def precision(self) -> float:
        """The share of flagged rows that are outliers."""
        return _share(self.caught, self.caught + self.false_alarms)

    @property
    def floods(self) -> bool:
        """Whether there are far more flags than outliers."""
        return self.caught + self.false_alarms > _FLOOD * self.outliers

    @property
    def chance(self) -> float:
        """The average precision of guessing."""
        return _share(self.outliers, self.outliers + self.normal_rows)

    @property
    def is_like_guessing(self) -> bool:
        """Whether the gain over chance is slight. The commoner the outliers, the less there is."""
        return self.average_precision < self.chance * (1 + _LEAST_GAIN * (1 - self.chance) ** 2)

    @property
    def f1(self) -> float:
        return _share(2 * self.caught, 2 * self.caught + self.missed + self.false_alarms)


def measure(
    scores: np.ndarray, is_outlier: np.ndarray, counts: np.ndarray, cut: float = 0.0
) -> Performance:
    """The performance of flagging the scores above ``cut``."""
    normal_and_outlier = np.bincount(2 * is_outlier + (scores > cut), counts, 4)
    passed, false_alarms, missed, caught = normal_and_outlier.tolist()
    precision, recall, _ = precision_recall_curve(is_outlier, scores, sample_weight=counts)
    return Performance(
        caught, missed, false_alarms, passed, float(-np.diff(recall) @ precision[:-1])
    )


def best_cut(scores: np.ndarray, is_outlier: np.ndarray, counts: np.ndarray) -> float:
    """The cut with the highest F1 that does not flood, half way between two scores."""
    precision, recall, cuts = precision_recall_curve(is_outlier, scores, sample_weight=counts)
    f1 = precision * recall / np.maximum(precision + recall, 1e-300)
    flags = np.cumsum(np.bincount(np.searchsorted(cuts, scores), counts, len(f1))[::-1])[::-1]
    best = int(np.argmax(np.where(flags > _FLOOD * (counts @ is_outlier), -1, f1)))
    return float(np.array([cuts[0] - 1, *cuts, cuts[-1] + 1])[best : best + 2].mean())


def plausible_range(hits: float, total: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share."""
    z_squared = 1.96**2
    middle = hits + z_squared / 2
    half = np.sqrt(z_squared * (hits * (1 - _share(hits, total)) + z_squared / 4))
    low, high = np.array([middle - half, middle + half]) / (total + z_squared)
    return max(float(low), 0.0), min(float(high), 1.0)


def weighted_range(share: float, counts: np.ndarray) -> tuple[float, float]:
    """The same for a share of rows that come in copies, by Kish's effective number of them."""
    independent = _share(counts.sum() ** 2, counts @ counts)
    return plausible_range(share * independent, independent)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
