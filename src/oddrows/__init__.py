"""Which rows of a table are odd, in which columns, and why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Imported now, so that it knows which process it started in.
from oddrows.compute import forking  # noqa: F401

if TYPE_CHECKING:
    from oddrows.api.classifier import GPLVMSVC
    from oddrows.api.detector import SubspaceLOF
    from oddrows.api.exact import local_outliers, lof, strongest_subspaces
    from oddrows.api.scan import scan
    from oddrows.api.storage import load, save
    from oddrows.errors import InputError
    from oddrows.latent.gplvm import GPLVM
    from oddrows.tables.reading import read_table
    from oddrows.tables.table import Table

__all__ = [
    "GPLVM",
    "GPLVMSVC",
    "InputError",
    "SubspaceLOF",
    "Table",
    "load",
    "local_outliers",
    "lof",
    "read_table",
    "save",
    "scan",
    "strongest_subspaces",
]

# Imported on first use: scikit-learn alone takes longer to import than a small scan takes to run.
_HOMES = {
    "GPLVM": "latent.gplvm",
    "GPLVMSVC": "api.classifier",
    "InputError": "errors",
    "SubspaceLOF": "api.detector",
    "Table": "tables.table",
    "load": "api.storage",
    "local_outliers": "api.exact",
    "lof": "api.exact",
    "read_table": "tables.reading",
    "save": "api.storage",
    "scan": "api.scan",
    "strongest_subspaces": "api.exact",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'oddrows' has no attribute {name!r}")
    return getattr(import_module(f"oddrows.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
