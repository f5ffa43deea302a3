"""How far to doubt a row that departs from its key."""

from dataclasses import dataclass

import numpy as np

from oddrows.checks.dependencies.groups import NONE, Groups
from oddrows.checks.dependencies.mixture import Mixture
from oddrows.checks.protocol import LIKELY, SURE

NOT_SURE = SURE - 0.05
"""A likely error that is not repaired unasked."""
_CEILING = 0.99
"""The model leaves much out, such as one true exception where there are no others."""
_FEW_GROUPS = 2
"""So many values of a key, however firm, are as likely to show a tendency as a rule."""
_OPTIONAL = 0.5
"""A column that is empty in this share of the rows is as likely to be optional as to have gaps."""


@dataclass(frozen=True, eq=False)
class Doubts:
    """Probabilities of an error."""

    unseen: np.ndarray
    """Per key, for a value that none of its fitted rows has."""
    gap: np.ndarray
    """Per key, for an empty cell."""
    cells: np.ndarray
    """Per cell of the groups."""

    @classmethod
    def of(cls, groups: Groups, mixture: Mixture) -> "Doubts":
        # Keys that merely have the commonest value show little.
        usual = groups.usual[(groups.sizes > 1) & (groups.usual != NONE)]
        telling = min(len(usual), 2 * (len(usual) - np.bincount(usual).max(initial=0)))
        trust = _CEILING * telling / (telling + _FEW_GROUPS)

        def is_outvoted(margin: np.ndarray) -> np.ndarray:
            """Each further row for another value multiplies the odds that it is the true one."""
            return 1 / (1 + (1 / max(mixture.rate, 1e-6) - 1) ** -margin)

        margins = groups.agreeing[groups.key] - groups.counts
        return cls(
            trust * mixture.next_slipped * is_outvoted(groups.agreeing - 1) * (groups.sizes > 0),
            trust * mixture.slipped * mixture.is_key * _should_be_filled(groups),
            trust * mixture.slipped[groups.key] * is_outvoted(margins),
        )


def _should_be_filled(groups: Groups) -> np.ndarray:
    has_value = groups.usual != NONE
    gaps = groups.gaps[has_value].sum()
    share = gaps / (gaps + groups.sizes[has_value].sum() + 1)
    # Where some keys have no value at all, it may be a key's few filled cells that are wrong.
    always_empty = groups.gaps[(groups.sizes == 0) & (groups.gaps > 1)].sum()
    is_plain = (groups.sizes > groups.gaps) | (always_empty <= share * gaps)
    chance = max(1 - LIKELY * share / _OPTIONAL, 0) * (1 if always_empty <= gaps else NOT_SURE)
    return has_value * is_plain * chance
