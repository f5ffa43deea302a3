"""Some rows of a large table, with their positions in it, as arrays that can be sent and stored."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from oddrows.compute.running import Arrays
from oddrows.tables.cells import is_categorical
from oddrows.tables.joining import stacked
from oddrows.tables.table import Origin, Table


@dataclass(frozen=True, eq=False)
class Picks:
    table: Table
    positions: np.ndarray
    hashes: np.ndarray
    counts: np.ndarray
    """How many equal rows each stands for."""

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, which: np.ndarray) -> Self:
        table = self.table.take(which)
        # A dictionary would keep all of its batch's texts alive.
        cells = [each.cast(pl.String) if is_categorical(each) else each for each in table.cells]
        table = replace(table, cells=pl.DataFrame(cells).rechunk(), origin=self.table.origin)
        return type(self)(table, self.positions[which], self.hashes[which], self.counts[which])

    @classmethod
    def joined(cls, parts: Sequence[Self], source: str) -> Self:
        fields = ([each.positions, each.hashes, each.counts] for each in parts)
        table = replace(stacked([each.table for each in parts], source), source=source)
        return cls(table, *map(np.concatenate, zip(*fields, strict=True)))

    def distinct(self) -> Self:
        """Each row once, at its first position, in the order of the hashes."""
        _, firsts, groups = np.unique(self.hashes, return_index=True, return_inverse=True)
        counts = np.bincount(groups, self.counts, len(firsts)).astype(np.int64)
        return replace(self.take(firsts), counts=counts)

    def lowest(self, most: int) -> Self:
        if len(self) <= most:
            return self
        return self.take(np.sort(np.argsort(self.hashes, kind="stable")[:most]))

    def packed(self) -> Arrays:
        table = self.table
        facts = {
            "format": table.origin.format,
            "notes": table.notes,
            "categories": sorted(table.declared_categories),
            "typed": {
                name: np.flatnonzero(mask).tolist() for name, mask in table.typed_numbers.items()
            },
            "ragged": list(table.ragged.items()),
            "lines": None if table.lines is None else table.lines.tolist(),
            "files": None if table.files is None else table.files.to_list(),
        }
        cells = table.cells.write_ipc(None, compression="lz4").getvalue()
        texts = (np.frombuffer(each, np.uint8) for each in (cells, json.dumps(facts).encode()))
        return (*texts, self.positions, self.hashes, self.counts)

    @classmethod
    def unpacked(cls, arrays: Arrays) -> Self:
        cells, facts = pl.read_ipc(io.BytesIO(arrays[0].tobytes())), json.loads(arrays[1].tobytes())
        table = Table(
            cells,
            None if facts["lines"] is None else np.array(facts["lines"], np.int64),
            notes=tuple(facts["notes"]),
            declared_categories=frozenset(facts["categories"]),
            typed_numbers={
                name: np.isin(np.arange(len(cells)), rows) for name, rows in facts["typed"].items()
            },
            ragged={row: tuple(rest) for row, rest in facts["ragged"]},
            files=None if facts["files"] is None else pl.Series(facts["files"], dtype=pl.String),
            origin=Origin(format=facts["format"]),
        )
        return cls(table, *arrays[2:])
