"""Format 1's fences and relations, and its counts of numbers."""

from typing import Any

import numpy as np


def number_checks(patterns: dict[str, Any], names: list[str]) -> dict[str, Any]:
    counted = {"columns": names, "groupings": patterns["views"]}
    readable = {
        names[each["column"]]: [
            int(each["counts"][each["keys"] > -np.inf].sum()),
            int(each["counts"][each["keys"] == -np.inf].sum()),
        ]
        for each in patterns["views"]
        if each["kind"] == "values"
    }
    return {
        "unreadable": {"counts": readable},
        "placeholders": counted,
        "numbers": counted | {name: patterns[name] for name in ("relations", "fences")},
    }
