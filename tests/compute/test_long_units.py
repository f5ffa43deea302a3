from dataclasses import replace

import numpy as np
import pytest

from oddrows.api.search import prepare_search
from oddrows.compute import blocks, steps
from oddrows.compute.running import Runner
from oddrows.subspaces import counting, cutting, requests
from oddrows.tables.frames import as_table

RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(3000, 3))
CODES = RANDOM.integers(0, 3, (2500, 40))


def job_of(table, path=None, **options):
    job = prepare_search(as_table(table), **options).job
    return replace(job, method=replace(job.method, path=path))


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (NUMBERS, {"sizes": 3, "k": 200, "metric": "mixed"}),
        (CODES[:, :30], {"n_dropped": 1, "path": "shells"}),
        (CODES[:, :7], {"sizes": 7, "path": "counting"}),
        (CODES, {"n_dropped": 1, "path": "shells"}),
    ],
    ids=["one subspace", "one batch", "counting", "one search for two batches"],
)
def test_a_long_unit_resumes_from_its_parts(table, options, all_units_long, tmp_path, monkeypatch):
    job, made, pack = job_of(table, **options), [], steps._packed
    whole = requests.find_strongest(job, Runner())
    monkeypatch.setattr(counting, "_POINTS_PER_BLOCK", 1)
    expected = requests.find_strongest(job, Runner())
    np.testing.assert_allclose(expected.factors, whole.factors, rtol=1e-12)

    def killed_once(make, written, part):
        made.append(part)
        if len(made) == 2:
            raise KeyboardInterrupt
        return pack(make, written, part)

    monkeypatch.setattr(steps, "_packed", killed_once)
    with pytest.raises(KeyboardInterrupt):
        requests.find_strongest(job, Runner(1, resume=tmp_path))
    assert len(list(tmp_path.glob("*.npz"))) == 1
    resumed = requests.find_strongest(job, Runner(1, resume=tmp_path))
    assert made[2] == made[1] != made[0]
    assert len(list(tmp_path.glob("*.npz"))) == 1
    for found, wanted in zip(resumed, expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("module", [blocks, steps], ids=["too large to keep", "too large to send"])
def test_parts_past_the_memory_budget(module, all_units_long, tmp_path, monkeypatch):
    job, members = job_of(NUMBERS, k=200, metric="mixed"), np.ones((1, 3), bool)
    expected = requests.find_factors(job, members, Runner())
    monkeypatch.setattr(module, "MEMORY_BUDGET", 1000)
    found = requests.find_factors(job, members, Runner(resume=tmp_path))
    np.testing.assert_array_equal(found, expected)


def cuts(cost, monkeypatch, subspaces=1000, parts=1):
    """The units of a job whose every unit has the given ``cost`` of its members."""
    monkeypatch.setattr(cutting, "estimate", lambda _job, members: (cost(members), True))
    members = (np.arange(subspaces)[:, None] >> np.arange(12) & 1).astype(bool)
    ranges = [(at, at + subspaces // parts) for at in range(0, subspaces, subspaces // parts)]
    found = cutting.cut_by_cost(job_of(CODES[:99, :12]), members, ranges)
    assert [at for part, _ in found for at in range(subspaces)[part]] == list(range(subspaces))
    return [(cost(members[part]), is_long) for part, is_long in found]


def test_a_job_of_ten_seconds_has_no_unit_over_a_twelfth(monkeypatch):
    found = cuts(lambda members: 1e7 * len(members), monkeypatch)
    assert all(cost <= 1e10 / 12 and not is_long for cost, is_long in found)
    assert len(found) < 100


def test_units_that_are_short_enough_keep_their_sharing(monkeypatch):
    found = cuts(lambda members: 1e7 * (len(members) + 12), monkeypatch, 1024, parts=16)
    assert found == [(76e7, False)] * 16


def test_a_short_job_stays_whole(monkeypatch):
    assert cuts(lambda members: 1e5 * len(members), monkeypatch) == [(1e8, False)]


def test_a_shared_search_is_not_repeated_but_shared_out(monkeypatch):
    assert cuts(lambda members: 1e10, monkeypatch, 33) == [(1e10, True)]


def test_one_dear_subspace_among_cheap_ones_is_long(monkeypatch):
    found = cuts(lambda members: 1e6 * len(members) + 1e10 * (~members.any(1)).sum(), monkeypatch)
    assert [cost for cost, is_long in found if is_long] == [1e10 + 1e6]
