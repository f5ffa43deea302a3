"""The data of the pictures that a reason can have. The report draws them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Scale = Literal["number", "date", "log10"]
"""Dates are days since 1970."""


@dataclass(frozen=True)
class Counts:
    """A few bars."""

    caption: str
    labels: tuple[str, ...]
    counts: tuple[int, ...]
    marked: tuple[int, ...]
    """The positions of the suspects' bars."""


@dataclass(frozen=True, eq=False)
class CrossTable:
    """Rows counted by two things. The suspects' cell is the first of the first line."""

    caption: str
    down: str
    across: str
    row_labels: tuple[str, ...]
    column_labels: tuple[str, ...]
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Distribution:
    """A histogram of finite values, with the usual range shaded and one suspect pinned."""

    caption: str
    values: np.ndarray
    low: float
    high: float
    own: float
    own_label: str
    usual_label: str = ""
    scale: Scale = "number"


@dataclass(frozen=True, eq=False)
class Timeline:
    """Up to a few hundred values over time, with the suspects marked."""

    caption: str
    times: np.ndarray
    values: np.ndarray
    marked: np.ndarray
    """Positions in ``times``."""
    value_name: str
    time_scale: Scale = "date"


@dataclass(frozen=True)
class Change:
    """A few groups' shares of the fitted rows and of the new ones."""

    caption: str
    labels: tuple[str, ...]
    before: tuple[float, ...]
    after: tuple[float, ...]


Picture = Counts | CrossTable | Distribution | Timeline | Change
