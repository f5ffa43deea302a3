import csv
import datetime
import decimal
import gzip
import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from oddrows import InputError, read_table
from oddrows.tables.frames import as_table
from oddrows.tables.rewriting.edits import Edits, Refused
from oddrows.tables.rewriting.files import rewrite_file
from oddrows.tables.rewriting.frames import rewritten


@pytest.fixture
def rewrite(read, tmp_path):
    def rewrite(content, changes, removed=(), name="t.csv", **options):
        out = tmp_path / f"new-{name}"
        rewrite_file(read(content, name, **options), Edits(changes, removed), out)
        return out.read_bytes()

    return rewrite


def refusals(attempt, *arguments, **options):
    with pytest.raises(Refused) as caught:
        attempt(*arguments, **options)
    return {*caught.value.changes, *caught.value.removals}


TOP = "Lager\r\n\r\nort;kg;wort\r\n"
OLD = TOP + '"Köln";1,5; a \r\nBern;2,5;"x\r\ny"\r\n\r\nWien;3,5\r\nGraz;4,5;b\r\nSumme;12;'
NEW = TOP + '"Zürich";; a \r\n\r\nWien;3,5;"c;""d"\r\nGraz;4,5;b\r\nSumme;12;'
CHANGES = {(0, "ort"): "Zürich", (0, "kg"): "", (2, "wort"): 'c;"d', (1, "kg"): "9"}


@pytest.mark.parametrize(
    ("mark", "encoding", "named"),
    [
        ("", "utf-8", None),
        ("\ufeff", "utf-8", None),
        ("\ufeff", "utf-16-be", None),
        ("\ufeff", "utf-16-le", None),
        ("", "cp1252", "cp1252"),
    ],
)
def test_delimited_text_keeps_every_other_byte(rewrite, mark, encoding, named):
    old, new = ((mark + text).encode(encoding) for text in (OLD, NEW))
    assert rewrite(old, {}, encoding=named) == old
    assert rewrite(old, CHANGES, [1], encoding=named) == new
    packed = rewrite(gzip.compress(old), CHANGES, [1], "t.csv.gz", encoding=named)
    assert gzip.decompress(packed) == new


def test_each_way_of_quoting_is_kept(rewrite):
    rows = "a,1\nb,2\n" * 3
    old = f'k,n\n{rows}"5\\" pipe, long",3\n'
    assert rewrite(old, {(6, "n"): "4", (0, "k"): '2"'}).decode() == old.replace(
        ",3", ",4"
    ).replace("a,", '"2\\"",', 1)
    spaced = "k   n  v\na   1  2\nb   2  3\nc   3  4\n"
    assert rewrite(
        spaced, {(1, "k"): "x y", (1, "n"): ""}, name="t.txt"
    ).decode() == spaced.replace("b   2", '"x y"   ""')


def test_what_text_cannot_hold_is_refused(rewrite, tmp_path):
    old = "k,n\n=A1,1\nb,2\nc,3,4\nd,5\n".encode("cp1252")
    changes = {(0, "k"): "ő", (1, "k"): "=A1", (2, "n"): "3", (3, "k"): "@SUM(1)", (3, "n"): "-5"}
    assert refusals(rewrite, old, changes, encoding="cp1252") == {(0, "k"), (2, "n"), (3, "k")}
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_the_source_is_never_replaced_converted_or_stale(read, tmp_path):
    table = read("a,b\n1,2\n")
    for out, message in [("table.csv", "also an input"), ("o.parquet", "must end in .csv")]:
        with pytest.raises(InputError, match=message):
            rewrite_file(table, Edits(), tmp_path / out)
    (tmp_path / "table.csv").write_text("a,b\n3,4\n1,2\n")
    with pytest.raises(InputError, match="has changed"):
        rewrite_file(table, Edits(), tmp_path / "o.csv")


TEXTS = st.text('ab ,"\né', max_size=4)
CELLS = st.tuples(st.integers(0, 5), st.sampled_from(["left", "right"]))


