"""Format 1's rules, each "with this level of one column, another nearly always has that one".

Each rule becomes the scarce cells that break it. Where a key has so many values that this would
take too many cells, its rules become a dependency.
"""

import math
from collections.abc import Iterator
from dataclasses import asdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from oddrows.checks.combinations.cells import Cells
from oddrows.checks.common.chance import shared
from oddrows.checks.dependencies.dependency import Dependency
from oddrows.checks.dependencies.doubts import Doubts
from oddrows.checks.dependencies.groups import Groups
from oddrows.compute.records import run_starts

_FLAGGED = math.log(100)
"""The strength from which format 1 flagged a row by default."""
_MOST_CELLS = 5_000
_DOUBT = 0.7
"""Format 1 had no probabilities. This makes a likely error that is not repaired unasked."""


class _Pair(NamedTuple):
    """The rules from one grouping to another."""

    rules: dict[str, np.ndarray]
    context: dict[str, Any]
    target: dict[str, Any]
    exceptions: np.ndarray
    """Three lines: the rule, the target's level, and its rows."""


def converted_rules(patterns: dict[str, Any]) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The fields of more cells, and the levels and dependencies of that check."""
    columns = patterns["schema"]["columns"]
    cells, dependencies = [Cells.none()], []
    levels: dict[str, Any] = {}
    for pair in _pairs(patterns):
        is_large = len(pair.rules["level"]) * len(pair.target["counts"]) > _MOST_CELLS
        is_key = is_large and pair.rules["strength"][0] >= _FLAGGED
        cells.append(_cells(pair, patterns, is_key))
        if is_key:
            ends = [(columns[each["column"]], each) for each in (pair.context, pair.target)]
            names = ends[0][0]["name"], ends[1][0]["name"]
            values, codes = zip(*(_levels(*end) for end in ends), strict=True)
            levels |= {n: {"name": n, "values": v} for n, v in zip(names, values, strict=True)}
            dependencies.append(asdict(_dependency(pair, names, codes, list(map(len, values)))))
    return asdict(Cells.joined(cells)), {"levels": levels, "dependencies": dependencies}


def _pairs(patterns: dict[str, Any]) -> Iterator[_Pair]:
    rules, groupings = patterns["rules"], patterns["views"]
    owners = np.repeat(np.arange(len(rules["level"])), rules["alternatives"])
    for start, stop in pairwise(run_starts(rules["context"], rules["target"]).tolist()):
        own = slice(*np.searchsorted(owners, [start, stop]))
        yield _Pair(
            {name: values[start:stop] for name, values in rules.items()},
            groupings[rules["context"][start]],
            groupings[rules["target"][start]],
            np.vstack([owners[own] - start, patterns["exceptions"][own].T]),
        )


def _cells(pair: _Pair, patterns: dict[str, Any], is_key: bool) -> Cells:
    """The last level is that of any unseen value. A key's dependency covers its other values."""
    rules, counts = pair.rules, np.append(pair.target["counts"], 0)
    pooled = -np.inf if is_key else rules["strength"][0]
    evidence, rarity = rules["evidence"] * (not is_key), shared(1.0, counts)
    least = patterns["rule_allowance"] if pooled < 0 else 0.0
    firm = np.flatnonzero(evidence >= least)
    rule, level = np.nonzero(np.outer(evidence[firm], rarity) >= least)
    rule, level = (each[level != rules["usual"][firm[rule]]] for each in (firm[rule], level))
    rows = {(at, own): count for at, own, count in pair.exceptions.T.tolist()}
    seen = [rows.get(cell, 0) for cell in zip(rule.tolist(), level.tolist(), strict=True)]
    return Cells(
        np.column_stack([rules[end][rule] for end in ("context", "target", "target")]).astype(
            np.int32
        ),
        np.column_stack([rules["level"][rule], level, level]).astype(np.int32),
        np.array(seen, np.int64),
        rules["context_rows"][rule] * counts[level] / patterns["rows"],
        np.maximum(evidence[rule] * rarity[level] - patterns["rule_allowance"], pooled),
        np.ones(len(rule), np.int64),
        *(rules[name][rule] for name in ("context_rows", "usual", "usual_rows")),
    )


def _levels(column: dict[str, Any], grouping: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """A column's values, and each level's position among them; -1 for one that is no value."""
    keys = grouping["keys"]
    if column["kind"] == "category":
        is_gap = (keys == 0) & (column["labels"][0] == "")
        return np.arange(len(column["labels"])), np.where(is_gap, -1, keys).astype(np.int64)
    values = np.sort(keys[np.isfinite(keys)])
    return values, np.where(np.isfinite(keys), np.searchsorted(values, keys), -1)


def _dependency(
    pair: _Pair, names: tuple[str, str], codes: tuple[np.ndarray, ...], sizes: list[int]
) -> Dependency:
    rules, (rule, level, rows) = pair.rules, pair.exceptions
    counts = np.append(rules["usual_rows"], rows)
    key = codes[0][np.append(rules["level"], rules["level"][rule])]
    target = codes[1][np.append(rules["usual"], level)]
    groups = Groups.of(key.repeat(counts), target.repeat(counts), *sizes)
    doubt = _DOUBT * (groups.sizes > 0)
    doubts = Doubts(doubt, doubt, doubt[groups.key])
    return Dependency.of(
        names, float(rules["strength"][0]) + _FLAGGED, groups, groups.usual, doubts
    )
