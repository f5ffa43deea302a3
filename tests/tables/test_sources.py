import gzip
import pickle
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from oddrows import InputError, read_table
from oddrows.tables import limits
from oddrows.tables.formats import chunks
from oddrows.tables.joining import joined
from oddrows.tables.sources import sqlite
from oddrows.tables.sources.parts import list_parts, read_batches


@pytest.fixture
def exports(tmp_path):
    for folder in (
        "month=2024-01",
        "month=a%2Fb",
        "month=__HIVE_DEFAULT_PARTITION__",
        "_temporary",
    ):
        (tmp_path / folder).mkdir()
    (tmp_path / "month=2024-01/a.csv").write_text('kg,city\n"1,5",Oslo\n2,Bern\n')
    pl.DataFrame({"city": ["Rome"], "kg": [2.125]}).write_parquet(
        tmp_path / "month=a%2Fb/b.parquet"
    )
    (tmp_path / "month=__HIVE_DEFAULT_PARTITION__/c.csv").write_text("kg,city\n")
    (tmp_path / "month=__HIVE_DEFAULT_PARTITION__/d.csv").write_text("kg,city\n3,Graz\n")
    for name in ("_SUCCESS", ".a.csv.crc", "_temporary/x.csv", "README.md", "empty.csv"):
        (tmp_path / name).touch()
    return tmp_path


def test_a_folder_is_one_table_with_its_partitions(exports):
    table = read_table(exports)
    assert table.cells.rows() == [
        ("1,5", "Oslo", "2024-01"),
        ("2", "Bern", "2024-01"),
        ("3", "Graz", None),
        ("2.125", "Rome", "a/b"),
    ]
    assert table.typed_numbers["kg"].tolist() == [False, False, False, True]
    assert table.place(3) == "month=a%2Fb/b.parquet"
    assert len(table.origin.inputs) == 3
    assert "README.md" in table.notes[0]


def test_patterns_and_lists(exports):
    table = read_table(exports / "month=*" / "*.csv")
    assert table.place(1) == "month=2024-01/a.csv, line 3"
    listed = [exports / "month=2024-01", *sorted(exports.glob("month=*/*.csv"))]
    assert read_table(listed).cells.equals(table.cells)
    assert len(read_table(f"{exports}/**/*.parquet")) == 1
    with pytest.raises(InputError, match="no file matches"):
        read_table(exports / "*.xlsx")


def test_a_file_named_like_a_pattern_is_itself(read):
    assert read("a,b\n1,2\n", "t[1].csv").files is None


def test_files_whose_columns_differ_are_named(exports):
    (exports / "month=2024-01/z.csv").write_text("lb,city\n1,Oslo\n")
    with pytest.raises(InputError, match=r"beside \S+a\.csv, \S+z\.csv lacks kg and adds lb"):
        read_table(exports)


def test_batches_are_bounded_and_make_the_whole(tmp_path, monkeypatch):
    text = "Title\n\nn,k\n" + "".join(f"{n},k{n % 3}\n" for n in range(500)) + "Total,7\n"
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    whole = read_table(path)
    for limit in ("MAX_ROWS", "MAX_UNPACKED_BYTES"):
        monkeypatch.setattr(limits, limit, 200)
    monkeypatch.setattr(chunks, "CHUNK_LENGTH", 300)
    batches = list(read_batches(pickle.loads(pickle.dumps(list_parts(path)))))
    monkeypatch.undo()
    assert max(map(len, batches)) < 100
    again = joined(batches, whole.source)
    assert again.cells.equals(whole.cells) and len(whole) == 500
    assert (again.lines.tolist(), again.notes) == (whole.lines.tolist(), whole.notes)


ODD_NAME = 'my "orders"; --'


@pytest.fixture
def shop(tmp_path):
    pytest.importorskip("adbc_driver_sqlite")
    with closing(sqlite3.connect(path := tmp_path / "shop #1?.db")) as connection, connection:
        connection.execute('CREATE TABLE "my ""orders""; --" (n INTEGER, kg REAL, "a b" TEXT)')
        rows = [(n, n / 10 + 0.2, "it's") for n in range(9)] + [("12O", None, "NULL")]
        connection.executemany('INSERT INTO "my ""orders""; --" VALUES (?, ?, ?)', rows)
        connection.execute("CREATE TABLE empty (a)")
    return path


def test_sqlite_keeps_each_cell_whatever_its_batch(shop, monkeypatch):
    monkeypatch.setattr(sqlite, "_BATCH_ROWS", 4)
    assert [len(batch) for batch in list_parts(shop, table=ODD_NAME)[0].batches()] == [4, 4, 2]
    table = read_table(shop, table=ODD_NAME)
    assert table.columns == ["n", "kg", "a b"]
    assert table.cells.row(1) == ("1", 0.1 + 0.2, "it's")
    assert table.cells.row(9) == ("12O", None, "NULL")
    assert table.typed_numbers["n"].tolist() == [True] * 9 + [False]
    assert table.origin.inputs[0].path == shop
    query = "with t as (select 1 as a union select 2) select a from t order by a desc; -- why"
    assert read_table(shop, query=query).text("a") == ["2", "1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give --table or --query: .* has empty, my"),
        ({"table": "empty; drop table empty"}, "has no table"),
        ({"table": "EMPTY"}, "has no data rows"),
        ({"table": "a", "query": "b"}, "not both"),
        ({"query": "drop table empty"}, "only reads"),
        ({"query": "select 1; drop table empty"}, "syntax error"),
        ({"query": "with t as (select 1) insert into empty select * from t"}, "syntax error"),
        ({"query": "select nothing_here from empty"}, "no such column"),
    ],
)
def test_sqlite_is_only_read(shop, options, message):
    before = shop.read_bytes()
    with pytest.raises(InputError, match=message):
        read_table(shop, **options)
    assert shop.read_bytes() == before
    assert list(shop.parent.iterdir()) == [shop]


def test_only_a_database_has_tables(read, tmp_path):
    with pytest.raises(InputError, match="no SQLite file"):
        read("a,b\n1,2\n", table="orders")
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.db", table="orders")
