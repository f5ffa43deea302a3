"""Which suspects stay, with checks that say what a test tells them to."""

import numpy as np
import polars as pl
import pytest

from oddrows.checks.protocol import Check, Reason, Suspects
from oddrows.compute.running import Runner
from oddrows.findings.accepting import Accepted
from oddrows.findings.frames import cells_frame
from oddrows.findings.judging import judge
from oddrows.findings.outcome import Outcome
from oddrows.profile.encoding import encode
from oddrows.tables.frames import as_table

TABLE = as_table(pl.DataFrame({name: ["x", "y"] * 10 for name in "abcd"}))


class Told(Check):
    name = looks_for = "told"
    checked = ()
    fit = None

    def __init__(self, suspects):
        self.suspects = suspects

    def detect(self, rows):
        return list(self.suspects)

    def explain(self, rows, suspects):
        return Reason(("So it was told.",), 1, title="A title")


def claim(columns, blamed, evidence, probability=0.0, rows=(0,), **more):
    rows = np.array(rows, np.int64)
    return Suspects(columns, tuple(columns), blamed, rows, evidence, probability, **more)


def outcome(*suspects, accepted=()):
    judged = judge(TABLE, encode(TABLE), [Told(suspects)], 0.01, Runner(1), fitted=True)
    return Outcome(judged, len(TABLE), np.zeros(len(TABLE)), "", accepted)


def kinds(*suspects, **options):
    return [finding.kind for finding in outcome(*suspects, **options).findings]


def test_likely_errors_lead_and_do_not_hide_each_other():
    found = kinds(claim("d", "d", 90), claim("ab", "a", 20, 0.95), claim("ba", "b", 30, 0.6))
    assert found == ["ab", "ba", "d"]


def test_a_cell_is_blamed_once_by_the_claim_that_can_mend_it():
    mend = claim("ab", "a", 20, 0.9, suggestions=np.array(["y"], object))
    cells = cells_frame(outcome(claim("a", "a", 90, 0.99), mend).findings)
    assert cells["row", "column", "value", "suggestion"].rows() == [(0, "a", "x", "y")]


def test_what_one_wrong_cell_explains_is_not_listed_again():
    assert kinds(claim("a", "a", 20, 0.9), claim("ab", None, 90), claim("cd", None, 20)) == [
        "a",
        "cd",
    ]


def test_accepting_a_finding_shows_the_one_that_it_hid():
    both = claim("ab", None, 90), claim("bc", None, 20)
    assert kinds(*both) == ["ab"]
    assert kinds(*both, accepted=[Accepted("line 1", {"a": "x", "b": "x"})]) == ["bc"]
    assert [finding.kind for some in outcome(*both).behind() for finding in some] == ["bc"]


def test_a_cell_is_no_likely_error_unless_it_passes_the_false_alarm_level():
    result = outcome(claim("a", "a", 3, 0.99))
    assert not result.flagged.any() and result.candidate(0).probability < 0.5


@pytest.mark.parametrize("rows", [(), (0,)])
def test_a_covering_claim_is_said_in_place_of_the_others(rows):
    cover = claim("ab", None, 20, 0.9, rows, covering=True)
    assert kinds(claim("a", "a", 90, 0.99), cover, claim("c", "c", 20)) == ["ab", "c"]
