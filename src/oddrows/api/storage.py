"""Saving and loading models."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from oddrows.compute.atomic import together
from oddrows.compute.paths import INPUTS_OF_MODELS, inputs_at
from oddrows.errors import InputError
from oddrows.models.files import read_model, write_model

# By name, so that loading a scan's model does not import scikit-learn.
_HOMES = {
    "ScanModel": "oddrows.api.scan",
    "SubspaceLOF": "oddrows.api.detector",
    "GPLVMSVC": "oddrows.api.classifier",
    "GPLVM": "oddrows.latent.gplvm",
}


def save(model: Any, path: str | Path) -> None:
    """Write a scan's ``result.model`` or a fitted estimator to a file, atomically.

    The file holds values from the table that the model was fitted on: share it as you would
    share the table.
    """
    kind = next((base.__name__ for base in type(model).__mro__ if base.__name__ in _HOMES), None)
    if kind is None:
        raise InputError(
            f"cannot save a {type(model).__name__}: give a scan's result.model, "
            "or a fitted SubspaceLOF, GPLVM or GPLVMSVC"
        )
    with together(INPUTS_OF_MODELS.get(model, ())):
        write_model(path, kind, model._stored())


def load(path: str | Path) -> Any:
    """Read what ``save`` wrote. The file is data only: nothing in it is run."""
    model = read_model(path, lambda kind: getattr(import_module(_HOMES[kind]), kind))
    INPUTS_OF_MODELS[model] = tuple(replace(own, may_be_replaced=True) for own in inputs_at(path))
    return model
