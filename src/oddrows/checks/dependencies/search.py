"""Which columns are keys of which, and how far each exception is to be doubted."""

from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from oddrows.checks.common.agreement import MISSING
from oddrows.checks.common.chance import correction
from oddrows.checks.common.vocabulary import position_of
from oddrows.checks.dependencies.changes import are_measurements, are_spells
from oddrows.checks.dependencies.dependency import Dependency
from oddrows.checks.dependencies.groups import NONE, Groups
from oddrows.checks.dependencies.levels import Levels
from oddrows.checks.dependencies.mixture import are_uneven, fit_mixture
from oddrows.checks.dependencies.sample import Sample
from oddrows.checks.dependencies.sources import find_source, weigh_sources
from oddrows.checks.protocol import LIKELY, SURE, Profiled
from oddrows.profile.schema import Column

_LEAST_TAU = 0.25
"""What is left of a dependency when half of its target's cells are drawn at random."""
_LEAST_REDUCTION = 0.5
_KEYS_TRIED = 6
_KEYS_KEPT = 3
"""Per target. Three can outvote one that is itself wrong."""
_LEAST_TRUST = 0.2
_EXPLAINED = 0.5
_FEW_GROUPS = 2
"""So many values of a key, however firm, are as likely to show a tendency as a rule."""
_CEILING = 0.99
_OPTIONAL = 0.5
"""A column that is empty in this share of the rows is as likely to be optional as to have gaps."""


