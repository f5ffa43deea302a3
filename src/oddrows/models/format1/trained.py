"""A trained detector of format 1, whose numbers stay as they are."""

from typing import Any


def trained_model(tree: dict[str, Any]) -> dict[str, Any]:
    detector = tree["detector"]
    renamed = {
        "classifier": _renamed(detector["classifier"], "emphasis", "weighting"),
        "novelty": _renamed(detector["novelty"], "lone_weight", "worst_weight"),
    }
    return tree | {"detector": detector | renamed}


def _renamed(fields: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    return {new if name == old else name: value for name, value in fields.items()}
