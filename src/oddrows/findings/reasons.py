"""Why a row meets an entry, in sentences whose counts a reader can check."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oddrows.findings.chance import as_surprise
from oddrows.findings.finding import Condition, Finding, Kind
from oddrows.findings.lone import Lone, present_levels, speller_of
from oddrows.findings.patterns import Patterns
from oddrows.findings.phrases import (
    about,
    any_other,
    equation,
    level_condition,
    quoted,
    range_condition,
    relation_sentence,
    with_context,
)
from oddrows.findings.relations import Relation
from oddrows.findings.spelling import Speller
from oddrows.findings.views import ANY_OTHER, UNREADABLE, View
from oddrows.profile.display import format_value
from oddrows.profile.schema import UNSEEN, Encoded
from oddrows.tables.table import Table
from oddrows.tables.wording import counted


class _Why(NamedTuple):
    kind: Kind
    seen: int
    expected: float | None
    sentences: tuple[str, ...]
    context: tuple[Condition, ...] = ()
    usual: Condition | None = None
    relation: Relation | None = None


@dataclass(frozen=True, eq=False)
class Describer:
    """Turns entries into findings. All counts are of the fitted table."""

    patterns: Patterns
    table: Table
    encoded: Encoded
    fitted: bool
    _spellers: dict[int, Speller] = field(default_factory=dict)
    _written: dict[int, dict[int, str]] = field(default_factory=dict)

    def finding(self, entry: int, rows: np.ndarray, strength: float) -> Finding:
        patterns, row = self.patterns, int(rows[0])
        family = int(np.searchsorted(patterns.first_entries, entry, side="right")) - 1
        describe = (self._lone, self._cell, self._rule, self._fence, self._repeat)[family]
        why = describe(entry - int(patterns.first_entries[family]), row)
        columns, values, parts = patterns.columns_of(entry), [], []
        for position in columns:
            column, view = patterns.schema.columns[position], patterns.own_views[position]
            if patterns.is_shared[entry] and view.is_other(self.encoded.values[position][row]):
                values.append(f"({any_other(column, view)})")
                parts.append(f"{quoted(column.name)} = {values[-1]}")
            else:
                values.append(self.cell_text(position, row))
                parts.append(equation(column, values[-1]))
        return Finding(
            kind=why.kind,
            columns=columns,
            odd=int(patterns.entry_columns[entry, 0]),
            values=tuple(values),
            rows=rows,
            seen=why.seen,
            expected=why.expected,
            surprise=float(as_surprise(strength)),
            title="A repeated row" if why.kind == "repeated row" else ", ".join(parts),
            sentences=why.sentences,
            context=why.context,
            usual=why.usual,
            relation=why.relation,
        )

    def cell_text(self, position: int, row: int) -> str:
        column, value = self.patterns.schema.columns[position], self.encoded.values[position][row]
        if column.kind == "category" and value != UNSEEN:
            return column.labels[value]
        if column.kind == "category" or self._is_unreadable(position, row):
            return self.written(position, [row])[0]
        return format_value(column, value)

    def written(self, position: int, rows: list[int]) -> list[str]:
        """Cells as the table has them. They are kept, since fetching one at a time is slow."""
        known = self._written.setdefault(position, {})
        if wanted := [row for row in rows if row not in known]:
            name = self.patterns.schema.columns[position].name
            known.update(zip(wanted, self.table.text(name, wanted), strict=True))
        return [known[row] for row in rows]

    def _is_unreadable(self, position: int, row: int) -> bool:
        rows = self.encoded.unreadable.get(position)
        return rows is not None and row in rows[np.searchsorted(rows, row) :][:1]

    def _level(self, view: View, row: int) -> int:
        value = self.encoded.values[view.column][row]
        if self._is_unreadable(view.column, row):
            value = UNREADABLE
        return view.level_of(ANY_OTHER if view.is_other(value) else value)

    def _condition(self, view_index: int, level: int) -> Condition:
        view = self.patterns.views[view_index]
        return level_condition(self.patterns.schema.columns[view.column], view, level)

    def _rows(self, count: int, verb: bool = False) -> str:
        """``3 rows have``, or of new rows ``No fitted row has``."""
        noun = "row" if self.fitted else "fitted row"
        subject = counted(count, noun) if count else f"No {noun}"
        return f"{subject} {'has' if count < 2 else 'have'}" if verb else subject

    def _instead(
        self, context: tuple[Condition, ...], rows: int, seen: int, usual: Condition, agreeing: int
    ) -> str:
        rows -= seen * self.fitted
        group = f"{'other ' * self.fitted}{self._rows(rows)}{with_context(context)}"
        if agreeing == rows:
            return f"The {group} {'has' if rows == 1 else 'all have'} {usual.text}."
        return f"Of the {group}, {agreeing:,} {'has' if agreeing == 1 else 'have'} {usual.text}."

    def _cell(self, index: int, _row: int) -> _Why:
        cells = self.patterns.cells
        levels = dict(zip(cells.views[index].tolist(), cells.levels[index].tolist(), strict=True))
        odd = int(cells.views[index, cells.odd[index]])
        context = tuple(self._condition(*pair) for pair in levels.items() if pair[0] != odd)
        usual, seen = self._condition(odd, cells.usual[index]), int(cells.seen[index])
        expected = float(cells.expected[index])
        count = f"{self._rows(seen, verb=True)} both, where {about(expected)} would by chance."
        if len(levels) == 3:
            count = (
                f"{self._rows(seen, verb=True)} all three, where their pairs "
                f"lead one to expect {about(expected)}."
            )
        rows, agreeing = int(cells.context_rows[index]), int(cells.usual_rows[index])
        sentences = (count, self._instead(context, rows, seen, usual, agreeing))
        return _Why("combination", seen, expected, sentences, context, usual)

    def _rule(self, index: int, row: int) -> _Why:
        rules = self.patterns.rules
        view = self.patterns.views[rules.target[index]]
        level = self._level(view, row)
        overall = int(view.counts[level : level + 1].sum())
        seen = self.patterns.exception_rows(index, level)
        context = (self._condition(rules.context[index], rules.level[index]),)
        usual = self._condition(rules.target[index], rules.usual[index])
        rows, agreeing = int(rules.context_rows[index]), int(rules.usual_rows[index])
        sentences = [self._instead(context, rows, seen, usual, agreeing)]
        name = quoted(self.patterns.schema.columns[view.column].name)
        is_rare = overall - seen < agreeing / 5
        value = f"this {name}" if self.cell_text(view.column, row) else f"{name} missing"
        if is_rare and overall == seen * self.fitted:
            sentences.append(f"No {'other' if self.fitted else 'fitted'} row has {value}.")
        elif is_rare:
            sentences.append(f"In all, {self._rows(overall, verb=True)} {value}.")
        kind: Kind = "rare value" if is_rare else "combination"
        expected = rows * overall / self.patterns.rows
        return _Why(kind, seen, expected, tuple(sentences), context, usual)

    def _lone(self, index: int, row: int) -> _Why:
        view_index, kind = divmod(index, len(Lone))
        view = self.patterns.views[view_index]
        column, level = self.patterns.schema.columns[view.column], self._level(view, row)
        seen = int(view.counts[level : level + 1].sum())
        if kind == Lone.UNREADABLE:
            readable = int(view.counts[view.keys > UNREADABLE].sum())
            sentence = (
                f"This is not a {column.kind}, in a column of {counted(readable, column.kind)}."
            )
            usual = Condition(view.column, f"a {column.kind}", -np.inf, np.inf)
            return _Why("unreadable", seen, None, (sentence,), usual=usual)
        count = f"{self._rows(seen, verb=True)} this value."
        if kind == Lone.PLACEHOLDER:
            guess = f"It lies far from the usual ones, and may stand for a missing {column.kind}."
            return _Why("rare value", seen, None, (count, guess))
        if kind == Lone.MISSPELT:
            if view_index not in self._spellers:
                self._spellers[view_index] = speller_of(column, view)
            text = self.cell_text(view.column, row)
            meant = self._spellers[view_index].meant(text, max(seen, 1)) or 0
            usual = self._condition(view_index, meant)
            slip = (
                f"It may be a slip: {self._rows(int(view.counts[meant]), verb=True)} {usual.text}."
            )
            return _Why("rare value", seen, None, (count, slip), usual=usual)
        if kind == Lone.MISSING:
            others = self._rows(self.patterns.rows - seen)
            sentence = f"The {'other ' * bool(seen)}{others} all have a value there."
            return _Why("rare value", seen, None, (sentence,))
        return self._stray(view_index, seen, count)

    def _stray(self, view_index: int, seen: int, count: str) -> _Why:
        view = self.patterns.views[view_index]
        column = self.patterns.schema.columns[view.column]
        present = present_levels(column, view)
        usual = self._condition(view_index, present[0])
        commoner = present[view.counts[present] > 10 * seen]
        if column.kind != "category" or len(commoner) < 2:
            agreeing = int(view.counts[present[0]])
            sentence = self._instead((), self.patterns.rows, seen, usual, agreeing)
        else:
            labels = [
                f"{quoted(column.labels[int(view.keys[at])])} ({view.counts[at]:,})"
                for at in commoner[:3]
            ]
            more = f" and {len(commoner) - 3:,} more" if len(commoner) > 3 else ""
            sentence = f"The usual ones are {', '.join(labels)}{more}."
        return _Why("rare value", seen, None, (count, sentence), usual=usual)

    def _repeat(self, index: int, _row: int) -> _Why:
        repeats, columns = self.patterns.repeats, counted(len(self.encoded.values), "column")
        seen, single = int(repeats.seen[index]), self.patterns.rows - int(repeats.seen.sum())
        sentence = (
            f"{self._rows(seen)} agree in all {columns} searched; {single:,} occur only once."
        )
        return _Why("repeated row", seen, None, (sentence,))

    def _fence(self, index: int, row: int) -> _Why:
        fences, columns = self.patterns.fences, self.patterns.schema.columns
        target, context_view = int(fences.target[index]), int(fences.context[index])
        ends, ordinary, outside = fences.ordinary(index)
        seen, is_one_value = (
            int(fences.beyond[index]),
            fences.nearest[index] == fences.farthest[index],
        )
        more = int(fences.rows[index]) - ordinary - self.fitted * (seen if is_one_value else 1)
        group = f"{'other ' * self.fitted}{self._rows(ordinary)}"
        if target >= len(columns):
            relation = self.patterns.relations[target - len(columns)]
            residual = float(relation.residuals(self.encoded.values, slice(row, row + 1))[0])
            own = float(self.encoded.values[relation.columns[0]][row])
            others = self._rows(ordinary + more)
            group = (
                f"{ordinary:,} of the {'other ' * self.fitted}{others}"
                if more > 0
                else f"the {group}"
            )
            sentence = f"{relation_sentence(relation, columns, own, residual, ends, group)}."
            return _Why("extreme number", seen, None, (sentence,), relation=relation)
        context = (self._condition(context_view, fences.level[index]),) if context_view >= 0 else ()
        usual = range_condition(columns[target], target, *ends)
        if more > 0 and not self.fitted:
            sentence = self._instead(context, ordinary + more, 0, usual, ordinary)
            return _Why("extreme number", seen, None, (sentence,), context, usual)
        have = "all have" if ends[0] == ends[1] and more <= 0 else "have"
        rest = _and_more(more)
        if more == 1:
            own = self.encoded.values[target][row]
            other = next((value for value in outside if value != own), own)
            rest = f", with one more at {format_value(columns[target], other)}"
        sentence = f"The {group}{with_context(context)} {have} {usual.text}{rest}."
        return _Why("extreme number", seen, None, (sentence,), context, usual)


def _and_more(count: int) -> str:
    return f", with {count:,} more outside that" if count > 0 else ""
