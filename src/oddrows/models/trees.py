"""Trees of dataclasses, to JSON values and arrays and back, led by their type hints.

A file never names a class to build: the hints alone decide, so loading runs no code of its choice.
"""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from oddrows.checks.protocol import Check


def flatten(value: Any, arrays: list[np.ndarray]) -> Any:
    """``value`` as plain JSON, each array replaced by the position it is given in ``arrays``."""
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, np.generic):
        return value.item()
    if is_dataclass(value):
        names = [field.name for field in fields(value) if field.init]
        return {name: flatten(getattr(value, name), arrays) for name in names}
    if isinstance(value, dict):
        # As pairs, since a key may be any of the user's names.
        return [[key, flatten(item, arrays)] for key, item in value.items()]
    if isinstance(value, tuple | list):
        return [flatten(item, arrays) for item in value]
    return value


def with_arrays(value: Any, array_at: Callable[[int], np.ndarray]) -> Any:
    """What ``flatten`` gave, with each array back in its place."""
    if isinstance(value, list):
        return [with_arrays(item, array_at) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"array"} and not isinstance(value["array"], str):
        return array_at(_expect(int, value["array"]))
    return {key: with_arrays(item, array_at) for key, item in value.items()}


def rebuild(hint: Any, value: Any) -> Any:
    """From what ``with_arrays`` gave. Raises ValueError where ``value`` does not fit ``hint``."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (str, int, bool, NoneType, np.ndarray):
        return _expect(origin, value)
    if origin is float:
        return float(value if type(value) is int else _expect(float, value))
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"expected one of {arguments}")
        return value
    if origin in (Union, UnionType):
        return _first_that_fits(arguments, value)
    if origin is tuple:
        items = _expect(list, value)
        hints = arguments[:1] * len(items) if arguments[-1] is ... else arguments
        return tuple(rebuild(*pair) for pair in zip(hints, items, strict=True))
    if origin is dict:
        entries = dict(value).items()
        if arguments[1] is Check:
            # A trained model has no checks, and need not wait for their import.
            from oddrows.checks.registry import CHECKS

            named = {check.name: check for check in CHECKS}
            return {name: rebuild(named[name], item) for name, item in entries}
        return {rebuild(arguments[0], key): rebuild(arguments[1], item) for key, item in entries}
    if is_dataclass(origin):
        return _dataclass(origin, _expect(dict, value))
    raise TypeError(f"a model cannot hold a field of type {hint}")


def _dataclass(kind: Any, entries: dict[str, Any]) -> Any:
    hints = _hints(kind)
    if unknown := entries.keys() - hints.keys():
        raise ValueError(f"unknown field {min(unknown)!r} in {kind.__name__}")
    # A field that a later release added has a default, which keeps what older models did.
    if absent := _required(kind) - entries.keys():
        raise ValueError(f"missing field {min(absent)!r} in {kind.__name__}")
    return kind(**{name: rebuild(hints[name], item) for name, item in entries.items()})


def _required(kind: Any) -> set[str]:
    given = (field for field in fields(kind) if field.init)
    return {field.name for field in given if field.default is field.default_factory is MISSING}


def _first_that_fits(hints: tuple[Any, ...], value: Any) -> Any:
    failures = []
    # An int would also pass for a float, so the type that it already has goes first.
    for hint in sorted(hints, key=lambda hint: hint is not type(value)):
        try:
            return rebuild(hint, value)
        except (TypeError, ValueError) as failure:
            failures.append(failure)
    raise failures[0]


def _expect(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise ValueError(f"expected {kind.__name__}, found {type(value).__name__}")
    return value


@cache
def _hints(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind) if field.init}
