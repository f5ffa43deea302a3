"""How well flags and scores match the labels."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import precision_recall_curve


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
    """The cut with the highest F1, half way between two scores."""
    precision, recall, cuts = precision_recall_curve(is_outlier, scores, sample_weight=counts)
    best = int(np.argmax((precision * recall / np.maximum(precision + recall, 1e-300))[:-1]))
    return float(cuts[best] + cuts[max(best - 1, 0)]) / 2


def plausible_range(hits: float, total: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share."""
    z_squared = 1.96**2
    middle = hits + z_squared / 2
    half = np.sqrt(z_squared * (hits * (1 - _share(hits, total)) + z_squared / 4))
    low, high = np.array([middle - half, middle + half]) / (total + z_squared)
    return max(float(low), 0.0), min(float(high), 1.0)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
