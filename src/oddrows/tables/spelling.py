"""What a column's cells tell about the way its numbers or dates are written."""

from dataclasses import dataclass

from oddrows.tables.schema import Style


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


def outweighs(rows_for: int, rows_against: int, rows_unclear: int) -> bool:
    """Whether the rows for a style settle it. One cell among many may be a typo, and does not."""
    return rows_for > rows_against and (rows_for > 1 or rows_unclear <= 20)