@dataclass(frozen=True, eq=False)
class Search:
    """Columns are numbered as in the sample."""

    rows: Profiled
    sample: Sample
    levels: dict[str, Levels] = field(default_factory=dict)

    def dependencies(self) -> list[Dependency]:
        keys_of, avoided = self._candidates()
        found = self._by_sources(keys_of, avoided)
        voted = {each.target for each in found}
        for target, keys in keys_of.items():
            if self.sample.names[target] not in voted:
                tried = [key for key in keys if self.sample.names[key] not in voted][:_KEYS_TRIED]
                weighed = filter(None, (self._weighed(key, target, keys[key]) for key in tried))
                found += islice(weighed, _KEYS_KEPT)
        return sorted(found, key=lambda each: (each.target, each.key))

    def _candidates(self) -> tuple[dict[int, dict[int, float]], dict[int, list[int]]]:
        """Per target, its keys with their evidence, the most promising first. And per key, from
        that with the most repeats, the columns in which its rows nearly always differ."""
        agreement, count = self.sample.agreement, len(self.sample.names)
        promise, evidence = np.zeros((2, count, count), np.float32)
        repeats = [
            np.maximum(np.bincount(codes[codes >= 0]) - 1, 0).sum() for codes in agreement.columns
        ]
        avoided = {}
        for key in sorted(range(count), key=lambda at: -repeats[at]):
            if repeats[key] and agreement.chance[key] < 1:
                tau, compared = agreement.given(self.sample.codes(key))
                evidence[key] = agreement.evidence(tau, compared) - correction(count * (count - 1))
                coverage = (repeats[key] / len(self.sample.rows)) ** 0.25
                promise[key] = (tau >= _LEAST_TAU) * (evidence[key] > 0) * tau * coverage
                is_avoided = -tau * (1 - agreement.chance) > 0.9 * agreement.chance
                avoided[key] = np.flatnonzero(
                    is_avoided & (agreement.chance * compared > 5)
                ).tolist()
        np.fill_diagonal(promise, 0)
        ranked = np.argsort(-promise, axis=0, stable=True)
        return {
            target: {key: float(evidence[key, target]) for key in ranked[:keys, target].tolist()}
            for target, keys in enumerate(np.count_nonzero(promise, axis=0))
            if keys
        }, avoided

    def _weighed(self, key: int, target: int, evidence: float) -> Dependency | None:
        if not self._holds_in_sample(key, target):
            return None
        keys, targets = self._codes(key), self._codes(target)
        groups = self._groups(key, target)
        mixture = fit_mixture(groups.sizes, groups.sizes - groups.agreeing)
        if mixture.is_key < _LEAST_TRUST:
            return None
        # Which of a group's values is the true one: each row more for it multiplies the odds.
        odds = 1 / max(mixture.rate, 1e-6) - 1
        is_other = 1 / (1 + odds ** -(groups.agreeing[groups.key] - groups.counts))
        doubt = mixture.slipped[groups.key] * is_other
        if (time := self.rows.encoded.schema.roles.time) and time not in (
            self.sample.names[key],
            self.sample.names[target],
        ):
            times = self.rows.encoded.values[position_of(self.rows, time)]
            doubt *= ~are_spells(groups, keys, targets, times)
        next_doubt = (
            mixture.next_slipped / (1 + odds ** (1.0 - groups.agreeing)) * (groups.sizes > 0)
        )
        gap_doubt = self._gap_doubt(key, target, groups) * mixture.slipped * mixture.is_key
        # Keys that merely have the commonest value show little.
        usual = groups.usual[(groups.sizes > 1) & (groups.usual != NONE)]
        repeated = min(len(usual), 2 * (len(usual) - np.bincount(usual).max(initial=0)))
        trust = _CEILING * repeated / (repeated + _FEW_GROUPS)
        doubts = (trust * next_doubt, trust * gap_doubt, trust * doubt)
        return Dependency.of(self._names(key, target), evidence, groups, groups.usual, doubts)

    def _holds_in_sample(self, key: int, target: int) -> bool:
        """Whether few rows are exceptions, for no reason that the table shows."""
        keys, targets = self.sample.codes(key), self.sample.codes(target)
        groups = Groups.of(keys, targets, int(keys.max()) + 1, int(targets.max()) + 1)
        if np.array_equal(groups.sizes, groups.agreeing):
            return True
        if groups.error_reduction() < _LEAST_REDUCTION or are_uneven(groups.sizes, groups.agreeing):
            return False
        if self._column(target).kind != "category" and are_measurements(groups):
            return False
        among = (keys >= 0) & (targets >= 0) & (groups.usual[keys] != NONE)
        odd = among & (targets != groups.usual[keys])
        return self.sample.explained_share(odd, among, [key, target]) < _EXPLAINED

    def _gap_doubt(self, key: int, target: int, groups: Groups) -> np.ndarray:
        """Per key, the probability that an empty cell should have the key's value."""
        has_value = groups.usual != NONE
        gaps = groups.gaps[has_value].sum()
        share = gaps / (gaps + groups.sizes[has_value].sum() + 1)
        keys, targets = (self._codes(each)[self.sample.rows] for each in (key, target))
        among = np.append(has_value, [False] * 4)[keys]
        if (
            self.sample.explained_share(among & (targets == MISSING), among, [key, target])
            >= _EXPLAINED
        ):
            return np.zeros(len(has_value))
        # Where some keys have no value at all, it may be a key's few filled cells that are wrong.
        always_empty = groups.gaps[(groups.sizes == 0) & (groups.gaps > 1)].sum()
        is_plain = (groups.sizes > groups.gaps) | (always_empty <= share * gaps)
        return (
            has_value
            * is_plain
            * np.clip(1 - LIKELY * share / _OPTIONAL, 0, 1)
            * (1 if always_empty <= gaps else SURE - 0.05)
        )

    def _by_sources(
        self, keys_of: dict[int, dict[int, float]], avoided: dict[int, list[int]]
    ) -> list[Dependency]:
        moving, found, taken = self.rows.encoded.schema.roles.moving, [], set()
        for key, columns in avoided.items():
            # Periods and numbered rounds also come once per key, and values do change with them.
            named = [
                at
                for at in columns
                if self.sample.names[at] not in moving
                and any(label[:1].isalpha() for label in self._column(at).labels[:10])
            ]
            targets = (
                [at for at, keys in keys_of.items() if key in keys and at not in taken]
                if named
                else []
            )
            if key in taken or (source := find_source(self.sample, key, targets, named)) is None:
                continue
            taken |= {key, *targets}
            counted = [self._groups(key, target) for target in targets]
            votes = weigh_sources(
                self._codes(source), self._codes(key), list(map(self._codes, targets)), counted
            )
            for target, groups, vote in zip(targets, counted, votes, strict=True):
                # Sources copy each other, so a vote is never as sure as its margin says.
                doubt = (
                    (vote.usual != NONE)
                    * np.clip(0.6 + 0.4 * vote.support, 0, 0.95)
                    * (groups.sizes > 1)
                )
                doubts = (doubt, doubt, doubt[groups.key] - 0.4 * vote.shares)
                names, evidence = self._names(key, target), keys_of[target][key]
                found.append(
                    Dependency.of(
                        names, evidence, groups, vote.usual, doubts, self.sample.names[source]
                    )
                )
        return found

    def _names(self, key: int, target: int) -> tuple[str, str]:
        return self.sample.names[key], self.sample.names[target]

    def _column(self, at: int) -> Column:
        return self.rows.encoded.schema.columns[position_of(self.rows, self.sample.names[at])]

    def _levels(self, at: int) -> Levels:
        name = self.sample.names[at]
        if name not in self.levels:
            self.levels[name] = Levels.of(self.rows, name)
        return self.levels[name]

    def _codes(self, at: int) -> np.ndarray:
        return self._levels(at).codes(self.rows)

    def _groups(self, key: int, target: int) -> Groups:
        sizes = len(self._levels(key)), len(self._levels(target))
        return Groups.of(self._codes(key), self._codes(target), *sizes)
