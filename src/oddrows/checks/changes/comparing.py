"""The ways in which one column of a batch can differ from its baseline."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddrows.checks.changes import baseline as forms
from oddrows.checks.changes.baseline import FORMS, log_sizes
from oddrows.checks.changes.difference import Difference, percent
from oddrows.checks.changes.sides import Sides
from oddrows.checks.changes.variation import REACH, Range
from oddrows.checks.common.chance import excess
from oddrows.checks.common.wording import quoted, shown
from oddrows.checks.pictures import Change
from oddrows.profile.display import format_apart
from oddrows.profile.schema import Column

# The least changes worth stopping a pipeline for, however many rows show them. Each is about half
# of a fault that must be caught: a fifth of a column emptied, pounds for kilograms, and a shift by
# the interquartile range, which moves half of the rows past a quartile.
_LEAST_SHARE = 0.1
_LEAST_FACTOR = 1.5
_LEAST_MOVE = 0.25
_COMMON = 0.05
"""The share from which a value is missed: the smallest that the quantiles keep."""

_LEAST_ROWS = 30
_WANDERING = 0.8
"""Some stretches of time lie this much more below a quantile than others: hardly overlapping."""

TESTS = 6


@dataclass(frozen=True, eq=False)
class Comparison(Sides):
    """One column of a batch, which has ``part`` as many rows as the fitted table."""

    part: float
    is_growing: bool
    first_text: str
    """Of a column that is stuck, its value as written."""

    def differences(self) -> Iterator[Difference | None]:
        """The most telling first, since each would also pass for those after it."""
        yield self._emptied()
        yield self._of_another_type()
        if len(self.seen.filled):
            yield self._stuck()
        if len(self.seen.filled) and self.column and len(self.baseline.edges):
            yield self._rescaled(self.column)
            is_category = self.column.kind == "category"
            tests = (self._vanished, self._moved) if is_category else (self._moved, self._vanished)
            yield from (test(self.column) for test in tests)
        yield self._with_decimals()

    def _grown(self, chosen: list[int], among: list[int]) -> tuple[float, float, float]:
        """The share of some forms among others, before and now, and the evidence that it grew."""
        counts, now = self.baseline.forms, np.bincount(self.seen.forms, minlength=len(FORMS))
        usual = Range.of(counts[:, chosen].sum(axis=1), counts[:, among].sum(axis=1), self.part)
        rows, before = int(now[among].sum()), float(usual.overall[0])
        share = now[chosen].sum() / max(rows, 1)
        # A share far from 0 and 1 wanders more, also where the table has no time to show it.
        least = min(_LEAST_SHARE + 0.7 * math.sqrt(before * (1 - before)), 0.99 * (1 - before))
        healthy = max(float(usual.most[0]), before + least / 4)
        return before, share, excess(share, healthy, rows) * (share - before >= least)

    def _emptied(self) -> Difference | None:
        before, share, evidence = self._grown([forms.EMPTY], list(range(len(FORMS))))
        if not evidence:
            return None
        title = "is empty" if share == 1 else "has lost values"
        sentence = f"It is empty in {percent(share)} of these rows, and {_fitted(before)}."
        return self._difference("emptied", title, sentence, evidence, self._forms_picture())

    def _of_another_type(self) -> Difference | None:
        filled = list(range(1, len(FORMS)))
        groups = [[forms.WHOLE, forms.FRACTION], [forms.UNREADABLE], [forms.DATE]]
        groups += [[forms.CODE], [forms.WORDS]]
        grown = [self._grown(group, filled) for group in groups]
        best = max(range(len(groups)), key=lambda at: grown[at][2])
        before, share, evidence = grown[best]
        is_unreadable = groups[best] == [forms.UNREADABLE]
        # Codes and words shade into each other, so only a wholesale change of them counts.
        if not evidence or (not is_unreadable and share - before < 2 * _LEAST_MOVE):
            return None
        kind, title, what = "another type", "holds another type", FORMS[groups[best][0]]
        if best == 0:
            what = "numbers"
        elif is_unreadable and self.baseline.forms[:, [forms.WHOLE, forms.FRACTION]].any():
            what = "not numbers as the model reads them"
        elif is_unreadable and self.baseline.forms[:, forms.DATE].any():
            what = "not dates as the model reads them"
        elif is_unreadable:
            return None
        sentence = f"{percent(share)} of its filled cells are {what}, against {_then(before)}."
        return self._difference(kind, title, sentence, evidence, self._forms_picture())

    def _with_decimals(self) -> Difference | None:
        before, share, evidence = self._grown([forms.FRACTION], [forms.WHOLE, forms.FRACTION])
        if before or share < 2 * _LEAST_MOVE or not self.baseline.forms[:, forms.WHOLE].any():
            return None
        sentence = f"{percent(share)} of its numbers have decimals, and no fitted one has."
        title, picture = "no longer holds whole numbers", self._forms_picture()
        return self._difference("another type", title, sentence, evidence, picture)

    def _stuck(self) -> Difference | None:
        values, repeats = self.seen.filled, self.baseline.repeats
        if values.min() < values.max() or not repeats.any() or not self.first_text:
            return None
        # Each row repeats the one before with at most this chance.
        chance = (1 + Range.of(repeats[:, 1], repeats[:, 0], self.part).most[0]) / 2
        before = repeats[:, 1].sum() / repeats[:, 0].sum()
        picture = Change(
            "Rows like the one before", ("same", "other"), (before, 1 - before), (1, 0)
        )
        sentence = f"All its filled cells are {shown(self.first_text)}; the fitted ones vary."
        evidence = excess(1, chance, len(values) - 1)
        return self._difference("stuck", "is stuck at one value", sentence, evidence, picture)

    def _rescaled(self, column: Column) -> Difference | None:
        rows, sums, squares = self.baseline.logs.T
        if not rows.any() or len(logs := log_sizes(self.seen.filled)) < 2:
            return None
        mean = sums.sum() / rows.sum()
        variance = max(squares.sum() / rows.sum() - mean**2, 1e-6)
        usual = Range.of(sums, rows, self.part, variance)
        past = usual.beyond(np.array(logs.mean()), math.log(_LEAST_FACTOR))[0]
        # A few wild cells, which are findings of their own, raise the error more than the mean.
        error = max(variance, logs.var()) / len(logs) + variance / rows.sum()
        if not past or rows.sum() < _LEAST_ROWS or self._has_wandered_on:
            return None
        before, after = format_apart(column, np.exp([mean, logs.mean()]), 3)
        factor = math.exp(logs.mean() - mean)
        size = f"{factor:,.3g} times" if factor > 1 else f"1/{1 / factor:,.3g} of"
        sentence = (
            f"Its numbers are about {size.replace('1e+03', '1,000')} the fitted ones: their "
            f"geometric mean, without zeros, is {after} against {before}."
        )
        picture = self._quantile_picture(column)
        return self._difference(
            "rescaled", "has another scale", sentence, past**2 / error / 2, picture
        )

    @cached_property
    def _has_wandered_on(self) -> bool:
        """Whether it is a price or a season, whose new highs are ordinary within its reach."""
        bins, (low, high) = self.baseline.bins, self.baseline.edges[[0, -1]]
        usual = Range.of(bins.cumsum(axis=1), bins.sum(axis=1), 0)
        if (usual.high - usual.low).max() < _WANDERING:
            return False
        middle, margin = np.median(self.seen.filled), REACH * (high - low)
        # Prices move by factors. From a start near zero, that would allow anything.
        if 0 < high / 3 < low and middle > 0 and self.baseline.logs.any():
            return bool(
                abs(np.log(middle / np.sqrt(low * high))) <= (0.5 + REACH) * np.log(high / low)
            )
        return bool(low - margin <= middle <= high + margin)

    def _vanished(self, column: Column) -> Difference | None:
        bins = self.baseline.bins
        usual, shares = Range.of(bins[:, 1::2], bins.sum(axis=1), self.part), self._shares[1::2]
        # A value that came and went before, or was fading, may go.
        steady = (usual.overall >= _COMMON) & (usual.low >= usual.overall / 3)
        steady &= bins[:, 1::2].sum(axis=0) >= _LEAST_ROWS
        gone = np.flatnonzero(steady & (shares <= usual.low / 20))
        if not len(gone):
            return None
        at = int(gone[usual.low[gone].argmax()])
        evidence = excess(1 - shares[at], 1 - usual.low[at] * 2 / 3, len(self.seen.filled))
        value = self._value(column, at)
        sentence = (
            f"{value} is in {percent(shares[at])} of its filled cells, against "
            f"{_then(usual.overall[at])}."
        )
        picture = self._values_picture(column)
        return self._difference(
            "vanished", f"has lost the value {value}", sentence, evidence, picture
        )

    def _moved(self, column: Column) -> Difference | None:
        bins, rows = self.baseline.bins, len(self.seen.filled)
        if column.kind == "category":
            unseen = np.mean(self.seen.forms[self.seen.forms != forms.EMPTY] == forms.UNREADABLE)
            sums = np.column_stack([bins[:, 1::2], bins[:, ::2].sum(axis=1), 0 * bins[:, 0]])
            shares = np.append(self._shares[1::2], [self._shares[::2].sum() - unseen, unseen])
        else:
            sums, shares = bins.cumsum(axis=1)[:, :-1], self._shares.cumsum()[:-1]
        usual = Range.of(sums, bins.sum(axis=1), self.part)
        past = usual.beyond(shares, _LEAST_MOVE)
        if self.is_growing:  # Its new values crowd out the old ones.
            past[-2:] = 0
        if not past[at := int(past.argmax())]:
            return None
        if column.kind != "category":
            if self._has_wandered_on:
                return None
            what = f"{'at most' if at % 2 else 'below'} {self._value(column, at // 2)}"
            picture = self._quantile_picture(column)
        else:
            rest = ("rarer values", "values that no fitted row has")
            edges = len(self.baseline.edges)
            what = self._value(column, at) if at < edges else rest[at - edges]
            picture = self._values_picture(column)
        sentence = (
            f"{percent(shares[at])} of its filled cells are {what}, against "
            f"{_then(usual.overall[at])}"
        )
        if usual.high[at] - usual.low[at] >= 0.02:
            sentence += f" ({usual.low[at]:.0%} to {usual.high[at]:.0%} over time)"
        # The inequality of Dvoretzky, Kiefer and Wolfowitz, for two samples.
        evidence = 2 * past[at] ** 2 / (1 / rows + 1 / bins.sum()) - math.log(2)
        return self._difference("moved", "has moved", f"{sentence}.", evidence, picture)

    def _difference(
        self, kind: str, title: str, sentence: str, evidence: float, picture: Change
    ) -> Difference:
        title = f"{quoted(self.name)} {title}"
        return Difference(kind, (self.name,), title, sentence, float(evidence), picture)


def _fitted(share: float) -> str:
    return f"in {percent(share)} of the fitted ones" if share else "in none of the fitted ones"


def _then(share: float) -> str:
    return f"{percent(share)} in the fitted table"
