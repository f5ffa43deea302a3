"""A scan's model of format 1, whose patterns become the data of today's checks."""

from typing import Any

from oddrows.models.format1.labels import label_checks
from oddrows.models.format1.numbers import number_checks


def scan_model(tree: dict[str, Any]) -> dict[str, Any]:
    patterns = tree["patterns"]
    names = [column["name"] for column in patterns["schema"]["columns"]]
    repeats = {"columns": names, "rows": patterns["rows"], **patterns["repeats"]}
    checks = (
        label_checks(patterns, names)
        | number_checks(patterns, names, tree["false_alarm"])
        | {"repeats": repeats}
    )
    return {
        "schema": patterns["schema"],
        "rows": patterns["rows"],
        "checks": checks | {"ragged": {}},
        "ranking": _ranking(tree["ranking"]),
        "false_alarm": tree["false_alarm"],
    }


def _ranking(tree: dict[str, Any]) -> dict[str, Any]:
    reference = _renamed(tree["reference"], "gauges", "transforms")
    return _renamed(tree, "consensus", "ensemble") | {"reference": reference}


def _renamed(tree: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    return {new if name == old else name: value for name, value in tree.items()}
