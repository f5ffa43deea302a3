"""The one list of checks. They run in this order, and each sees what those before it found."""

from oddrows.checks.combinations.check import Combinations
from oddrows.checks.dependencies.check import Dependencies
from oddrows.checks.numbers.arithmetic import Arithmetic
from oddrows.checks.numbers.extremes import Extremes
from oddrows.checks.numbers.groups import Groups
from oddrows.checks.numbers.placeholders import Placeholders
from oddrows.checks.numbers.related import Related
from oddrows.checks.protocol import Check
from oddrows.checks.ragged import Ragged
from oddrows.checks.repeats import Repeats
from oddrows.checks.spelling.typos import Typos
from oddrows.checks.spelling.variants import Variants
from oddrows.checks.unreadable import Unreadable
from oddrows.checks.values.check import Values

CHECKS: list[type[Check]] = [
    Ragged,
    Variants,
    Typos,
    Unreadable,
    Placeholders,
    Dependencies,
    Values,
    Arithmetic,
    Related,
    Extremes,
    Groups,
    Combinations,
    Repeats,
]
"""Those that see the whole batch come last, so that the others judge each row on its own."""
