"""Users' names and values inside a sentence."""

import json
import re

from oddrows.tables.wording import shortened

LONGEST_VALUE = 160
"""Characters of a cell in a sentence: two lines of a terminal."""

MISSING = "(missing)"

_NEEDS_QUOTES = re.compile(r'^[\s(#"]|\s$|,| =|= ')


def quoted(text: str) -> str:
    """A name or value, in JSON's quotes wherever it could be misread or upset a terminal."""
    if text and text.isprintable() and not _NEEDS_QUOTES.search(text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def shown(text: str) -> str:
    """A cell for a reader: quoted where needed, and shortened if it is very long."""
    return quoted(shortened(text, LONGEST_VALUE)) if text else MISSING


def equation(name: str, value: str) -> str:
    return f"{quoted(name)} = {shown(value)}"
