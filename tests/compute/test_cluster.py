import os
import signal
import socket
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddrows
from oddrows.compute.cluster import connect
from oddrows.compute.progress import watching
from oddrows.subspaces import lattice

distributed = pytest.importorskip("distributed")

RANDOM = np.random.default_rng(0)
TABLE = pl.DataFrame({f"c{i}": RANDOM.choice(list("aaabbc"), 300) for i in range(10)})


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        connect(cluster.scheduler_address) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def small_units(monkeypatch):
    monkeypatch.setattr(lattice, "_MOST_SUBSPACES", 32)


def test_the_exact_functions_agree_with_threads(client):
    subspaces = [(0, 1), (2, 3, 4)]
    np.testing.assert_array_equal(
        oddrows.lof(TABLE, subspaces, executor=client), oddrows.lof(TABLE, subspaces)
    )
    here, there = (
        [
            (f.columns, f.rows.tolist(), f.lof.tolist())
            for f in oddrows.local_outliers(TABLE, **where)
        ]
        for where in ({"sizes": 3}, {"sizes": 3, "executor": client})
    )
    assert here == there


def test_a_scan_agrees_with_threads(client):
    table = TABLE.with_columns(amount=np.append(RANDOM.normal(size=299), 99))
    here, there = oddrows.scan(table), oddrows.scan(table, executor=client)
    np.testing.assert_array_equal(here.scores, there.scores)
    assert_frame_equal(here.findings, there.findings)
    assert there.flagged[-1]


def test_a_killed_worker_changes_nothing(client):
    victims = list(client.run(os.getpid).values())[:1]

    def kill_once(_stage, done, total):
        if victims and total / 4 < done < total:
            os.kill(victims.pop(), signal.SIGKILL)

    with watching(kill_once):
        there = oddrows.strongest_subspaces(TABLE, executor=client)
    assert not victims
    assert_frame_equal(there, oddrows.strongest_subspaces(TABLE), check_exact=True)


def test_a_lost_scheduler_is_a_clear_error():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        distributed.LocalCluster(
            n_workers=1, processes=False, protocol="tcp", **options
        ) as cluster,
        connect(cluster.scheduler_address) as client,
        watching(lambda _stage, done, _total: done and cluster.close()),
        pytest.raises(ConnectionError, match="cluster stopped"),
    ):
        oddrows.strongest_subspaces(TABLE, n_jobs=1, executor=client, k=3)


def test_an_unreachable_scheduler_is_a_clear_error():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(oddrows.InputError, match="Cannot reach"), connect(address):
            pass


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(oddrows.InputError, match="extra 'dask'"), connect("unused"):
        pass
