import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oddrows
from oddrows.checks.common.wording import equation
from oddrows.findings.accepting import _parsed, read_accepted
from tests.checks.tables import spoilt_shop

texts = st.text('ab ,="()#\\\n\x1b中', max_size=6)


@given(st.dictionaries(texts.filter(bool), texts, min_size=1, max_size=3))
def test_any_title_reads_back(values):
    title = ", ".join(equation(name, value) for name, value in values.items())
    assert title.isprintable()
    assert _parsed(title, "here").values == values


def test_lines_typed_by_hand():
    assert _parsed("sex=Male,income = <=50K , x = (any),", "here").values == {
        "sex": "Male",
        "income": "<=50K",
        "x": None,
    }


def scanned(tmp_path, text):
    (tmp_path / "fine.txt").write_text(text)
    return oddrows.scan(spoilt_shop()[0], accept=tmp_path / "fine.txt")


def test_an_accepted_finding_goes_and_the_others_stay(tmp_path):
    result = scanned(tmp_path, "# checked\n\nage = 420\nprice = 1O.5\nage = 419\n")
    assert result.flagged[:10].tolist() == [row not in (3, 7) for row in range(10)]
    assert "Accepted, so not counted: 2 findings." in repr(result)


def test_a_written_file_accepts_everything_in_any_order(tmp_path):
    frame = spoilt_shop()[0]
    oddrows.scan(frame).write_accept(tmp_path / "fine.txt")
    assert not oddrows.scan(frame.reverse(), accept=tmp_path / "fine.txt").flagged.any()
    frame[20, "age"] = "999"
    assert oddrows.scan(frame, accept=tmp_path / "fine.txt").findings["rows"].to_list() == [[20]]


def test_accepting_one_fault_leaves_another_in_the_same_row(tmp_path):
    frame = spoilt_shop()[0]
    frame[0, "age"] = "420"
    (tmp_path / "fine.txt").write_text("age = 420")
    findings = oddrows.scan(frame, accept=tmp_path / "fine.txt").findings
    assert findings.filter(pl.col("rows").list.contains(0))["columns"].to_list() == [
        ["country", "currency"]
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [("\nrow 17", "line 2 of .* is not a finding"), ("agee = 4", "line 1 of .*did you mean 'age'")],
)
def test_a_bad_line_is_named(tmp_path, text, message):
    with pytest.raises(oddrows.InputError, match=message):
        scanned(tmp_path, text)


def test_accept_takes_a_path_and_not_lines():
    with pytest.raises(oddrows.InputError, match="path of a file"):
        oddrows.scan({"x": [1.5, 2.5]}, accept=["x = 1.5"])


def test_a_file_that_the_user_has_edited_keeps_its_lines(tmp_path):
    path, own = tmp_path / "fine.txt", "# Checked with accounts\r\nage = 420\r\n"
    path.write_bytes(own.encode())
    result = oddrows.scan(spoilt_shop()[0])
    result.write_accept(path)
    first = path.read_bytes()
    assert first.startswith(own.encode()) and b"\r\n# price = 1O.5\r\n" in first
    assert [str(line) for line in read_accepted(path)] == ["age = 420"]
    result.write_accept(path)
    assert path.read_bytes() == first
