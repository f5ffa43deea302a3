"""The compiled searches and judges against plain counting."""

import math
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddrows.checks.combinations import triples
from oddrows.checks.combinations.cells import cell_evidence, repeat_factor, telling
from oddrows.checks.combinations.check import Combinations
from oddrows.checks.common.levels import levels_of
from oddrows.checks.protocol import Profiled
from oddrows.compute.running import Runner
from oddrows.profile.encoding import encode
from oddrows.tables.frames import as_table
from tests.checks.tables import related_categories

seeds = st.integers(0, 10_000)


def fitted(seed, rows=600, columns=5):
    table = as_table(related_categories(seed, rows, columns))
    encoded = encode(table, keep_all=True)
    rows = Profiled(table, encoded, Runner(1), True, math.inf)
    check = Combinations.fit(rows)
    return rows, levels_of(rows, check.groupings), check


def counts(levels, *groupings):
    return Counter(zip(*levels[list(groupings)].tolist(), strict=True))


def stored_cells(cells, size):
    keys = zip(cells.groupings.tolist(), cells.levels.tolist(), strict=True)
    return {
        (tuple(groupings[:size]), tuple(levels[:size])): (seen, pytest.approx(expected))
        for (groupings, levels), seen, expected in zip(
            keys, cells.seen, cells.expected, strict=True
        )
        if len(set(groupings)) == size
    }


@settings(max_examples=15)
@given(seeds)
def test_pairs_hold_exactly_the_scarce_cells(seed):
    _, levels, patterns = fitted(seed)
    rows, wanted = levels.shape[1], {}
    for pair in combinations(range(len(levels)), 2):
        both, singles = (
            counts(levels, *pair),
            [Counter(levels[grouping].tolist()) for grouping in pair],
        )
        for (a, first), (b, second) in product(*(single.items() for single in singles)):
            seen, expected = both[a, b], first * second / rows
            if expected < max(2, 3 * seen):
                continue
            evidence = cell_evidence(*map(np.array, (seen, first, second, rows)))
            for axis, level in enumerate((a, b)):
                line = {cell: count for cell, count in both.items() if cell[axis] == level}
                shares = [
                    count * rows / (singles[0][x] * singles[1][y])
                    for (x, y), count in line.items()
                    if count >= 5
                ]
                above = [share for share in shares if share > max(seen, 1) / expected + 1e-7]
                nearest, next_one = sorted([*above, 1, 1])[:2]
                evidence = evidence * nearest / math.sqrt(next_one)
            contexts = []
            for axis, size in enumerate((first, second)):
                line = [
                    (-n, cell[1 - axis]) for cell, n in both.items() if cell[axis] == (a, b)[axis]
                ]
                fewest, usual = min(line)
                merit = telling(-fewest, size, singles[1 - axis][usual] / rows)
                contexts.append((merit, seen - fewest == size))
            if max(contexts, key=lambda context: context[0])[1]:
                evidence = evidence * repeat_factor(seen)
            if evidence >= 1.5:
                wanted[pair, (a, b)] = (seen, expected)
    assert stored_cells(patterns.cells, 2) == wanted


@settings(max_examples=15)
@given(seeds)
def test_triples_hold_exactly_the_cells_that_no_pair_explains(seed):
    _, levels, patterns = fitted(seed)
    common = [range(np.count_nonzero(grouping.counts >= 16)) for grouping in patterns.groupings]
    wanted = {}
    for x, y, z in combinations(range(len(levels)), 3):
        xyz, xy, xz, yz = (
            counts(levels, *groupings) for groupings in [(x, y, z), (x, y), (x, z), (y, z)]
        )
        for a, b, c in product(common[x], common[y], common[z]):
            first, second = np.array(
                [[xy[a, b], xy[a, b], xz[a, c]], [xz[a, c], yz[b, c], yz[b, c]]]
            )
            alone = np.array(
                [patterns.groupings[v].counts[at] for v, at in [(x, a), (y, b), (z, c)]]
            )
            seen, expected = np.array(xyz[a, b, c]), (first * second / alone).min()
            if (
                expected >= max(8, 8 * seen)
                and cell_evidence(seen, first, second, alone).min() >= 6
            ):
                wanted[(x, y, z), (a, b, c)] = (seen, expected)
    assert stored_cells(patterns.cells, 3) == wanted


@settings(max_examples=15)
@given(seeds)
def test_no_cell_is_overlooked_by_the_judge(seed):
    rows, levels, patterns = fitted(seed)
    cells = patterns.cells
    wanted = np.full(len(rows), -np.inf)
    for groupings, cell, strength in zip(
        cells.groupings, cells.levels, cells.strength, strict=True
    ):
        np.maximum(wanted, strength, out=wanted, where=(cell == levels[groupings].T).all(axis=1))
    found = np.full(len(rows), -np.inf)
    for suspects in patterns.detect(rows):
        np.maximum.at(found, suspects.rows, suspects.evidence)
    assert found[wanted > 2] == pytest.approx(wanted[wanted > 2])
    assert (found[wanted <= 2] <= 2).all()


def test_a_selection_of_triples_follows_content(monkeypatch):
    monkeypatch.setattr(triples, "_VISITS", 0)
    monkeypatch.setattr(triples, "_VISITS_PER_ROW", 40)
    monkeypatch.setattr(triples, "_MOST_CANDIDATES", 150)
    frame, found = related_categories(3, 600, 14), []
    for order in (frame.columns, frame.columns[::-1]):
        table = as_table(frame[order].to_numpy())
        rows = Profiled(table, encode(table, keep_all=True), Runner(1), True, math.inf)
        patterns = Combinations.fit(rows)
        assert 0 < patterns.triples_searched < patterns.triples_possible
        found.append((patterns.triples_searched, sorted(patterns.cells.strength)))
    assert found[0] == found[1]
