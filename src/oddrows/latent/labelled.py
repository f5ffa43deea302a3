"""Labelled rows, and ways to split them that keep the copies of a row together."""

from dataclasses import dataclass, replace

import numpy as np

from oddrows.compute.hashing import row_hashes
from oddrows.latent.arrays import sample
from oddrows.profile.schema import Encoded


@dataclass(frozen=True, eq=False)
class Labelled:
    """Some of a table's rows. Copies with the same label are one entry, with a count.

    Entries are ordered by content, so nothing that is learned depends on the order of the rows.
    """

    encoded: Encoded
    rows: np.ndarray
    is_outlier: np.ndarray
    counts: np.ndarray
    groups: np.ndarray
    """Equal for equal rows, whatever their labels."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, entries: np.ndarray) -> "Labelled":
        arrays = ("rows", "is_outlier", "counts", "groups")
        return replace(self, **{name: getattr(self, name)[entries] for name in arrays})

    def sample_of_each(
        self, strata: np.ndarray, limit: int, rng: np.random.Generator
    ) -> "Labelled":
        """At most ``limit`` entries of each stratum, with counts raised to keep its share."""
        chosen, raised = [], np.zeros(len(self))
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            chosen.append(sample(members, limit, rng))
            raised[members] = len(members) / len(chosen[-1])
        scaled = replace(self, counts=self.counts * raised / raised.min())
        return scaled.take(np.sort(np.concatenate(chosen)))

    def uncollapsed(self) -> "Labelled":
        """Each copy as an entry of its own, free to fall into any fold."""
        copies = self.take(np.repeat(np.arange(len(self)), self.counts.astype(int)))
        return replace(copies, counts=np.ones(len(copies)), groups=np.arange(len(copies)))

    def folds(self, wanted: int, rng: np.random.Generator) -> np.ndarray:
        """Each entry's fold, with the classes dealt evenly. There are fewer than ``wanted`` where
        a class has fewer different rows; every fold's complement holds both classes."""
        groups, of_entry = np.unique(self.groups, return_inverse=True)
        has_outlier = np.bincount(of_entry, self.is_outlier) > 0
        has_normal = np.bincount(of_entry, ~self.is_outlier) > 0
        count = min(wanted, has_outlier.sum(), has_normal.sum())
        # Groups that hold both labels come in the middle, so that each class is one run.
        kind = has_outlier.astype(int) - has_normal
        order = np.lexsort([rng.random(len(groups)), kind])
        return (np.argsort(order) % count)[of_entry]


def collapse(encoded: Encoded, is_outlier: np.ndarray) -> Labelled:
    """All the rows of a table, with a label for each."""
    groups = row_hashes(encoded.values) << np.uint64(1)
    _, rows, counts = np.unique(groups | is_outlier, return_index=True, return_counts=True)
    return Labelled(encoded, rows, is_outlier[rows], counts.astype(float), groups[rows])
