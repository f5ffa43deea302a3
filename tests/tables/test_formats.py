import datetime
import decimal
import json
import re
import uuid
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils import get_column_letter

from oddrows import InputError, read_table
from oddrows.profile.encoding import encode
from oddrows.tables.formats import chunks, sheet_survey
from oddrows.tables.frames import as_table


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


def test_arff_as_weka_reads_it(read):
    rows = "rain\t1\t?\nrain, 2, ? % wet\n'it\\'s',3,?,{0.5}\n{1 4}, {2}\n'?',,?\nlight rain,5,?\n"
    table = read(ARFF + rows, "t.arff")
    assert table.text("sky cover") == ["rain", "rain", "it's", "clear sky", "?", "light rain"]
    assert table.text("heat") == ["1", "2", "3", "4", "", "5"]
    assert table.notes == ("Left out the weights of the rows.",)


def test_arff_dates_follow_their_declared_format(read):
    declared = ARFF.replace("yyyy-MM-dd", "dd/MM/yyyy 'at' HH:mm")
    table = read(declared + "rain,1,'02/03/2024 at 10:30'\nrain,1,soon\nrain,1,?,7\n", "t.arff")
    assert table.text("day") == ["2024-03-02 10:30:00", "soon", ""]
    assert table.ragged == {2: ("7",)}


@pytest.mark.parametrize("chunk_length", [30, 1000])
def test_json_numbers_and_late_keys_are_as_written(read, monkeypatch, chunk_length):
    monkeypatch.setattr(chunks, "CHUNK_LENGTH", chunk_length)
    table = read('{"a": 1.10}\n' * 8 + '{"a": "1,5", "c" : 1}\n{"a": 1e3}\n')
    assert table.text("a") == ["1.10"] * 8 + ["1,5", "1e3"]
    assert table.text("c") == [""] * 8 + ["1", ""]
    assert table.typed_numbers["a"].tolist() == [True] * 8 + [False, True]


def test_a_json_array_cut_anywhere_is_refused(read, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_LENGTH", 12)
    text = json.dumps([{"a": 1, "b": "x"}, {"a": [2], "b": "]"}], indent=1)
    assert read(text).cells.rows() == [("1", "x"), ("[2]", "]")]
    for end in range(12, len(text), 3):
        with pytest.raises(InputError, match=r"cut short|not valid"):
            read(text[:end], encoding="utf-8")


def with_sheet_xml(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, change(part.decode()) if "sheet1" in name else part)
    return path


def test_error_cells_survive_any_spelling_of_the_xml(tmp_path):
    def respelled(xml):
        xml = re.sub(r'<c (r="\w+") (t="e")', r"<c \2 \1", xml)
        return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")

    path = workbook(tmp_path / "b.xlsx", Data=[*DATA, ["008", "#REF!"]])
    table = read_table(with_sheet_xml(path, respelled))
    assert table.text("size")[-1] == "#REF!"
    assert table.typed_numbers["size"].tolist() == [True] * 20 + [False]


def test_formatting_does_not_make_a_sheet_full(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "b.xlsx", Form=[["a"], [1]], Data=DATA))
    for row in book["Form"]["A1:J50"]:
        for cell in row:
            cell.number_format = "0.00"
    book.save(tmp_path / "b.xlsx")
    assert read_table(tmp_path / "b.xlsx").columns == DATA[0]


def test_merged_cells_hold_for_each_of_their_rows(tmp_path):
    rows = [["Sizes"], *DATA, ["008", 1.5, datetime.timedelta(hours=900, seconds=1)]]
    book = openpyxl.load_workbook(workbook(tmp_path / "b.xlsx", Data=rows))
    book.active.merge_cells("A1:C1")
    book.active.merge_cells("A3:A22")
    book.save(tmp_path / "b.xlsx")
    table = read_table(tmp_path / "b.xlsx")
    assert table.text("code") == ["007"] * 20 + ["008"]
    assert table.text("day")[-1] == "900:00:01"
    assert "into 19 cells" in table.notes[1]


@given(st.lists(st.tuples(st.integers(1, 16_384), st.integers(1, 2**20)), min_size=1, max_size=6))
@settings(max_examples=25)
def test_the_extent_of_a_sheet(cells):
    survey = sheet_survey.Survey()
    for column, row in cells:
        xml = f'<c r="{get_column_letter(column)}{row}"><v>1</v></c><c r="XFD9999999" s="1"/>'
        sheet_survey._extend(survey, xml.encode())
    assert (survey.columns, survey.rows) == tuple(map(max, zip(*cells, strict=True)))


ARROW_CELLS = [
    (pa.array([0], pa.timestamp("s", "+05:30")), "1970-01-01 05:30:00+05:30"),
    (pa.array([0], pa.timestamp("ms", "-03:30")), "1969-12-31 20:30:00-03:30"),
    (pa.array([2**63 - 1], pa.timestamp("us")), "infinity"),
    (pa.array([-(2**63) + 1], pa.timestamp("us", "UTC")), "-infinity"),
    (pa.array([2**31 - 1], pa.date32()), "infinity"),
    (pa.array([1500], pa.time64("us")), "00:00:00.001500"),
    (pa.array([1], pa.timestamp("ns")), "1970-01-01 00:00:00.000000001"),
    (pa.array([250], pa.duration("ns")), "2.5e-7"),
    (pa.array([uuid.UUID(int=7).bytes], pa.uuid()), str(uuid.UUID(int=7))),
    (pa.array([decimal.Decimal("950.125")], pa.decimal256(50, 3)), "950.125"),
    (pa.array([[(1, "a")]], pa.map_(pa.int8(), pa.string())), '{"1": "a"}'),
]


@pytest.mark.parametrize(("cells", "text"), ARROW_CELLS)
def test_arrow_types_keep_their_meaning(tmp_path, cells, text):
    table = pa.table({"^x$": pa.concat_arrays([cells, pa.nulls(1, cells.type)])})
    pq.write_table(table, tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").text(0) == as_table(table).text(0) == [text, ""]


def test_int96_reaches_the_year_9999(tmp_path):
    table = pa.table({"d": [datetime.datetime(9999, 12, 31)]})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert read_table(tmp_path / "t.parquet").text("d") == ["9999-12-31"]


def test_periods_and_intervals_read_as_pandas_prints_them(tmp_path):
    frequencies = ["Y", "Q-MAR", "M", "W", "W-MON", "W-WED", "W-THU", "W-SAT", "D", "h", "min", "s"]
    frame = pd.DataFrame({f: pd.period_range("2024-01-31", periods=2, freq=f) for f in frequencies})
    frame["band"] = pd.interval_range(0, 2)
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").cells.rows() == list(frame.map(str).itertuples(False))


def test_numbers_too_wide_for_a_float_are_text_but_stay_numbers():
    table = as_table(pl.DataFrame({"n": pl.Series([2**100, None], dtype=pl.Int128)}))
    assert table.text("n") == [str(2**100), ""]
    assert table.typed_numbers["n"].tolist() == [True, False]
