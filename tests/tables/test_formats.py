import datetime
import decimal

import openpyxl
import pandas as pd
import polars as pl
import pytest

from oddrows import InputError, read_table
from oddrows.profile.encoding import encode
from oddrows.tables.formats import chunks


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


DATA = [["code", "size", "day"]] + [
    ["007", i + 0.5, datetime.date(2024, 1, i + 1)] for i in range(20)
]


def test_the_fullest_sheet_is_read_unless_one_is_named(tmp_path):
    path = workbook(tmp_path / "b.xlsx", Notes=[["about", "by"], ["sizes", "us"]], Data=DATA)
    table = read_table(path)
    assert table.cells.row(0) == ("007", 0.5, datetime.date(2024, 1, 1))
    assert "--sheet picks another: Notes" in table.notes[0]
    assert (
        read_table(path, sheet="notes").columns
        == read_table(path, sheet=1).columns
        == ["about", "by"]
    )
    with pytest.raises(InputError, match="no sheet 'Other'; it has Notes, Data"):
        read_table(path, sheet="Other")


def test_a_sheet_keeps_its_row_numbers_dirty_cells_and_errors(tmp_path):
    rows = [[], [None, "Sizes"], [], *([None, *row] for row in DATA), []]
    rows += [[None, "008", "12O"], [None, "009", "#DIV/0!"], [None, "Total", 200]]
    table = read_table(workbook(tmp_path / "b.xlsx", Data=rows))
    assert table.columns == DATA[0]
    assert table.text("size")[-3:] == ["19.5", "12O", "#DIV/0!"]
    assert table.lines.tolist() == [*range(5, 25), 26, 27]


def test_a_cell_in_a_far_corner_is_refused_before_loading(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "b.xlsx")
    with pytest.raises(InputError, match="cells; the limit"):
        read_table(tmp_path / "b.xlsx")


def test_only_a_workbook_has_sheets(read):
    with pytest.raises(InputError, match="not a workbook"):
        read("a,b\n1,2\n", sheet="Data")


def test_parquet_of_any_type(tmp_path):
    columns = {
        "money": [decimal.Decimal("1.50"), None],
        "tags": [["a"], []],
        "raw": [b"\xff", b"x"],
        "wait": pd.to_timedelta([1, 2], unit="m"),
        "kind": pd.Categorical(["x", None]),
    }
    pd.DataFrame(columns, index=[7, 3]).iloc[[0, 1, 0]].to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert table.columns == list(columns)
    assert [table.text(name)[0] for name in columns] == ["1.50", '["a"]', "\\xff", "60", "x"]


def test_long_parquet_is_read_in_batches(tmp_path):
    frame = pl.select(n=pl.int_range(150_000)).with_columns(kind=(pl.col("n") // 50_000).cast(str))
    frame.write_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert table.text("kind") == frame["kind"].to_list()
    assert encode(table).schema.columns[0].labels == ("0", "1", "2")


JSON_LINES = (
    '{"a": 1, "b": "NA", "c": true}\n{"b": "", "a": "12O"}\n{"a": 2.5, "c": null, "d": "x"}\n'
)


@pytest.mark.parametrize("chunk_length", [10, 1000])
@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (JSON_LINES, [1, 2, 3]),
        ("// export\n" + JSON_LINES.replace("\n", "\n\n"), [2, 4, 6]),
        ("[\n" + JSON_LINES.replace("}\n{", "},\n{") + "]", [2, 3, 4]),
    ],
)
def test_json_keeps_every_key_and_cell(read, monkeypatch, text, lines, chunk_length):
    monkeypatch.setattr(chunks, "CHUNK_LENGTH", chunk_length)
    table = read(text, "t.jsonl")
    assert table.cells.to_dict(as_series=False) == {
        "a": ["1", "12O", "2.5"],
        "b": ["NA", None, None],
        "c": ["true", None, None],
        "d": [None, None, "x"],
    }
    assert table.lines.tolist() == lines


def test_json_keeps_long_numbers(read):
    assert (
        read('{"a": 123456789012345678901}\n{"a": 1.5}\n').text("a")[0] == "123456789012345678901"
    )


def test_nested_json_becomes_columns(read):
    table = read('{"to": {"city": "Oslo", "zip": "0150"}, "n": NaN}\n')
    assert table.cells.to_dicts() == [{"to.city": "Oslo", "to.zip": "0150", "n": "NaN"}]


@pytest.mark.parametrize("line", ['{"a": 1', "17", '{"a":' * 5000])
def test_broken_json_names_its_line(read, line):
    with pytest.raises(InputError, match="line 2"):
        read('{"a": 1}\n' + line + "\n", "t.jsonl")


ARFF = """% Weather
@RELATION weather
@attribute 'sky cover' {'clear sky', rain}
@ATTRIBUTE heat REAL
@attribute day date "yyyy-MM-dd"

@data
"""


def test_arff_keeps_cells_that_break_their_declaration(read):
    table = read(ARFF + "'clear sky', 1.50, 2024-01-01\n% later\n\nsnow,12O,?\n", "t.arff")
    assert table.columns == ["sky cover", "heat", "day"]
    assert table.cells.rows() == [("clear sky", "1.50", "2024-01-01"), ("snow", "12O", None)]
    assert table.lines.tolist() == [8, 11]
    assert table.declared_categories == {"sky cover"}


def test_sparse_arff_fills_in_what_it_leaves_out(read):
    table = read(ARFF + "{1 4, 2 ?}\n{0 rain, 2 ?}\n", "t.arff")
    assert table.cells.rows() == [("clear sky", "4", None), ("rain", "0", None)]


def test_a_broken_arff_row_names_its_line(read):
    with pytest.raises(InputError, match="line 9: expected 3 values"):
        read(ARFF + "rain,1,?\nrain,1\n", "t.arff")
