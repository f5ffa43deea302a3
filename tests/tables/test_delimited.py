import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddrows import InputError, read_table
from oddrows.tables.formats import chunks

NAMES = ["city", "weight", "count"]
CITIES = ["Köln", "São Paulo", "NA", "Zürich"]
ROWS = [(CITIES[i % 4], f"{i * 7 % 11}.5", str(i * 5 % 13)) for i in range(12)]
HEADER = "city,weight,count\n"
BODY = "".join(",".join(row) + "\n" for row in ROWS)
CLEAN = HEADER + BODY

SAME_AS_CLEAN = {
    "semicolons": (CLEAN.replace(",", ";"), 2),
    "tabs": (CLEAN.replace(",", "\t"), 2),
    "pipes": (CLEAN.replace(",", "|"), 2),
    "crlf": (CLEAN.replace("\n", "\r\n"), 2),
    "cr": (CLEAN.replace("\n", "\r"), 2),
    "bom": ("\ufeff" + CLEAN, 2),
    "utf-16": (CLEAN.encode("utf-16"), 2),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), 2),
    "no last line end": (CLEAN.rstrip(), 2),
    "quoted": ('"' + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"', 2),
    "quoted with spaces": (
        '"' + CLEAN.rstrip().replace(",", '", "').replace("\n", '"\n"') + '"',
        2,
    ),
    "title": ("Shipments, by city\n\n" + CLEAN, 4),
    "padded title": ("Shipments,,\n,,\n" + CLEAN, 4),
    "details": ("Report,Shipments\nExported,2024-01-31\nBy,sales\n\n" + CLEAN, 6),
    "comments": ("# one\n# two, three\n" + CLEAN, 4),
    "group names": ("Place,Load,\n" + CLEAN, 3),
    "repeated group names": ("Place,Load,Load\n" + CLEAN, 3),
    "units": (HEADER + ",kg,pieces\n" + BODY, 3),
    "separator line": ("sep=;\n" + CLEAN.replace(",", ";"), 3),
    "trailing separators": (CLEAN.replace("\n", ",\n"), 2),
    "trailing separators in the body": (HEADER + BODY.replace("\n", ",\n"), 2),
    "blank rows below": (CLEAN + "\n,,\n  \n", 2),
    "totals": (CLEAN + "Total,66.0,70\n", 2),
    "summary rows": (CLEAN + "TOTAL (12 loads),66.0,70\nAverage,5.5,\n", 2),
    "dashes for units": (HEADER + ",-,-\n" + BODY, 3),
    "remark below": (CLEAN + "\nSource: the warehouse\n", 2),
    "header again": (CLEAN + HEADER, 2),
    "code fence": ("```csv\n" + CLEAN + "```\n", 3),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, form):
    content, first_line = SAME_AS_CLEAN[form]
    table = read(content)
    assert table.columns == NAMES
    assert table.cells.rows() == ROWS
    assert table.lines.tolist() == list(range(first_line, first_line + len(ROWS)))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Köln", "São Paulo", "Besançon", "crème brûlée"]),
        ("cp1252", ["£5.50", "5.50 €"]),
        ("gbk", ["北京市朝阳区", "上海市浦东新区", "广州市天河区"]),
        ("cp1251", ["Москва", "Новосибирск", "Екатеринбург"]),
    ],
)
def test_legacy_encodings_are_detected_and_named(read, encoding, words):
    table = read(("city,n\n" + "".join(f"{word},1\n" for word in words * 9)).encode(encoding))
    assert table.text("city") == words * 9
    assert "--encoding" in table.notes[0]


def test_encoding_can_be_named(read):
    assert read("a,b\nő,1\n".encode("iso8859-2"), encoding="iso8859-2").text("a") == ["ő"]
    assert read("\ufeffa,b\nx,1\n", encoding="utf-8").columns == ["a", "b"]
    with pytest.raises(InputError, match="not utf-8 text"):
        read(b"a,b\n\xe9,1\n", encoding="utf-8")
    with pytest.raises(InputError, match="unknown encoding"):
        read(CLEAN, encoding="klingon")


def test_lines_count_quoted_breaks_and_blank_rows(read):
    table = read('a,b\n"x\ny",1\n\nz,2\n,\n"p\n\nq",3\nr,4\n')
    assert table.text("a") == ["x\ny", "z", "p\n\nq", "r"]
    assert table.lines.tolist() == [2, 5, 7, 10]


def test_a_stray_quote_stays_in_its_cell(read):
    table = read('part,n\n5" pipe,1\nbolt,2\n3" nail,3\n')
    assert table.text("part") == ['5" pipe', "bolt", '3" nail']


def test_a_short_row_ends_in_empty_cells(read):
    assert read(CLEAN + "Köln,3.5\n").cells.row(-1) == ("Köln", "3.5", None)


