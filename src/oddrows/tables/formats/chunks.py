"""Long text, a bounded piece at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from oddrows.compute.progress import report_progress
from oddrows.errors import InputError
from oddrows.tables import limits

CHUNK_LENGTH = 2**22
STAGE = "Reading"


@dataclass(frozen=True)
class Text:
    """An open text file, whose line ends all read as one character."""

    file: IO[str]
    source: str
    line_count: int
    is_held_whole: bool
    """Whether all rows will be in memory at once, and so have the limits of a table."""

    def next_line(self) -> str:
        """The rest of the current line, with its end; "" when nothing is left."""
        line = self.file.readline(limits.MAX_LINE_LENGTH + 1)
        if len(line) > limits.MAX_LINE_LENGTH:
            raise InputError(
                f"{self.source} has a line past the limit of {limits.MAX_LINE_LENGTH:,} characters"
            )
        return line if not line or line.endswith("\n") else line + "\n"

    def next_chunk(self, has_line_limit: bool = True) -> str:
        """Some whole lines, each with its end; "" when nothing is left."""
        chunk = self.file.read(CHUNK_LENGTH)
        if chunk and not chunk.endswith("\n"):
            chunk += self.next_line() if has_line_limit else self.file.readline()
        return chunk if not chunk or chunk.endswith("\n") else chunk + "\n"

    def check_width(self, columns: int) -> None:
        limits.check_shape(self.source, self.line_count - 1 if self.is_held_whole else 1, columns)

    def report(self, line: int) -> None:
        report_progress(STAGE, min(line, self.line_count), self.line_count)


def lines_of(chunk: str) -> Iterator[str]:
    """Unlike ``splitlines``, this is lazy and splits at nothing but line ends."""
    return (match[0] for match in re.finditer(r".*\n", chunk))
