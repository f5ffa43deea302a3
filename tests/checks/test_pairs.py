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