@settings(max_examples=40)
@given(
    st.lists(st.tuples(TEXTS, TEXTS), min_size=6, max_size=6),
    st.dictionaries(CELLS, TEXTS),
    st.sets(st.integers(0, 5), max_size=3),
    st.sampled_from(["csv", "lines", "array"]),
)
def test_any_edits_read_back(tmp_path_factory, cells, changes, removed, form):
    rows = [{"key": str(at), "left": a, "right": b} for at, (a, b) in enumerate(cells)]
    path, out = (tmp_path_factory.getbasetemp() / name for name in ("edited", "copy"))
    if form == "csv":
        csv.writer(text := io.StringIO()).writerows([rows[0], *(row.values() for row in rows)])
        path.write_bytes(text.getvalue().encode())
    else:
        sparse = rows[:1] + [{key: row[key] for key in row if row[key]} for row in rows[1:]]
        lines = "".join(json.dumps(row) + "\n" for row in sparse)
        path.write_text(lines if form == "lines" else json.dumps(sparse, indent=2))
    rewrite_file(read_table(path, encoding="utf-8"), Edits(changes, removed), out)
    for (row, name), text in changes.items():
        rows[row][name] = text
    with out.open(encoding="utf-8") as file:
        if form == "csv":
            found = list(csv.DictReader(file))
        else:
            found = json.load(file) if form == "array" else list(map(json.loads, file))
    assert [{key: row.get(key) or "" for key in rows[0]} for row in found] == [
        row for at, row in enumerate(rows) if at not in removed
    ]


def test_json_keeps_its_spelling_and_types(rewrite):
    old = (
        '{"n":1.10, "ok":true, "to":{"zip":"0150"}}\n// late\n'
        '{"n":"12O", "ok":"yes", "to":{"zip":150}}\n{"n":2,"ok":false,"to":{"zip":"1"}}\n{"n":3}\n'
    )
    changes = {(1, "n"): "120", (1, "ok"): "True", (1, "to.zip"): "150", (3, "ok"): "false"}
    assert rewrite(old, changes, [2], "t.jsonl").decode() == (
        '{"n":1.10, "ok":true, "to":{"zip":"0150"}}\n// late\n'
        '{"n":120, "ok":true, "to":{"zip":"150"}}\n{"n":3,"ok":false}\n'
    )
    assert refusals(rewrite, old, {(3, "to.zip"): "1"}, name="t.jsonl") == {(3, "to.zip")}


def test_arff_keeps_its_comments_weights_and_declarations(rewrite):
    header = "@relation r\n@attribute k {a, 'b c'}\n@attribute n real\n"
    header += "@attribute d date dd/MM/yyyy\n@data\n"
    old = header + " a,\t1.50, 01/02/2024, {2} % why\na,2,?\n{1 3}\n{}\n"
    changes = {(0, "k"): "b c", (0, "d"): "2024-03-04", (2, "k"): "b c", (2, "n"): ""}
    changes |= {(3, "k"): "a", (3, "n"): "7"}
    assert rewrite(old, changes, [1], "t.arff").decode() == (
        header + " 'b c',\t1.50, 04/03/2024, {2} % why\n{0 'b c', 1 ?}\n{0 a, 1 7}\n"
    )
    unfit = {(0, "k"): "z", (0, "n"): "many"}
    assert refusals(rewrite, old, unfit, name="t.arff") == set(unfit)


