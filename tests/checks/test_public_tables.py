"""Labels and keys on public tables: dirty ones are mended, and true variety is left alone."""

import polars as pl
import pytest

import oddrows
from benchmarks.wrong_cells import quality, scanned


@pytest.mark.parametrize(
    ("name", "found", "repaired"), [("hospital", 0.95, 0.93), ("flights", 0.9, 0.8)]
)
def test_dirty_tables(data_dir, name, found, repaired):
    *_, f1, repair_f1 = quality(scanned(data_dir / "dirty" / f"{name}.csv.gz"))
    assert float(f1) >= found
    assert float(repair_f1) >= repaired


@pytest.mark.parametrize(
    ("name", "columns", "errors"),
    [
        (
            "congress",
            ["bioguide", "firstname", "middlename", "lastname", "suffix", "state"],
            [11534],
        ),
        ("zipcodes", ["city", "county", "state"], []),
    ],
)
def test_near_names_and_codes_are_true(data_dir, name, columns, errors):
    result = oddrows.scan(oddrows.read_table(data_dir / "real" / f"{name}.csv.gz"))
    checks = result.findings["check"].gather(result.cells["finding"])
    cells = result.cells.filter(checks.is_in(["variants", "typos", "dependencies"]))
    assert (
        cells.filter(pl.col("probability") >= 0.5, pl.col("column").is_in(columns))["row"].to_list()
        == errors
    )
