"""Typed columns as numbers on one scale, whatever their units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from oddrows.latent.arrays import blocks, in_threads
from oddrows.profile.schema import UNSEEN, Encoded

Columns = Sequence[np.ndarray]
Rows = np.ndarray | slice

_MOST_LEVELS = 50
_FEWEST_LEVELS = 4
_LEVELS_IN_ALL = 1000
_SUSPECT_CHANCE = 1e-3
_NEIGHBOURS = 5
_PRIOR_ROWS = 3
_LARGEST = 1e100


@dataclass(frozen=True)
class NumberCoding:
    """The signed logarithm of the distance from the median, in units of the typical such distance;
    whether the cell is missing; and whether it is one of the ``suspects``, if there are any."""

    median: float
    spread: float
    lowest: float
    highest: float
    """Values are clipped to these. Dates are, or every future one would be a novelty."""
    suspects: tuple[float, ...] = ()
    """Exact values that are rich in outliers."""

    def __post_init__(self) -> None:
        ordered = -_LARGEST <= self.lowest <= self.median <= self.highest <= _LARGEST
        if not (ordered and 1 / _LARGEST <= self.spread < np.inf):
            raise ValueError("the scale of a column is not valid")

    @property
    def width(self) -> int:
        return 2 + bool(self.suspects)

    def fill(self, values: np.ndarray, out: np.ndarray) -> None:
        distance = (values.clip(self.lowest, self.highest) - self.median) / self.spread
        np.copysign(np.log(np.abs(distance) + 1), distance, out=out[0])
        out[1] = missing = np.isnan(values)
        out[0, missing] = 0
        if self.suspects:
            out[2] = np.isin(values, self.suspects)

    def read(self, features: np.ndarray) -> np.ndarray:
        """The values that features stand for."""
        distance = np.copysign(np.expm1(np.abs(features[0]).clip(max=200)), features[0])
        return np.where(features[1] > 0.5, np.nan, self.median + self.spread * distance)


@dataclass(frozen=True)
class CategoryCoding:
    """A feature for each of the commonest categories, one for the rarer ones that are rich in
    outliers, if there are any, and one for all others, unseen ones too."""

    levels: tuple[int, ...]
    suspects: tuple[int, ...]

    @property
    def width(self) -> int:
        return len(self.levels) + bool(self.suspects) + 1

    def fill(self, values: np.ndarray, out: np.ndarray) -> None:
        out[: len(self.levels)] = values == np.array(self.levels)[:, None]
        if self.suspects:
            out[-2] = np.isin(values, self.suspects)
        out[-1] = 1 - out[:-1].sum(axis=0)

    def read(self, features: np.ndarray) -> np.ndarray:
        """The likeliest category's code; UNSEEN for those without a feature of their own."""
        return np.array([*self.levels, UNSEEN, UNSEEN])[features.argmax(axis=0)]


@dataclass(frozen=True)
class RawCoding:
    """One feature: the number itself, or the category's position in sorted order."""

    when_missing: float

    def __post_init__(self) -> None:
        if not abs(self.when_missing) <= _LARGEST:
            raise ValueError("the stand-in for a missing cell is not a number")

    @property
    def width(self) -> int:
        return 1

    def fill(self, values: np.ndarray, out: np.ndarray) -> None:
        out[0] = np.where(np.isnan(values), self.when_missing, values).clip(-1e15, 1e15)

    def read(self, features: np.ndarray) -> np.ndarray:
        return features[0]


@dataclass(frozen=True)
class Features:
    """One coding per column."""

    codings: tuple[NumberCoding | CategoryCoding | RawCoding, ...]

    @cached_property
    def starts(self) -> np.ndarray:
        """Each column's first feature, and then the number of features."""
        return np.cumsum([0, *(coding.width for coding in self.codings)])

    @property
    def width(self) -> int:
        return int(self.starts[-1])

    def __call__(self, columns: Columns, rows: Rows) -> np.ndarray:
        """The features of some rows, one row each."""
        features = np.empty((self.width, len(columns[0][rows])))
        for coding, values, start in zip(self.codings, columns, self.starts, strict=False):
            coding.fill(values[rows], features[start : start + coding.width])
        return features.T

    def apply(
        self,
        function: Callable[[np.ndarray], np.ndarray],
        columns: Columns,
        rows: np.ndarray | None = None,
        n_jobs: int | None = None,
    ) -> np.ndarray:
        """``function`` of the features of ``rows`` (default: all), a few megabytes at a time."""

        def work(block: slice) -> np.ndarray:
            return function(self(columns, block if rows is None else rows[block]))

        count = len(columns[0] if rows is None else rows)
        parts = list(blocks(count, min(self.width, 1000), cells=1 << 20)) or [slice(0, 0)]
        return np.concatenate(in_threads(work, parts, n_jobs))

    def per_column(self, per_feature: np.ndarray) -> np.ndarray:
        """Sum the features of each column."""
        return np.add.reduceat(per_feature, self.starts[:-1], axis=1)

    def read(self, features: np.ndarray, column: int) -> np.ndarray:
        """One column's values from rows of features."""
        return self.codings[column].read(features.T[self.starts[column] : self.starts[column + 1]])


