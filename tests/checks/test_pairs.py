import numpy as np
import polars as pl

import oddrows


def test_the_thin_corners_of_related_answers_are_not_findings():
    random = np.random.default_rng(0)
    answers = (5 + 2 * random.normal(size=(3000, 1)) + random.normal(0, 1.4, (3000, 8))).round()
    words = np.array(list("hdajfbkcgei"))[answers.clip(0, 10).astype(int)]
    assert oddrows.scan(words).flagged.sum() <= 3


def test_a_contradiction_made_five_times_is_flagged():
    random = np.random.default_rng(0)
    payment = random.choice(["cash", "card", "invoice"], 1000, p=[0.2, 0.5, 0.3])
    channel = np.where((payment == "cash") | (random.random(1000) < 0.3), "store", "web")
    rows = np.flatnonzero(payment == "cash")[:5]
    channel[rows] = "web"
    result = oddrows.scan(pl.DataFrame({"payment": payment, "channel": channel}))
    assert result.findings["rows"].to_list() == [rows.tolist()]


def test_skipped_questions_are_a_habit_but_one_gap_against_a_rule_is_odd():
    random = np.random.default_rng(0)
    took_part = random.random(2000) < 0.7

    def flagged(questions, skipped):
        answers = random.choice(["agree", "disagree"], (questions, 2000)).astype(object)
        answers[:, ~took_part] = None
        answers[np.arange(skipped) % questions, np.flatnonzero(took_part)[:skipped]] = None
        frame = pl.DataFrame({f"q{at}": own.tolist() for at, own in enumerate(answers)})
        return oddrows.scan(frame).flagged.sum()

    assert flagged(20, 1) == 1
    assert flagged(20, 80) == 0