def test_decimal_commas_are_not_taken_for_separators(read):
    table = read("Prices, in euros\nlow;high\n" + "1,5;2,5\n3,5;4,5\n" * 5)
    assert table.columns == ["low", "high"]
    assert table.cells.row(0) == ("1,5", "2,5")


def test_separators_inside_cells_do_not_win(read):
    table = read("title,genres\n" + "Up,family|comedy|drama\nIt,horror|drama|cult\n" * 9)
    assert table.columns == ["title", "genres"]


def test_names_are_made_distinct(read):
    table = read("a,a,,a_2\n1,2,3,4\n5,6,7,9\n")
    assert table.columns == ["a", "a_3", "column_3", "a_2"]
    assert "a_3, column_3" in table.notes[0]


@pytest.mark.parametrize(
    "header", ["country,2019,2020", ",first,second", "0,1,2", "name,2024-01,2024-02"]
)
def test_unusual_headers_are_headers(read, header):
    assert len(read(f"{header}\n{BODY}")) == len(ROWS)


@pytest.mark.parametrize("body", [BODY, "n,y,n\ny,y,y\nn,n,y\ny,n,n\n"])
def test_a_file_without_a_header_keeps_its_first_row(read, body):
    table = read(body)
    assert table.columns == ["column_1", "column_2", "column_3"]
    assert len(table) == body.count("\n")


def test_narrow_and_lettered_tables_find_their_header(read):
    assert read("Weights\n\nkg\n1.5\n2.5\n3.5\n").columns == ["kg"]
    assert read("From,2024-01-31\nBy,us\n\nk,kg\na,1.5\nb,2.5\n").columns == ["k", "kg"]
    assert read("a,b,c\n" + "a,a,c\nb,b,a\n" * 9).columns == ["a", "b", "c"]


@pytest.mark.parametrize("row", ["Köln,heavy,3", "Oslo,n/a,", "Total,,", "Oslo,12O,1l"])
def test_a_dirty_first_or_last_row_is_kept(read, row):
    assert len(read(f"{HEADER}{row}\n{BODY}")) == len(read(f"{CLEAN}{row}\n")) == len(ROWS) + 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "a,1,2,3\n" * 2, r"table\.csv, line 14: 4 cells under a header of 3"),
        (HEADER + "a,1,2,3\n" * 2 + BODY, "line 2: 4 cells"),
        ("item,price\nnut,1,50\nbolt,2,25\nnail,0,10\n", "line 2: 3 cells"),
        ("price\n1,5\n2,5\n3,25\n", "line 2: 2 cells under a header of 1"),
        (HEADER + '"a\n' + BODY[:15], "line 2: a quote is opened"),
        (CLEAN + '"a,1,2\n', "line 14: a quote is opened"),
        (HEADER, "no data rows"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        (bytes(range(256)) * 9, "binary file"),
        ("<!DOCTYPE html><html></html>", "web page"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "cut short"),
    ],
)
def test_what_is_no_table_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_an_absent_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent"):
        read_table(tmp_path / "absent.csv")


def test_standard_input(monkeypatch):
    packed = io.BytesIO(gzip.compress(CLEAN.encode()))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(packed))
    assert read_table("-").cells.rows() == ROWS


CELLS = st.text('ab ,"\n#é', max_size=4)


@settings(max_examples=80)
@given(
    st.lists(st.tuples(CELLS, CELLS, st.booleans()), min_size=1, max_size=30), st.integers(90, 200)
)
def test_any_cells_and_lines_survive_any_chunking(tmp_path_factory, rows, chunk_length):
    text = io.StringIO()
    text.write("key,left,right\n" + "".join(f"{i},x,y\n" for i in range(9)))
    lines = []
    for left, right, is_stray in rows:
        lines.append(text.getvalue().count("\n") + 1)
        text.write('7",' if is_stray else "7,")
        csv.writer(text, lineterminator="\n").writerow([left, right])
    path = tmp_path_factory.getbasetemp() / "chunked.csv"
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "CHUNK_LENGTH", chunk_length)
        table = read_table(path, encoding="utf-8")
    assert table.text("left")[9:] == [left for left, _, _ in rows]
    assert table.text("right")[9:] == [right for _, right, _ in rows]
    assert table.lines.tolist()[9:] == lines


@pytest.mark.parametrize("chunk_length", [200, 10_000])
def test_a_few_long_lines_stay_rows(read, monkeypatch, chunk_length):
    monkeypatch.setattr(chunks, "CHUNK_LENGTH", chunk_length)
    table = read(CLEAN + "\nOslo,1,5,3\n" + BODY * 20 + "a,b,c,d,e\n" + BODY)
    assert len(table) == 22 * len(ROWS) + 2
    assert table.ragged == {12: ("3",), 253: ("d", "e")}
    assert table.cells.row(12) == ("Oslo", "1", "5")
    shorter, kept = table.without_ragged()
    assert shorter.cells.rows() == ROWS * 22
    assert kept[11:13].tolist() == [11, 13]
    assert shorter.notes[-1].endswith("more cells than the header: line 15, line 256.")


