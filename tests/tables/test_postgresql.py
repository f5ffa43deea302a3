"""Against a real server, which these tests start on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import traceback
import zipfile
from pathlib import Path
from urllib.parse import quote

import pytest
from click.testing import CliRunner

from oddrows import InputError, read_table
from oddrows.cli.main import cli
from oddrows.tables.sources.parts import list_parts

PASSWORD = "hun@ter/2secret"
TABLES = """
    CREATE TYPE mood AS ENUM ('glad');
    CREATE TABLE kinds (n int, price numeric(30, 3), paid money, at timestamptz, day date,
        wait interval, mood mood, id uuid, tags int[], ok boolean);
    INSERT INTO kinds VALUES
        (1, 950.125, 12.5, '2024-01-31 12:00:00.25+05:30', 'infinity', '1 day', 'glad',
            '00000000-0000-0000-0000-000000000007', '{1,2}', true),
        (NULL, NULL, NULL, NULL, '2024-02-29', NULL, NULL, NULL, NULL, NULL);
    CREATE SCHEMA sales;
    CREATE TABLE sales."My ""orders""; --" AS
        SELECT 'k' || n % 3 AS kind, (CASE n WHEN 100 THEN 5000 ELSE 50 + sin(n) END) AS kg
        FROM generate_series(1, 300) n;
    CREATE SEQUENCE counter;
"""
ORDERS = 'sales.My "orders"; --'


@pytest.fixture(scope="module")
def server():
    """The host, port and database."""
    dbapi = pytest.importorskip("adbc_driver_postgresql.dbapi")
    programs = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if programs[0] is None:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:

        def run(program, *arguments):
            command = [Path(programs[0]).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        run(
            "initdb",
            "-U",
            "ann",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "-N",
            "--no-locale",
            "-EUTF8",
        )
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            place = f"127.0.0.1:{port}/postgres"
            uri = f"postgresql://ann:{quote(PASSWORD, '')}@{place}"
            with dbapi.connect(uri, autocommit=True) as connection, connection.cursor() as cursor:
                cursor.executescript(TABLES)
            yield place
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture
def address(server):
    return f"postgresql://ann:{PASSWORD}@{server}"


def test_each_type_keeps_its_meaning(address, server):
    table = read_table(address, table="Kinds")
    assert {name: table.text(name) for name in table.columns} == {
        "n": ["1", ""],
        "price": ["950.125", ""],
        "paid": ["12.50", ""],
        "at": ["2024-01-31 06:30:00.250+00:00", ""],
        "day": ["infinity", "2024-02-29"],
        "wait": ["86400", ""],
        "mood": ["glad", ""],
        "id": ["00000000-0000-0000-0000-000000000007", ""],
        "tags": ["{1,2}", ""],
        "ok": ["True", ""],
    }
    assert table.typed_numbers["price"].tolist() == [True, False]
    assert table.source == f"Kinds in postgresql://ann@{server}"


def test_a_query_may_repeat_a_name_and_keeps_its_order(address):
    table = read_table(address, query="select n, n from generate_series(1, 3) n order by 1 desc;")
    assert table.cells.to_dict(as_series=False) == {"n": [3, 2, 1], "n_2": [3, 2, 1]}


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select * from kinds where false", "has no data rows"),
        ("select nothing_here from kinds", "does not exist"),
        ("select nextval('counter')", "read-only transaction"),
        ("with gone as (delete from kinds returning *) select * from gone", "cannot read"),
        ("select 1; commit; delete from kinds", "cannot read"),
    ],
)
def test_it_is_only_read(address, query, message):
    with pytest.raises(InputError, match=message):
        read_table(address, query=query)
    assert len(read_table(address, table="kinds")) == 2


def test_a_connection_lost_midway_is_an_error_not_a_short_table(address):
    query = """select repeat('x', 10000),
        case when n = 4000 then pg_terminate_backend(pg_backend_pid()) end
        from generate_series(1, 9000) n"""
    rows = 0
    with pytest.raises(InputError, match="cannot read the query"):
        for batch in list_parts(address, query=query)[0].batches():
            rows += len(batch)
    assert 0 < rows <= 4000


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("postgresql://ann:wr@ng/secret%@{}", "password authentication failed"),
        ("postgres://ann@{}?password=wrong%secret", "password authentication failed"),
        ("postgresql://ann:secret@[{}", "cannot read"),
        ("mysql://ann:secret@{}", "only addresses"),
    ],
)
def test_a_wrong_password_or_address_is_not_repeated(server, form, message):
    with pytest.raises(InputError, match=message) as caught:
        read_table(form.format(server), table="kinds")
    assert "secret" not in "".join(traceback.format_exception(caught.value))


def test_the_password_reaches_no_output(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outputs = ["--report", "r.html", "--save", "m", "--resume", "work", "--out", "o.csv"]
    done = CliRunner().invoke(cli, ["scan", address, "--table", ORDERS, *outputs])
    assert "5000" in done.stdout
    mistaken = CliRunner().invoke(cli, ["score", address, "m"])
    assert mistaken.exit_code == 2
    texts = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    texts += [zipfile.ZipFile("m").read("model.json"), (done.output + mistaken.output).encode()]
    texts.append(repr(list_parts(address, table=ORDERS)).encode())
    assert not any(b"2secret" in text for text in texts)
