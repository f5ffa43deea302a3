import numpy as np
import polars as pl

import oddrows
from oddrows.models.format1 import rules
from tests.models.test_released import RELEASED


def test_rules_flag_the_same_rows_as_dependencies_and_as_cells(monkeypatch):
    rows, before = (
        pl.read_parquet(RELEASED / "1-ScanModel.parquet"),
        np.load(RELEASED / "1-ScanModel.npy"),
    )
    monkeypatch.setattr(rules, "_MOST_CELLS", 0)
    result = oddrows.load(RELEASED / "1-ScanModel.oddrows").scan(rows)
    assert result.flagged.tolist() == before[2].tolist()
    assert "dependencies" in result.findings["check"]
