"""What an xlsx file's XML tells before its cells are loaded.

calamine allocates the whole rectangle between a sheet's outermost cells, and reads an error such
as #DIV/0! as an empty cell. This finds the rectangle and the errors first.
"""

import io
import re
import zipfile
from dataclasses import dataclass, field
from xml.etree import ElementTree

from oddrows.errors import InputError
from oddrows.tables import limits

_BLOCK_BYTES = 2**22
# A cell that closes itself has a format and no value.
_REFERENCE = rb"""\sr=["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>"""
_SHARED = re.compile(rb'\st="s"[^<>]*><(?:\w+:)?v>(\d+)<')
_ERROR = re.compile(
    rb'\sr="([A-Z]+)(\d+)"[^<>]*\st="e"[^<>]*>(?:<f[^>]*>(?:[^<]*</f>)?)?<v>([^<]*)'
)


@dataclass
class Survey:
    """One sheet's extent, and its errors by row and column from 0."""

    rows: int = 0
    columns: int = 0
    errors: dict[tuple[int, int], str] = field(default_factory=dict)


class Archive:
    """An xlsx file whose unpacked size is within the limit."""

    def __init__(self, data: bytes, source: str) -> None:
        self._zip, self._source = zipfile.ZipFile(io.BytesIO(data)), source
        if "xl/workbook.xml" not in self._zip.namelist():
            raise InputError(
                f"{source} is a zip archive, but no xlsx workbook: unpack it, or save it as xlsx"
            )
        limits.check_unpacked_size(source, sum(part.file_size for part in self._zip.infolist()))
        links = ElementTree.fromstring(self._zip.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        self._parts = {
            sheet.get("name"): "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
            for sheet in ElementTree.fromstring(self._zip.read("xl/workbook.xml")).findall(
                ".//{*}sheet"
            )
            for attribute, link in sheet.items()
            if attribute.endswith("}id")
        }

    def size(self, sheet: str) -> int:
        return self._zip.getinfo(self._parts[sheet]).file_size

    def survey(self, sheet: str) -> Survey:
        survey, rest = Survey(), b""
        shared, copied = self._shared_sizes(), 0
        # Each cell gets its own copy of a shared text, once in calamine and once in Python.
        may_swell = max(shared) * self.size(sheet) / 10 > limits.MAX_UNPACKED_BYTES
        with self._zip.open(self._parts[sheet]) as part:
            while block := part.read(_BLOCK_BYTES):
                block, rest = rest + block, block[-4096:]
                if found := re.findall(_REFERENCE, block):
                    letters, numbers = map(set, zip(*found, strict=True))
                    survey.rows = max(survey.rows, *map(int, numbers))
                    survey.columns = max(survey.columns, *map(_column_number, letters))
                if b't="e"' in block:
                    for column, row, error in _ERROR.findall(block):
                        survey.errors[int(row) - 1, _column_number(column) - 1] = error.decode()
                if may_swell:
                    copied += sum(shared[int(index)] for index in _SHARED.findall(block))
                    limits.check_unpacked_size(self._source, 2 * copied)
        return survey

    def _shared_sizes(self) -> list[int]:
        names = [name for name in self._zip.namelist() if name.lower() == "xl/sharedstrings.xml"]
        texts = self._zip.read(names[0]) if names else b""
        return [len(text) for text in re.split(rb"</(?:\w+:)?si>", texts)]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
