"""Long text, a bounded piece at a time."""

import re
from collections.abc import Iterator
from typing import IO

from oddrows.errors import InputError
from oddrows.tables import limits

CHUNK_LENGTH = 2**22
STAGE = "Reading"


def next_line(text: IO[str], source: str) -> str:
    """The rest of the current line, with its end; "" when nothing is left."""
    line = text.readline(limits.MAX_LINE_LENGTH + 1)
    if len(line) > limits.MAX_LINE_LENGTH:
        raise InputError(
            f"{source} has a line past the limit of {limits.MAX_LINE_LENGTH:,} characters"
        )
    return line if not line or line.endswith("\n") else line + "\n"


def next_chunk(text: IO[str], source: str) -> str:
    """Some whole lines, each with its end; "" when nothing is left."""
    chunk = text.read(CHUNK_LENGTH)
    if chunk and not chunk.endswith("\n"):
        chunk += next_line(text, source) or "\n"
    return chunk


def lines_of(chunk: str) -> Iterator[str]:
    """Unlike ``splitlines``, this is lazy and splits at nothing but line ends."""
    return (match[0] for match in re.finditer(r".*\n", chunk))
