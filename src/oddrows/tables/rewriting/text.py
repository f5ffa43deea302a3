"""A text file in which stretches are replaced, and every other byte stays."""

import codecs
import io
from collections.abc import Iterable
from functools import cached_property
from typing import IO, NamedTuple

import numpy as np

from oddrows.tables.rewriting.edits import Unfit


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


class TextFile:
    def __init__(self, data: bytes, encoding: str) -> None:
        # The byte order mark stays in the text, so that no piece gets one of its own.
        name = codecs.lookup(encoding).name.removesuffix("-sig")
        if name in ("utf-16", "utf-32"):
            name += "-be" if data.startswith("\ufeff".encode(f"{name}-be")) else "-le"
        self._data, self._encoding = data, name
        self.text = data.decode(name)

    @cached_property
    def _line_starts(self) -> np.ndarray:
        lines = io.TextIOWrapper(io.BytesIO(self._data), self._encoding, newline="")
        starts = np.append(0, np.fromiter(map(len, lines), np.int64).cumsum())
        starts[0] = self.text.startswith("\ufeff")
        return starts

    @cached_property
    def line_end(self) -> str:
        first = self.text[slice(*self.lines(1))]
        return first[len(first.rstrip("\r\n")) :] or "\n"

    def lines(self, first: int, count: int = 1) -> tuple[int, int]:
        """The start and end of some lines, which count from 1, with their line ends."""
        return int(self._line_starts[first - 1]), int(self._line_starts[first - 1 + count])

    def check_letters(self, text: str) -> None:
        try:
            text.encode(self._encoding)
        except UnicodeEncodeError as error:
            letter = text[error.start]
            raise Unfit(f"the file's encoding, {self._encoding}, has no {letter!r}") from error

    def write(self, file: IO[bytes], splices: Iterable[Splice]) -> None:
        """The old bytes are copied, since some code pages have two for one letter."""
        data, position, offset = memoryview(self._data), 0, 0
        for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
            kept = len(self.text[position:start].encode(self._encoding))
            file.write(data[offset : offset + kept])
            file.write(text.encode(self._encoding))
            offset += kept + len(self.text[start:end].encode(self._encoding))
            position = end
        file.write(data[offset:])