@pytest.mark.parametrize("chunk_length", [250, 10_000])
def test_two_stray_quotes_do_not_swallow_the_rows_between(read, monkeypatch, chunk_length):
    monkeypatch.setattr(chunks, "CHUNK_LENGTH", chunk_length)
    table = read(CLEAN + '"Oslo,1.5,2\n' + BODY * 2 + 'Bern",2.5,3\n' + BODY)
    between = [('"Oslo', "1.5", "2"), *ROWS, *ROWS, ('Bern"', "2.5", "3")]
    assert table.cells.rows() == ROWS + between + ROWS
    assert table.lines.tolist() == list(range(2, 52))
    assert "quote on line 14" in table.notes[0]


def test_an_address_of_several_lines_is_one_cell(read):
    table = read("n,address\n" + '1,"Main St\n12, High Road"\n2,"Flat 1\nLeeds, UK\nx, y"\n' * 5)
    assert table.text("n") == ["1", "2"] * 5


@pytest.mark.parametrize("chunk_length", [200, 10_000])
def test_quotes_escaped_by_a_backslash(read, monkeypatch, chunk_length):
    monkeypatch.setattr(chunks, "CHUNK_LENGTH", chunk_length)
    table = read(CLEAN + BODY + '"a \\"big\\" one, boxed",1,2\n"12\\"",\\N,2\n"C:\\\\",1,2\n')
    assert table.text("city")[24:] == ['a "big" one, boxed', '12"', "C:\\"]
    assert table.text("weight", [25]) == ["\\N"]


def test_a_backslash_before_a_closing_quote_is_a_character(read):
    assert read(CLEAN + '"C:\\dir\\",1,2\n"\\\\host\\",1,2\n').text("city")[12:] == [
        "C:\\dir\\",
        "\\\\host\\",
    ]


@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_row_names_as_r_writes_them(read, separator):
    lines = [NAMES, *([f'"{at}"', f'"{row[0]}"', row[1], "x"] for at, row in enumerate(ROWS))]
    table = read("".join(separator.join(line) + "\n" for line in lines), "t.txt")
    assert table.columns == ["row_name", *NAMES]
    assert table.text("city") == [row[0] for row in ROWS]


@pytest.mark.parametrize("form", ["{} {} {}\n", "  {:12} {:>8} {:>6} \n"])
def test_cells_parted_by_spaces(read, form):
    rows = [NAMES, *([f'"{city}"', weight, count] for city, weight, count in ROWS)]
    table = read("".join(form.format(*row) for row in rows), "t.txt")
    assert (table.columns, table.cells.rows()) == (NAMES, ROWS)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("full name\n" + "Ann Lee\nBo Diaz\n" * 9, "t.txt"),
        ("net weight\n" + "12 kg\n" * 9, "t.csv"),
        ("weight\n" + "12 kg\n" * 9, "t.txt"),
    ],
)
def test_words_in_one_column_stay_together(read, content, name):
    assert len(read(content, name).columns) == 1


def test_a_header_of_two_rows(read):
    header = "id,Seen any?,Which?,,Rank them,,Age\n,Response,One,Two,One,Two,Response\n"
    table = read(header + "".join(f"{n},Yes,One,,1,2,18-29\n" for n in range(12)))
    groups = ["Which? One", "Which? Two", "Rank them One", "Rank them Two"]
    assert table.columns == ["id", "Seen any?", *groups, "Age"]
    assert table.lines[0] == 3


def test_a_nameless_column_may_fill_late(read, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_LENGTH", 200)
    table = read((CLEAN + BODY * 5).replace("\n", ",\n") + "Oslo,1.5,2,late\n")
    assert table.text("column_4") == [""] * 72 + ["late"]


def test_a_long_line_does_not_decide_the_columns(read):
    wordy = read(HEADER + "Smith, John,heavy,many\n" + BODY)
    assert (wordy.columns, wordy.ragged) == (NAMES, {0: ("many",)})
    headless = read(BODY + "Oslo,1,5,2\n")
    assert (len(headless.columns), headless.ragged) == (3, {12: ("2",)})


def test_a_header_as_pandas_writes_two_levels(read):
    table = read(",x,x,y,y\n,min,max,min,max\nkey,,,,\n" + "a,1,2,3.5,4\nb,2,3,1.5,7\n" * 4)
    assert (table.columns, len(table)) == (["key", "x min", "x max", "y min", "y max"], 8)
