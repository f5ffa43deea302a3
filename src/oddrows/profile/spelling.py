"""What a column's cells tell about the way its numbers or dates are written."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from oddrows.profile.schema import Style
from oddrows.tables.cells import Texts


@dataclass(frozen=True)
class Spelling:
    """The likeliest style of a column, and how sure it is."""

    style: Style
    is_shown: bool = False
    """Some cells can be read in no other way, which also says something about other columns."""
    unclear: str = ""
    """A cell that has two readings, where the cells do not show which is meant."""
    is_open: bool = False
    """Neither reading is likelier, and the choice matters: the user has to make it."""


def compare_readings(
    found: Texts, readings: Mapping[Style, np.ndarray]
) -> tuple[Spelling | None, np.ndarray]:
    """The one of two styles that the cells show, if any, and which texts have two readings."""
    first, second = readings.values()
    either = np.isfinite(first) & np.isfinite(second)
    unclear = either & (first != second)
    only = {style: found.rows(np.isfinite(values) & ~either) for style, values in readings.items()}
    loser, winner = sorted(only, key=only.__getitem__)
    # One cell among many may be a typo, and settles nothing.
    if only[winner] > only[loser] and (only[winner] > 1 or found.rows(unclear) <= 20):
        return Spelling(winner, is_shown=True), unclear
    return None, unclear
