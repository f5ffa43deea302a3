import gzip
import io
import os
from random import Random

import polars as pl
import pytest

from oddrows import InputError
from oddrows.profile.encoding import encode
from oddrows.tables import limits
from oddrows.tables.writing import FORMATS, write_frames
from tests.damage import damaged, damaged_inside

FRAME = pl.DataFrame(
    {
        "city": ["Köln", "a, b", "NA"] * 10,
        "size": [n / 4 for n in range(30)],
        "day": [f"{n + 1}/01/2024" for n in range(30)],
        "cost": [f"${n * 317:,}" for n in range(30)],
    }
)
ARFF = b"@relation r\n@attribute a {x,y}\n@attribute 'b c' real\n@data\n" + b"x,1.5\n'y',?\n" * 9


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for extension in FORMATS:
        write_frames(folder / f"t{extension}", [FRAME])
    found = {path.suffix: path.read_bytes() for path in folder.iterdir()}
    return found | {".gz": gzip.compress(found[".csv"], mtime=0), ".arff": ARFF}


@pytest.mark.parametrize("extension", [*FORMATS, ".arff"])
@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS"])
def test_every_format_has_the_limits(read, files, monkeypatch, extension, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="the limit is 1"):
        read(files[extension])


@pytest.mark.parametrize("extension", [".gz", ".xlsx", ".parquet"])
def test_unpacking_is_limited(read, files, monkeypatch, extension):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 200)
    with pytest.raises(InputError, match="compressed data"):
        read(files[extension])


def test_a_shared_text_counts_once_for_each_cell(read, monkeypatch):
    pl.DataFrame({"text": ["x" * 30_000] * 100}).write_excel(content := io.BytesIO())
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(InputError, match="compressed data"):
        read(content.getvalue())


@pytest.mark.parametrize(("length", "what"), [(11_000_000, "cell"), (36_000_000, "line")])
def test_an_endless_cell_is_refused(read, length, what):
    with pytest.raises(InputError, match=f"has a {what} past the limit"):
        read("a,b\n1,2\n3," + "x" * length, encoding="utf-8")


@pytest.mark.parametrize("extension", [*FORMATS, ".gz", ".arff"])
def test_damaged_files_give_a_table_or_a_clear_error(read, files, extension):
    random, outcomes = Random(extension), set()
    for _ in range(int(os.environ.get("ODDROWS_FUZZ_RUNS", 60))):
        harm = damaged_inside if extension == ".xlsx" and random.random() < 0.8 else damaged
        try:
            table = read(harm(files[extension], random))
            assert len(encode(table)) == len(table) > 0
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"refused"}