TYPED = pa.table(
    {
        "n": pa.array([1, 2, 3, 4], pa.int16()),
        "x": pa.array([0.5, 1.5, None, 2.5], pa.float32()),
        "^k$": pa.array(["a", "b", "a", "b"]).dictionary_encode(),
        "s": ["p", "q", "r", "s"],
        "money": pa.array([decimal.Decimal("1.50")] * 4, pa.decimal128(6, 2)),
        "day": [datetime.date(2024, 1, 1)] * 4,
        "at": pa.array([0] * 4, pa.timestamp("ms", "Europe/Oslo")),
        "ok": [True, False, True, True],
    }
)
NEW_ROW = ["7", "0.1", "new", "", "2.25", "2024-02-29", "2024-01-01 10:00:00+01:00", "False"]
TYPED_EDITS = Edits(
    {(2, name): text for name, text in zip(TYPED.column_names, NEW_ROW, strict=True)}, [1]
)


def assert_edited(table):
    old = as_table(TYPED)
    for name, text in zip(old.columns, NEW_ROW, strict=True):
        assert table.text(name) == [*old.text(name, [0]), text, *old.text(name, [3])]


@pytest.mark.parametrize("store_schema", [True, False])
def test_parquet_keeps_its_schema_metadata_and_layout(tmp_path, store_schema):
    old, new = tmp_path / "t.parquet", tmp_path / "o.parquet"
    data = TYPED if store_schema else TYPED.drop_columns("at")
    with pq.ParquetWriter(
        old, data.schema, compression="zstd", store_schema=store_schema
    ) as writer:
        writer.write_table(data, row_group_size=2)
        writer.add_key_value_metadata({"owner": "sales"})
    changes = {
        cell: text for cell, text in TYPED_EDITS.changes.items() if cell[1] in data.column_names
    }
    rewrite_file(read_table(old), Edits(changes, [1]), new)
    before, after = pq.ParquetFile(old), pq.ParquetFile(new)
    assert after.schema.equals(before.schema) and after.schema_arrow.equals(before.schema_arrow)
    assert after.metadata.metadata[b"owner"] == b"sales"
    assert after.metadata.row_group(1).column(0).compression == "ZSTD"
    assert read_table(new).text("^k$") == ["a", "new", "b"]
    if store_schema:
        assert_edited(read_table(new))


@pytest.mark.parametrize(
    "time", [pa.array([1], "timestamp[ns]"), [datetime.datetime(9999, 12, 31)]]
)
def test_int96_is_kept(tmp_path, time):
    old, new = tmp_path / "t.parquet", tmp_path / "o.parquet"
    pq.write_table(pa.table({"at": time, "n": [1]}), old, use_deprecated_int96_timestamps=True)
    rewrite_file(read_table(old), Edits({(0, "n"): "1"}), new)
    for unit in ("ns", "us"):
        assert pq.read_table(new, coerce_int96_timestamp_unit=unit).equals(
            pq.read_table(old, coerce_int96_timestamp_unit=unit)
        )


@pytest.mark.parametrize(
    ("make", "types"),
    [
        (lambda: TYPED, lambda data: data.schema),
        (
            lambda: pl.DataFrame({name: pl.Series(TYPED[name]) for name in TYPED.column_names}),
            lambda data: data.schema,
        ),
        (
            lambda: TYPED.to_pandas().set_axis([9, 7, 7, 3]),
            lambda data: list(map(str, data.dtypes)),
        ),
        (lambda: as_table(TYPED), lambda data: data.cells.schema),
    ],
)
def test_a_frame_keeps_its_kind_and_types(make, types):
    data = make()
    new = rewritten(data, TYPED_EDITS)
    assert (type(new), types(new)) == (type(data), types(data))
    assert_edited(as_table(new))
    assert as_table(data).text("n") == ["1", "2", "3", "4"]
    unfit = {(0, "n"): "1.5", (1, "n"): "70000", (0, "x"): "many", (0, "at"): "soon"}
    assert refusals(rewritten, data, Edits(unfit | {(2, "n"): "3.0"})) == set(unfit)


