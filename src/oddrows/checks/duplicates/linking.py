"""From a table's fields to clusters of rows that describe one thing."""

from dataclasses import dataclass

import numpy as np

from oddrows.checks.common.text_columns import name_words
from oddrows.checks.duplicates.candidates import candidate_pairs
from oddrows.checks.duplicates.fields import DIFFERENT, EQUAL, MISSING, SIMILAR, Field, compare
from oddrows.checks.duplicates.mixture import chance_levels, fit_mixture, log_chances

_BOOKKEEPING = {"created", "updated", "modified", "added", "entered", "imported", "loaded"}
_BOOKKEEPING |= {"registered", "registration", "signup", "signed", "joined", "since", "source"}
"""Words in the names of columns about the record, in which two records of one thing differ."""

_LEAST_KAPPA = 0.2
"""Cohen's kappa. Below it, a class of pairs agrees in a field hardly more than chance would."""
_LARGEST_USUAL_CLUSTER = 6
"""Nobody enters the typical thing more often than this by accident."""
_FEW_PAIRS = 10


@dataclass(frozen=True, eq=False)
class Links:
    first: np.ndarray
    second: np.ndarray
    evidence: float
    recurs: bool
    """Whether many rows name the same thing without being copies, as a customer's orders do."""


def link(fields: list[Field], keys: set[str], order: np.ndarray) -> Links:
    """The pairs among the rows of ``order`` that are more probably copies than not."""
    first, second = candidate_pairs(fields, order)
    if not len(first):
        return Links(first, second, 0.0, False)
    levels, chance = compare(fields, first, second), chance_levels(fields, order)
    is_clerical = np.array(
        [each.name in keys or bool(_BOOKKEEPING & {*name_words(each.name)}) for each in fields]
    )
    # A copy gets a new id and a new time of entry, so these count only where they agree.
    levels[(levels == DIFFERENT) & is_clerical] = MISSING
    unrelated = log_chances(fields, chance, levels, first)
    mixture = fit_mixture(levels, unrelated, len(order) ** 2 / 2)

    is_telling = ~is_clerical & (chance[:, DIFFERENT] > 0.1)
    kappa = 1 - mixture.shares[:, :, SIMILAR:].sum(axis=2) / chance[:, SIMILAR:].sum(axis=1)
    is_text = np.array([each.texts is not None for each in fields])
    naming = np.argmin(np.where(is_telling & is_text, [each.agreement for each in fields], 1))
    are_copies = (kappa[:, is_telling] >= _LEAST_KAPPA).all(axis=1)
    is_copy = mixture.posterior[:, are_copies].sum(axis=1) >= 0.5
    is_copy &= (levels[:, [each.identifies for each in fields]] < SIMILAR).any(axis=1)
    # A few pairs cannot show which fields always differ, so each must agree nearly throughout.
    is_few = is_copy.sum() < _FEW_PAIRS
    # Where the name often differs, the class has taken in other things from the same source.
    is_renamed = levels[:, naming] == DIFFERENT
    if fields[naming].has_words and (is_few or 10 * is_renamed[is_copy].sum() > is_copy.sum()):
        is_copy &= ~is_renamed
    most = 0.2 if is_few else 0.5
    judged = levels[:, is_telling]
    is_copy &= (judged == DIFFERENT).sum(axis=1) <= most * (judged != MISSING).sum(axis=1)
    related = mixture.sizes[~are_copies].sum()
    returning = mixture.posterior[levels[:, naming] == EQUAL][:, ~are_copies].sum()
    recurs = returning > max(_FEW_PAIRS, len(order) / 20)
    if is_copy.sum() < related / 20:
        is_copy[:] = False  # So few could be related rows that agree by chance.
    log_odds = mixture.log_ratios[is_copy][:, are_copies] - np.log(len(order) ** 2 / 2)
    size = max(int(is_copy.sum()), 1)
    evidence = (log_odds.max(axis=1, initial=-np.inf) + np.log(size) - 1).sum()
    return Links(first[is_copy], second[is_copy], float(evidence), bool(recurs))


def clusters_of(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """For each row, the lowest row that a chain of pairs joins it to."""
    lowest = np.arange(size)
    while (lowest[first] != lowest[second]).any():
        left, right = lowest[first], lowest[second]
        np.minimum.at(lowest, np.maximum(left, right), np.minimum(left, right))
        while (lowest[lowest] != lowest).any():
            lowest = lowest[lowest]
    return lowest


def are_by_nature(clusters: np.ndarray) -> bool:
    """Whether the typical row of a cluster has more company than accidents would give it."""
    sizes = np.bincount(clusters)
    sizes = sizes[sizes > 1]
    return len(sizes) > 2 and bool(sizes @ sizes > _LARGEST_USUAL_CLUSTER * sizes.sum())
