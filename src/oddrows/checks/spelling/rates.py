"""How often typos happen, and how often true values lie an edit apart: priors and posteriors."""

from dataclasses import dataclass

import numpy as np

from oddrows.checks.spelling.edits import OPERATIONS, PLACES, Edit

# The priors are judgements, which were checked on the tuning half of the benchmark and on real
# tables. Each weighs as half an observation (Jeffreys), so a few values overrule it.
_PRIOR_WEIGHT = 0.5
_TYPO_RATE = 1e-3
_OPERATION_SHARES = np.array([0.2, 0.04, 0.3, 0.28, 0.15, 0.03])
_NEIGHBOURS_PER_VALUE = np.array(
    [  # digits, code, ending, word, separator, foreign
        [0.1, 0.05, 0.01, 0.003, 0.01, 0.003],  # insert
        [0.2, 0.1, 0.03, 0.03, 0.02, 0.01],  # append
        [0.1, 0.05, 0.02, 0.005, 0.01, 0.003],  # delete
        [0.5, 0.3, 0.02, 0.01, 0.005, 0.005],  # replace
        [0.05, 0.02, 0.001, 0.001, 0.001, 0.001],  # swap
        [0.3, 0.3, 0.05, 0.05, 0.05, 0.05],  # several
    ]
).ravel()
_SLIP_PRIOR_WEIGHT = 10
"""It takes about this many typos to believe that a table has a slip of its own, as a bad key."""
_PRIOR_KEPT = 0.3
_KEYS = 40
_COUNT_BINS = 40

KINDS = len(_NEIGHBOURS_PER_VALUE)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Pairs of a value and an original, with their edits as numbers."""

    value: np.ndarray
    original: np.ndarray
    operation: np.ndarray
    kind: np.ndarray
    """The edit's operation and place."""
    slip: np.ndarray
    """The edit's operation and what it wrote, as a position in ``slips``."""
    slips: list[str]
    writing_chance: np.ndarray
    """That a random slip of this operation writes just that."""
    positions: np.ndarray
    alternatives: np.ndarray
    """How many texts an edit of this kind could make of the original, over its crowd."""

    @classmethod
    def of(cls, value: np.ndarray, original: np.ndarray, edits: list[Edit]) -> "Candidates":
        slips: dict[str, int] = {}
        fields = [
            (
                OPERATIONS.index(edit.operation),
                PLACES.index(edit.place),
                slips.setdefault(f"{edit.operation} {edit.written}", len(slips)),
                min(len(edit.written), 2),
                edit.choices,
            )
            for edit in edits
        ]
        operation, place, slip, written, choices = np.array(fields, np.int64).reshape(-1, 5).T
        positions = np.array([edit.positions for edit in edits], float)
        kind, chance = operation * len(PLACES) + place, 1 / _KEYS**written
        return cls(
            value,
            original,
            operation,
            kind,
            slip,
            list(slips),
            chance,
            positions,
            positions * choices**written / np.array([edit.crowd for edit in edits]),
        )

    def at_places(self, *places: str) -> np.ndarray:
        return np.isin(self.kind % len(PLACES), [PLACES.index(place) for place in places])


@dataclass(frozen=True, eq=False)
class Rates:
    """What was learned, for values that are yet to be seen."""

    typos: np.ndarray
    """Per column, typos for each row that is written right."""
    neighbours: np.ndarray
    """Per column and kind of edit, true values that lie that edit from a true value."""
    single: np.ndarray
    """Per column, the share of true values that occur once."""
    singles: np.ndarray
    """And their number."""
    slips: dict[str, float]
    """How many typos had each operation, and each of the commoner slips."""

    @staticmethod
    def tallied(pairs: Candidates, typos: np.ndarray) -> dict[str, float]:
        slips = zip(pairs.slips, np.bincount(pairs.slip, typos).tolist(), strict=True)
        operations = np.bincount(pairs.operation, typos, len(OPERATIONS)).astype(float).tolist()
        return dict(zip(OPERATIONS, operations, strict=True)) | {s: n for s, n in slips if n >= 1}

    def weights(self, pairs: Candidates, column: int, counts: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each pair whose value occurs once, the weight of a typo and that of a true value."""
        seen = np.array([self.slips.get(slip, 0.0) for slip in pairs.slips])[pairs.slip]
        operations = np.array([self.slips.get(name, 0.0) for name in OPERATIONS])
        share = slip_shares(pairs, seen, operations[pairs.operation], operations.sum())
        true = self.neighbours[column, pairs.kind] / pairs.alternatives * self.single[column]
        return counts[pairs.original] * self.typos[column] * share, true


def typo_rates(
    typos: np.ndarray, rows: np.ndarray, column: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """A column's rate without ``own``, drawn towards that of the table's other columns."""
    elsewhere = (typos.sum() - typos + _PRIOR_WEIGHT) / (
        rows.sum() - rows + _PRIOR_WEIGHT / _TYPO_RATE
    )
    seen = np.maximum(typos[column] - own, 0) + _PRIOR_WEIGHT
    return np.minimum(seen / (rows + _PRIOR_WEIGHT / elsewhere)[column], 1)


def slip_shares(
    pairs: Candidates, slip: np.ndarray, operation: np.ndarray, total: np.ndarray | float
) -> np.ndarray:
    """The chance that a typo is just this one, from how many had its slip and its operation."""
    weight = _SLIP_PRIOR_WEIGHT
    of_operation = (operation + weight * _OPERATION_SHARES[pairs.operation]) / (total + weight)
    # Some operations are recognised sooner than others, and must not crowd those out.
    of_operation += _PRIOR_KEPT * (_OPERATION_SHARES[pairs.operation] - of_operation)
    of_slip = (slip + weight * pairs.writing_chance) / (operation + weight)
    return of_operation * of_slip / pairs.positions


def neighbour_rates(seen: np.ndarray, values: np.ndarray, kind: np.ndarray) -> np.ndarray:
    return (seen + _PRIOR_WEIGHT) / (values + _PRIOR_WEIGHT / _NEIGHBOURS_PER_VALUE[kind])


def count_shares(
    columns: int, column: np.ndarray, counts: np.ndarray, true: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chance that a true value has just so many rows: for each value, and per column for 1."""
    bins = np.log2(counts).astype(np.int64)
    seen = np.bincount(column * _COUNT_BINS + bins, true, columns * _COUNT_BINS)
    seen = seen.reshape(-1, _COUNT_BINS)
    prior = 1 / (1 + np.log2(np.bincount(column, counts, columns)))
    total = seen.sum(axis=1) + 1
    shares = (np.maximum(seen[column, bins] - true, 0) + prior[column]) / (total[column] - true)
    return shares / 2.0**bins, (seen[:, 0] + prior) / total