def fit_features(encoded: Encoded, rows: np.ndarray, is_outlier: np.ndarray) -> Features:
    """Scales and levels from ``rows``, whose labels are ``is_outlier``."""
    kinds = [column.kind for column in encoded.schema.columns]
    levels = _LEVELS_IN_ALL // max(kinds.count("category"), 1)
    levels = min(max(levels, _FEWEST_LEVELS), _MOST_LEVELS)
    return Features(
        tuple(
            _category_coding(values[rows], is_outlier, levels)
            if kind == "category"
            else _number_coding(values[rows], clipped=kind == "date")
            for kind, values in zip(kinds, encoded.values, strict=True)
        )
    )


def with_suspect_numbers(
    features: Features, encoded: Encoded, rows: np.ndarray, is_outlier: np.ndarray
) -> Features:
    """Outliers often repeat one exact amount or size, which a smooth kernel cannot tell from the
    values around it. Dates are left alone, since they do not come back."""
    return Features(
        tuple(
            replace(coding, suspects=_suspect_numbers(values[rows], is_outlier))
            if column.kind == "number" and isinstance(coding, NumberCoding)
            else coding
            for coding, column, values in zip(
                features.codings, encoded.schema.columns, encoded.values, strict=True
            )
        )
    )


def fit_raw_features(encoded: Encoded, rows: np.ndarray) -> Features:
    medians = (float(np.median(present(values[rows]))) for values in encoded.values)
    return Features(tuple(map(RawCoding, medians)))


def present(values: np.ndarray) -> np.ndarray:
    """The values that are not missing; a zero if all are."""
    values = values[~np.isnan(values)].clip(-_LARGEST, _LARGEST)
    return values if len(values) else np.zeros(1)


def _number_coding(values: np.ndarray, *, clipped: bool) -> NumberCoding:
    values = present(values)
    median = float(np.median(values))
    # Leaving out the zero distances keeps a scale for columns that are mostly one value.
    distances = np.abs(values[values != median] - median)
    spread = max(float(np.median(distances)) if len(distances) else abs(median) or 1, 1 / _LARGEST)
    lowest, highest = (values.min(), values.max()) if clipped else (-_LARGEST, _LARGEST)
    return NumberCoding(median, float(spread), float(lowest), float(highest))


def _category_coding(codes: np.ndarray, is_outlier: np.ndarray, most: int) -> CategoryCoding:
    counts = np.bincount(codes)
    common, rare = np.split(np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)], [most])
    outliers = np.bincount(codes[is_outlier], minlength=len(counts))
    suspects = rare[_is_rich(outliers[rare], counts[rare], is_outlier.mean())]
    return CategoryCoding(tuple(common.tolist()), tuple(suspects.tolist()))


def _suspect_numbers(values: np.ndarray, is_outlier: np.ndarray) -> tuple[float, ...]:
    """The values that are richer in outliers than both the column and their neighbours in it."""
    is_present = ~np.isnan(values)
    if not is_present.any():
        return ()
    distinct, codes, counts = np.unique(values[is_present], return_inverse=True, return_counts=True)
    outliers = np.bincount(codes[is_outlier[is_present]], minlength=len(counts))

    def nearby(per_value: np.ndarray) -> np.ndarray:
        window = np.ones(2 * _NEIGHBOURS + 1)
        return np.convolve(per_value, window)[_NEIGHBOURS:-_NEIGHBOURS] - per_value

    overall = outliers.sum() / counts.sum()
    local = (nearby(outliers) + _PRIOR_ROWS * overall) / (nearby(counts) + _PRIOR_ROWS)
    return tuple(distinct[_is_rich(outliers, counts, np.maximum(local, overall))].tolist())


def _is_rich(outliers: np.ndarray, counts: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    """Whether chance hardly gives so many outliers, where ``share`` of the rows are outliers."""
    return (bdtrc(outliers - 1, counts, share) < _SUSPECT_CHANCE) & (outliers > 1)
