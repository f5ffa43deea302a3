"""How one column becomes features, and how features read back as its values."""

from dataclasses import dataclass

import numpy as np

from oddrows.profile.schema import UNSEEN

LARGEST = 1e100

_THURSDAY = 3  # The weekday of 1 January 1970, from Monday as 0.


@dataclass(frozen=True)
class NumberCoding:
    """The signed logarithm of the distance from the median, in units of the typical such distance;
    whether the cell is missing; and whether it is one of the ``suspects``, if there are any."""

    median: float
    spread: float
    lowest: float
    highest: float
    """Values are clipped to these. Dates and counters are, since their next values are ordinary."""
    suspects: tuple[float, ...] = ()
    """Exact values that are rich in outliers."""

    def __post_init__(self) -> None:
        ordered = -LARGEST <= self.lowest <= self.median <= self.highest <= LARGEST
        if not (ordered and 1 / LARGEST <= self.spread < np.inf):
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
        if not abs(self.when_missing) <= LARGEST:
            raise ValueError("the stand-in for a missing cell is not a number")

    @property
    def width(self) -> int:
        return 1

    def fill(self, values: np.ndarray, out: np.ndarray) -> None:
        out[0] = np.where(np.isnan(values), self.when_missing, values).clip(-1e15, 1e15)

    def read(self, features: np.ndarray) -> np.ndarray:
        return features[0]


@dataclass(frozen=True)
class ClockCoding:
    """Of a time, only what comes back: the time of day, as itself and as a wave that joins 23:59
    to midnight; the weekday, and whether it is a weekend; and whether the cell is missing."""

    has_hours: bool
    has_weekdays: bool
    """Each is left at zero unless the training rows went round twice."""

    @property
    def width(self) -> int:
        return 5

    def fill(self, values: np.ndarray, out: np.ndarray) -> None:
        weekdays, hours = weekdays_and_hours(values)
        out[:] = 0
        if self.has_hours:
            out[0], out[1] = hours / 6 - 2, np.cos(hours * (np.pi / 12))
        if self.has_weekdays:
            out[2], out[3] = (weekdays - 3) / 3, weekdays >= 5
        out[4] = missing = np.isnan(values)
        out[:4, missing] = 0

    def read(self, features: np.ndarray) -> np.ndarray:
        """A time on the first day of 1970."""
        return (features[0] + 2) / 4


@dataclass(frozen=True)
class NoCoding:
    """A column that this part of the model does not look at: one feature, always zero."""

    @property
    def width(self) -> int:
        return 1

    def fill(self, values: np.ndarray, out: np.ndarray) -> None:
        out[0] = 0

    def read(self, features: np.ndarray) -> np.ndarray:
        return np.full(features.shape[1], UNSEEN)


Coding = NumberCoding | CategoryCoding | RawCoding | ClockCoding | NoCoding


def weekdays_and_hours(days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From days since 1970: the weekday from Monday as 0, and the hours since midnight."""
    # To the second, or rounding would put 04:00 in the hour before it.
    whole, seconds = np.divmod(np.round(np.nan_to_num(days) * 86_400), 86_400)
    return (whole + _THURSDAY) % 7, seconds / 3_600
