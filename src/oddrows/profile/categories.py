"""Cells as categories."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from oddrows.profile.schema import UNSEEN
from oddrows.tables.cells import MISSING_MARKERS, Texts

_BOOLEANS = {"true": "True", "false": "False"}
_WHOLE = re.compile(r"(-?\d+)(?:\.0+)?|(True|False)")
_NUMBER = re.compile(r"(-?)0*(\d+?)(?:\.(\d*?)0*)?")


def fit_categories(found: Texts) -> tuple[tuple[str, ...], np.ndarray]:
    """A column's sorted labels, and each row's position among them."""
    names = [_label(text) for text in found.texts.to_list()]
    whole = [_WHOLE.fullmatch(name) for name in names]
    rows = found.rows(np.array([match is not None for match in whole], bool))
    if rows and rows >= 0.8 * found.rows(found.present):
        # Whether such a column holds 1 or 1.0, NA or nothing, is up to the program that saved it.
        names = [
            (match[1] or match[2]) if match else "" if name in MISSING_MARKERS else name
            for name, match in zip(names, whole, strict=True)
        ]
    labels = tuple(sorted(set(names)))
    return labels, _codes(found, names, {label: code for code, label in enumerate(labels)})


def read_categories(found: Texts, labels: Sequence[str]) -> np.ndarray:
    """Each row's position among ``labels``, or UNSEEN."""
    names = [_label(text) for text in found.texts.to_list()]
    codes = {label: code for code, label in enumerate(labels)}
    if unknown := set(names) - codes.keys():
        by_value = {_value(label): code for label, code in reversed(codes.items())}
        codes |= {name: by_value.get(_value(name), UNSEEN) for name in unknown}
    return _codes(found, names, codes)


def _codes(found: Texts, names: list[str], codes: dict[str, int]) -> np.ndarray:
    return np.array([codes[name] for name in names], np.int32)[found.of_row]


def _label(text: str) -> str:
    """The same for texts that differ only in ways that nobody can see or mean."""
    if not text.isascii():
        return unicodedata.normalize("NFC", text).replace("\u00a0", " ")
    return _BOOLEANS.get(text.lower(), text)


def _value(name: str) -> str:
    """The same for labels that a trip through a spreadsheet or a data frame would merge."""
    if match := _NUMBER.fullmatch(name):
        return f"{match[1]}{match[2]}.{match[3] or ''}"
    return "" if name in MISSING_MARKERS else name
