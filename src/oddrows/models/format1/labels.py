"""Format 1's counts, scarce cells and rules."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from oddrows.checks.registry import CHECKS
from oddrows.checks.spelling.typos import Typos
from oddrows.models.format1.rules import converted_rules

_FAMILIES = math.log(sum(check.families for check in CHECKS))
"""Format 1 took the correction for the families of tests off every strength, not the cut."""
_FAMILIES_THEN = 8


def label_checks(patterns: dict[str, Any], names: list[str]) -> dict[str, Any]:
    cells = dict(patterns["cells"])
    cells["groupings"] = cells.pop("views")
    broken, dependencies = converted_rules(patterns)
    cells = {name: np.concatenate([cells[name], more]) for name, more in broken.items()}
    cells["strength"] += _FAMILIES
    # Bands of numbers came last, and served only as contexts for other numbers.
    groupings = [
        {name: each[name] for name in ("column", "kind", "keys", "counts")}
        for each in patterns["views"]
        if each["kind"] != "bands"
    ]
    counted = {"columns": names, "groupings": groupings}
    copied = ("rows", "triples_searched", "triples_possible")
    return {
        **_spelling_checks(patterns),
        "dependencies": {"columns": names, **dependencies},
        "values": counted | {"tests": 2 * len(names) * _FAMILIES_THEN / math.exp(_FAMILIES)},
        "combinations": {
            **counted,
            **{name: patterns[name] for name in copied},
            "cells": cells,
        },
    }


def _spelling_checks(patterns: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept each label's count, which is nearly all that these checks learn from."""
    counts, by_label = {}, {}
    for grouping in patterns["views"]:
        if grouping["kind"] == "category":
            column = patterns["schema"]["columns"][grouping["column"]]
            own = np.bincount(
                grouping["keys"].astype(np.int64), grouping["counts"], len(column["labels"])
            )
            counts[column["name"]] = own.astype(np.int64)
            by_label[column["name"]] = dict(zip(column["labels"], map(int, own), strict=True))
    typos = asdict(Typos.of_counts(by_label))
    for spellings in typos["columns"].values():
        spellings["originals"] = list(spellings["originals"])
    return {"variants": {"counts": counts}, "typos": typos}
