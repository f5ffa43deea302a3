"""Rows that have a time: what is learned of them must hold for next month's."""

import re
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import oddrows
from oddrows import GPLVMSVC
from oddrows.api.training import train, training_data
from oddrows.latent.codings import weekdays_and_hours
from oddrows.latent.detector import Options
from oddrows.latent.drift import PASSING, lasting_schema, times
from oddrows.latent.labelled import collapse
from oddrows.latent.splits import plan_splits
from oddrows.profile.encoding import encode
from oddrows.report.html.training import render_training
from oddrows.tables.frames import as_table
from tests.latent.samples import thefts

FRAME, IS_FRAUD = thefts()
LATER, LATER_IS_FRAUD = thefts(days=30, start=61, seed=1)
QUICK = Options(max_components=2)


@pytest.fixture(scope="module")
def model():
    return GPLVMSVC().fit(FRAME, IS_FRAUD)


def honest_row(**cells):
    usual = {"at": datetime(2025, 4, 1, 14), "shop": "S5", "amount": 20.0, "opened": "2024-06-01"}
    return pl.DataFrame([usual | cells])


def trained(frame, is_fraud, **options):
    table = as_table(frame.with_columns(fraud=is_fraud))
    return train(training_data(table, "fraud", ["false"], **options), QUICK)[1]


def test_victims_and_counters_are_left_out_but_a_crooked_shop_is_learned(model):
    assert model.schema_.left_out == dict.fromkeys(["card", "batch", "odometer"], PASSING)
    assert "card, batch, odometer" in model.notes_[0]
    assert model.predict(LATER)[(LATER["shop"] == "S0").to_numpy()].all()


def test_next_month_raises_few_false_alarms(model):
    flagged = model.judge(LATER)["flagged"].to_numpy()
    assert flagged[LATER_IS_FRAUD].mean() > 0.95 and flagged[~LATER_IS_FRAUD].mean() < 0.006


def test_a_column_whose_type_was_given_is_kept():
    labelled = collapse(encode(as_table(FRAME)), IS_FRAUD)
    assert set(lasting_schema(labelled, ["card"]).left_out) == {"batch", "odometer"}


def test_the_hour_is_learned_and_named(model):
    night = honest_row(at=datetime(2025, 4, 1, 2), amount=120.0)
    assert model.predict(night) and not model.predict(honest_row(amount=120.0))
    assert "(between 2:00 and 3:00, as in " in model.judge(night)["reason"][0]


def test_another_date_is_read_as_days_after_the_time(model):
    assert not model.judge(honest_row())["flagged"][0]
    [verdict] = model.judge(honest_row(opened="2027-04-01")).to_dicts()
    assert verdict["novelty"] > 1 and verdict["columns"].startswith("opened")
    assert re.search(r"\(729\.\d+ days after at; normal rows: at most -30", verdict["reason"])


def test_a_saved_model_holds_no_card_and_judges_the_same(model, tmp_path):
    oddrows.save(model, tmp_path / "model")
    loaded = oddrows.load(tmp_path / "model")
    assert loaded.judge(LATER[:200].drop("card")).equals(model.judge(LATER[:200]))
    assert "card" not in [column.name for column in loaded.schema_.columns]


def test_without_a_time_new_cards_and_periods_are_still_not_novel():
    frame = FRAME[:2000].select("card", "amount", month=pl.col("at").dt.strftime("%Y-%m"))
    fitted = GPLVMSVC(max_components=2).fit(frame, IS_FRAUD[:2000])
    assert not fitted.is_novel(pl.DataFrame({"card": "new", "amount": 20.0, "month": "2025-09"}))


def test_an_ordinary_tail_is_not_called_novel_unless_a_rate_is_asked_for():
    old, new = np.random.default_rng(0).normal(size=(2, 12_000, 2))
    rates = [
        GPLVMSVC(max_components=2, false_alarm_rate=rate).fit(old, old[:, 0] > 3).is_novel(new)
        for rate in (None, 0.005)
    ]
    normal = new[:, 0] <= 3
    assert rates[0][normal].mean() < 0.001 < 0.002 < rates[1][normal].mean() < 0.008


def test_weekdays_and_hours_are_the_calendars():
    moments = [datetime(1969, 12, 31, 23), datetime(2025, 3, 2, 4), datetime(2031, 7, 7)]
    days = np.array([(moment - datetime(1970, 1, 1)).total_seconds() for moment in moments]) / 86400
    weekdays, hours = weekdays_and_hours(days)
    assert weekdays.tolist() == [moment.weekday() for moment in moments]
    assert hours.tolist() == [23, 4, 0]


def test_each_row_is_judged_once_and_only_by_earlier_rows():
    gaps = FRAME.with_columns(at=pl.when(pl.int_range(pl.len()) % 50 > 0).then("at"))
    labelled = collapse(encode(as_table(gaps), time="at"), IS_FRAUD)
    when = times(labelled.encoded)[labelled.rows]
    plan = plan_splits(labelled, 5, np.random.default_rng(0))
    assert len(plan.splits) == len(plan.periods) == 3
    assert all(np.nanmax(when[fitted]) < when[unseen].min() for fitted, unseen in plan.splits)
    judged = np.concatenate([unseen for _, unseen in plan.splits])
    assert len(set(judged)) == len(judged) == pytest.approx(0.6 * 0.98 * len(gaps), abs=3)


def test_the_report_says_which_rows_its_map_shows_and_claims_no_reduction():
    summary = trained(FRAME[:600], IS_FRAUD[:600], time="at")
    held_out, text = summary.held_out, re.sub("<[^>]+>", "", render_training(summary))
    assert f"The rows with at from {held_out.periods[-1]} on were held out" in text
    shown = f"{held_out.picture.performance.outliers:.0f} outliers"
    assert f"The map shows the rows with at from {held_out.periods[0]} on: {shown}" in text
    assert f"coded as {summary.features} features" in text and "reduced to" not in text


@pytest.mark.parametrize(
    ("ignore", "words"), [([], "drawn at random"), (["at"], "each value of card")]
)
def test_figures_that_cannot_come_from_later_rows_say_so(ignore, words):
    frame = FRAME[:600].drop("shop", "opened")
    summary = trained(frame, (frame["at"] < datetime(2025, 1, 10)).to_numpy(), ignore=ignore)
    assert not summary.held_out.periods and any(words in note for note in summary.notes)
    assert "The map shows the first of the 5 random parts" in render_training(summary)