def test_pandas_keeps_its_index_and_objects():
    frame = pd.DataFrame(
        {"n": [1, -99, 3], 5: [1.5, "12O", 2.5]}, index=pd.Index(list("xyz"), name="k")
    )
    new = rewritten(frame, Edits({(1, "n"): "", (1, "5"): "120"}, [0]))
    assert new.index.equals(frame.index[1:])
    assert (new["n"].tolist(), new[5].tolist()) == ([pd.NA, 3], [120.0, 2.5])
    assert list(map(str, new.dtypes)) == ["Int64", "object"]


def test_arrays_and_mappings():
    edits = Edits({(0, "1"): "", (1, "0"): "123.5"}, [2])
    numbers = np.arange(6.0).reshape(3, 2)
    np.testing.assert_array_equal(rewritten(numbers, edits), [[0, np.nan], [123.5, 3]])
    assert rewritten(numbers.astype("U1"), edits).tolist() == [["0", ""], ["123.5", "3"]]
    assert rewritten({"0": [1, 2, 3], "1": list("abc")}, edits) == {
        "0": [1, 123.5],
        "1": [None, "b"],
    }
    assert refusals(rewritten, numbers.astype(int), edits) == set(edits.changes)


def workbook(path, is_rich):
    with xlsxwriter.Workbook(path) as book:
        sheet, day = book.add_worksheet("Data"), book.add_format({"num_format": "dd.mm.yyyy"})
        sheet.write_row(0, 0, ["item", "kg", "day", "double"])
        for row in range(1, 9):
            sheet.write_row(row, 0, [f"i{row}", row], book.add_format({"italic": True}))
            sheet.write_datetime(row, 2, datetime.date(2024, 1, row), day)
            sheet.write(row, 3, *([f"=B{row + 1}*2", None, 2 * row] if is_rich else [2 * row]))
        sheet.write_row(9, 1, ["12O", "soon"])
        if is_rich:
            chart = book.add_chart({"type": "line"})
            chart.add_series({"values": "=Data!$B$2:$B$9"})
            book.add_worksheet("Chart").insert_chart("A1", chart)
            sheet.insert_textbox("F1", "A shape")
    return read_table(path)


@pytest.mark.parametrize("is_rich", [False, True])
def test_a_workbook_keeps_all_else(tmp_path, is_rich):
    old, new = tmp_path / "t.xlsx", tmp_path / "o.xlsx"
    changes = {(0, "item"): "=1+1", (1, "kg"): "", (8, "kg"): "120", (8, "day"): "2024-02-29"}
    changes |= {(8, "item"): "<last>", (8, "double"): "240"}
    notes = rewrite_file(workbook(old, is_rich), Edits(changes, [3]), new)
    table = read_table(new)
    assert table.cells.row(-1) == ("<last>", 120, datetime.date(2024, 2, 29), 240)
    assert table.text("kg") == ["1", "", "3", "5", "6", "7", "8", "120"]
    assert table.text("double")[:4] == ["2", "4", "6", "10"]
    sheet = openpyxl.load_workbook(new)["Data"]
    assert (sheet["A2"].value, sheet["A2"].data_type, sheet["A2"].font.i) == ("=1+1", "s", True)
    assert sheet["D6"].value == ("=B6*2" if is_rich else 12)
    assert (sheet.row_dimensions[5].hidden, len(notes)) == (is_rich, 2 * is_rich)
    with zipfile.ZipFile(old) as before, zipfile.ZipFile(new) as after:
        differing = {name for name in before.namelist() if before.read(name) != after.read(name)}
    assert differing <= {"xl/worksheets/sheet1.xml", "xl/workbook.xml"}


def test_formulas_and_merged_cells_are_not_overwritten(tmp_path):
    workbook(path := tmp_path / "t.xlsx", True)
    book = openpyxl.load_workbook(path)
    book["Data"].merge_cells("A2:A4")
    book.save(path)
    edits = Edits({(4, "double"): "1", (1, "item"): "x", (4, "kg"): "1"}, [0])
    attempt = (rewrite_file, read_table(path), edits, tmp_path / "o.xlsx")
    assert refusals(*attempt) == {(4, "double"), (1, "item"), 0}
