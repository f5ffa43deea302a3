import csv
import datetime
import errno

import openpyxl
import polars as pl
import pytest

from oddrows import InputError, read_table
from oddrows.compute.atomic import atomic_path, check_outputs, together
from oddrows.tables import writing
from oddrows.tables.cells import own_categorical
from oddrows.tables.writing import FORMATS, write_frames

FRAME = pl.DataFrame(
    {
        "row": [1, 2, 3],
        "score": [-0.5, None, 2.25],
        "reason": pl.Series(['a, "b"', "中\n文", None], dtype=own_categorical()),
        "day": [datetime.date(2024, 1, 31)] * 3,
    }
)


@pytest.mark.parametrize("extension", FORMATS)
def test_frames_read_back_as_one_table(tmp_path, monkeypatch, extension):
    monkeypatch.setattr(writing, "_BATCH_ROWS", 2)
    write_frames(path := tmp_path / f"out{extension}", [FRAME[:0], FRAME, FRAME[:1], FRAME[1:]])
    table = read_table(path)
    assert table.columns == FRAME.columns
    assert table.text("row") == ["1", "2", "3"] * 2
    assert table.text("score") == ["-0.5", "", "2.25"] * 2
    assert table.text("reason") == ['a, "b"', "中\n文", ""] * 2
    assert table.text("day") == ["2024-01-31"] * 6
    assert list(tmp_path.iterdir()) == [path]


def test_no_rows_still_have_a_header(capsysbinary):
    write_frames(None, [FRAME[:0], FRAME[:0]])
    assert capsysbinary.readouterr().out == b"row,score,reason,day\n"


FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "{=1}", "<r><t>x</t></r>"]


@pytest.mark.parametrize("dtype", [pl.String, own_categorical(), pl.Enum([*FORMULAS, "-1.5"])])
def test_csv_holds_no_formula(tmp_path, dtype):
    write_frames(tmp_path / "o.csv", [pl.Series("=A1", [*FORMULAS[:6], "-1.5"], dtype).to_frame()])
    with (tmp_path / "o.csv").open(newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'=A1", *(f"'{cell}" for cell in FORMULAS[:6]), "-1.5"]


def test_xlsx_holds_no_formula_and_marks_cells(tmp_path):
    frame = pl.DataFrame({"=A1": [*FORMULAS, "-1.5", "007"]})
    write_frames(tmp_path / "o.xlsx", [frame], highlights={"=A1": [1]})
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "o.xlsx").active]
    assert [cell.data_type for cell in cells] == ["s"] * 9 + ["n", "s"]
    assert [cell.value for cell in cells[:8]] == ["=A1", *FORMULAS[:7]]
    assert [cell.row for cell in cells if cell.fill.fill_type] == [3]


def test_too_many_rows_for_a_sheet_are_refused(tmp_path):
    with pytest.raises(InputError, match="at most 1,048,575 rows"):
        write_frames(tmp_path / "o.xlsx", [pl.select(pl.int_range(2**20))])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extension", FORMATS)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, extension):
    def failing():
        yield FRAME
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(writing, "_BATCH_ROWS", 2)
    (path := tmp_path / f"out{extension}").write_text("old")
    with pytest.raises(OSError, match=f"No space.*out{extension}"):
        write_frames(path, failing())
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (path := tmp_path / "private").touch(0o600)
    with atomic_path(path) as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_outputs_that_would_do_harm_are_refused(tmp_path):
    (source := tmp_path / "in.csv").touch()
    (link := tmp_path / "link.csv").symlink_to(source)
    for outputs, message in [
        ([link], "also an input"),
        ([tmp_path / "a.csv", None, tmp_path / "a.csv"], "twice"),
        ([tmp_path / "absent" / "a.csv"], "no folder"),
        ([tmp_path], "not a file"),
    ]:
        with pytest.raises(InputError, match=message):
            check_outputs(outputs, [source])
    with pytest.raises(InputError, match="must end in"):
        write_frames(tmp_path / "a.txt", [FRAME])


def test_standard_output_gets_the_first_rows_at_once(capsysbinary):
    def frames():
        yield pl.DataFrame({"a": [1]})
        assert capsysbinary.readouterr().out == b"a\n1\n"
        yield pl.DataFrame({"a": [2]})

    write_frames(None, frames())
    assert capsysbinary.readouterr().out == b"2\n"


@pytest.mark.parametrize(
    ("texts", "values", "style"),
    [
        (["1.1", "1.10", "1.100", "2"], ["1.1", "1.10", "1.100", "2"], "General"),
        (["1.9", "1.10"], [1.9, "1.10"], "General"),
        (["12.50", "3.25", "n/a"], [12.5, 3.25, "n/a"], "0.00"),
        (["5.0", "2.25", "<&\n"], [5, 2.25, "<&\n"], "General"),
    ],
)
def test_a_sheet_shows_numbers_as_they_were_written(tmp_path, texts, values, style):
    write_frames(tmp_path / "o.xlsx", [pl.DataFrame({"^v$": texts})])
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "o.xlsx").active][1:]
    assert [cell.value for cell in cells] == values
    assert cells[0].number_format == style


def test_a_sheet_holds_any_type_and_character(tmp_path):
    columns = {
        "text": ["\x01\r _x0041_ ", None],
        "yes": [True, None],
        "at": [datetime.datetime(2024, 1, 31, 23, 59, 59), datetime.datetime(1850, 1, 1, 1)],
        "wide": [10**17 + 1, -3],
        "size": [float("inf"), 1e-20],
    }
    write_frames(tmp_path / "o.xlsx", [pl.DataFrame(columns)])
    assert read_table(tmp_path / "o.xlsx").cells.rows() == [
        ("\x01\r _x0041_ ", True, "2024-01-31 23:59:59", str(10**17 + 1), "inf"),
        (None, None, "1850-01-01 01:00:00", "-3", "1e-20"),
    ]


def test_every_spelling_of_a_path_is_one_file(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_frames("~/in.csv", [FRAME])
    assert len(read_table("~/in.csv")) == 3
    with pytest.raises(InputError, match="also an input"):
        check_outputs([tmp_path / "in.csv"], ["~/in.csv"])
    (loop := tmp_path / "loop.csv").symlink_to(loop)
    for use in (read_table, lambda path: write_frames(path, [FRAME])):
        with pytest.raises(InputError, match="symbolic links"):
            use(loop)


@pytest.mark.parametrize("fails_while", ["writing", "renaming"])
def test_outputs_land_together_or_not_at_all(tmp_path, fails_while):
    (old := tmp_path / "old.csv").write_text("old")
    with pytest.raises((InputError, OSError)), together():
        for name in ("old.csv", "new.csv", "last.csv"):
            write_frames(tmp_path / name, [FRAME])
        (tmp_path / "last.csv").mkdir()
        if fails_while == "writing":
            write_frames(tmp_path / "absent" / "o.csv", [FRAME])
    assert old.read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["last.csv", "old.csv"]


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_an_output_is_no_more_readable_than_its_input(tmp_path, mode):
    write_frames(source := tmp_path / "in.csv", [FRAME])
    source.chmod(mode)
    (out := tmp_path / "out.csv").touch()
    out.chmod(0o644)
    with together(read_table(source).origin.inputs):
        write_frames(out, [FRAME])
    assert out.stat().st_mode & 0o777 == mode
