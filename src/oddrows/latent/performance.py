"""How well flags and scores match the labels."""

from dataclasses import dataclass

import numpy as np

# Where scores say little, F1 is highest if every row is flagged, which helps nobody.
_FLOOD = 2
_LEAST_GAIN = 0.5
# How far a cut may move, in an SVM's margins, and the log odds that a gain of 1 in F1 gives per
# outlier. Chosen by the F1 on held-out halves of twenty tables.
_CUT_SPREAD = 0.25
_F1_EVIDENCE = 2.0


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
    _, precision, recall = precision_recall(scores, is_outlier, counts)
    return Performance(
        caught, missed, false_alarms, passed, float(np.diff(recall, prepend=0) @ precision)
    )


def precision_recall(
    scores: np.ndarray, is_outlier: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores, falling, and the precision and recall of flagging down to each."""
    order = np.argsort(-scores)
    last = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    flagged, caught = counts[order].cumsum()[last], (counts * is_outlier)[order].cumsum()[last]
    return scores[order[last]], caught / flagged, caught / (caught[-1] or 1)


def choose_cut(scores: np.ndarray, is_outlier: np.ndarray, counts: np.ndarray) -> float:
    """A mean of the cuts that do not flood, weighted by their F1 and their nearness to an SVM's
    own cut, 0. The best F1 alone is mostly luck where outliers are few or the top is flat."""
    order, reach = np.argsort(scores), _CUT_SPREAD * 5
    cuts = np.append(np.linspace(-reach, reach, 251), scores.max())
    passed = np.searchsorted(scores[order], cuts, side="right")
    flagged, caught = (
        np.append(rows[order][::-1].cumsum()[::-1], 0)[passed]
        for rows in (counts, counts * is_outlier)
    )
    outliers = counts @ is_outlier
    f1 = 2 * caught / (flagged + outliers)
    merit = _F1_EVIDENCE * is_outlier.sum() * f1 - (cuts / _CUT_SPREAD) ** 2 / 2
    merit[flagged > _FLOOD * outliers] = -np.inf
    return float(np.average(cuts, weights=np.exp(merit - merit.max())))


def luck(is_outlier: np.ndarray) -> float:
    """About the standard error of the difference in F1 between two models on the same rows, if
    they disagree on a quarter of the outliers."""
    return 0.25 / float(np.sqrt(is_outlier.sum()))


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
