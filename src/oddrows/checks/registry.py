"""The one list of checks. They run in this order, and each sees what those before it found."""

from oddrows.checks.changes.check import Changes
from oddrows.checks.changes.future import Future
from oddrows.checks.combinations.check import Combinations
from oddrows.checks.cut_off import CutOff
from oddrows.checks.damage.check import Damage
from oddrows.checks.dependencies.check import Dependencies
from oddrows.checks.duplicates.check import Duplicates
from oddrows.checks.formats.check import Formats
from oddrows.checks.habits.activity import Activity
from oddrows.checks.habits.history import Habits
from oddrows.checks.ids import Ids
from oddrows.checks.intervals import Intervals
from oddrows.checks.name_variants import NameVariants
from oddrows.checks.numbers.arithmetic import Arithmetic
from oddrows.checks.numbers.constants import Constants
from oddrows.checks.numbers.extremes import Extremes
from oddrows.checks.numbers.groups import Groups
from oddrows.checks.numbers.placeholders import Placeholders
from oddrows.checks.numbers.related import Related
from oddrows.checks.protocol import Check
from oddrows.checks.ragged import Ragged
from oddrows.checks.repeats import Repeats
from oddrows.checks.series.check import Series
from oddrows.checks.shifts import Shifts
from oddrows.checks.spelling.typos import Typos
from oddrows.checks.spelling.variants import Variants
from oddrows.checks.unreadable import Unreadable
from oddrows.checks.values.check import Values
from oddrows.checks.words.check import MisspeltWords

CHECKS: list[type[Check]] = [
    Damage,
    Ragged,
    Variants,
    Typos,
    Unreadable,
    Placeholders,
    Dependencies,
    Values,
    Arithmetic,
    Related,
    Constants,
    Extremes,
    Groups,
    Intervals,
    Habits,
    Combinations,
    Formats,
    MisspeltWords,
    NameVariants,
    CutOff,
    Duplicates,
    Ids,
    Repeats,
    Shifts,
    Series,
    Activity,
    Future,
    Changes,
]
"""Those that see the whole batch come last, so that the others judge each row on its own."""
