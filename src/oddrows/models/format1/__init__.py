"""Format 1, converted to today's tree of fields. Arrays are already loaded into both trees."""

from typing import Any

from oddrows.models.format1.scan import scan_model
from oddrows.models.format1.trained import trained_model


def migrated(kind: str, tree: dict[str, Any]) -> dict[str, Any]:
    if kind == "ScanModel":
        return scan_model(tree)
    if kind == "SubspaceLOF":
        return tree | {"model": scan_model(tree["model"])}
    if kind == "GPLVMSVC":
        return trained_model(tree)
    return tree
