"""Format 1's counts, scarce cells and rules."""

import math
from typing import Any

_FAMILIES = math.log(8)
"""Format 1 took the correction for its eight families of tests off every strength."""


def label_checks(patterns: dict[str, Any], names: list[str]) -> dict[str, Any]:
    cells, rules = dict(patterns["cells"]), dict(patterns["rules"])
    cells["groupings"] = cells.pop("views")
    for records in (cells, rules):
        records["strength"] = records["strength"] + _FAMILIES
    counted = {"columns": names, "groupings": patterns["views"]}
    copied = ("rows", "exceptions", "triples_searched", "triples_possible")
    return {
        "values": counted,
        "combinations": {
            **counted,
            **{name: patterns[name] for name in copied},
            "cells": cells,
            "rules": rules,
            "rule_correction": patterns["rule_allowance"] - _FAMILIES,
        },
    }
