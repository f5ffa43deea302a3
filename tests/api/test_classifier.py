import doctest
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import oddrows
from oddrows import GPLVMSVC, InputError
from oddrows.api import classifier
from oddrows.latent.performance import luck
from oddrows.profile.encoding import encode_like
from oddrows.tables.frames import as_table
from tests.latent.samples import payments

FRAME, IS_FRAUD = payments()
NEW, NEW_IS_FRAUD = payments(seed=1)


@pytest.fixture(scope="module")
def model():
    return GPLVMSVC().fit(FRAME, IS_FRAUD)


def changed(**cells):
    """A normal row with some cells replaced."""
    return NEW[1].with_columns(**{name: pl.lit(value) for name, value in cells.items()})


@parametrize_with_checks([GPLVMSVC(max_components=2, n_jobs=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_docstring_example():
    assert doctest.testmod(classifier) == (0, 4)


def test_finds_known_outliers_in_new_rows_and_names_their_columns(model):
    np.testing.assert_array_equal(model.predict(NEW), NEW_IS_FRAUD)
    verdicts = model.judge(NEW)
    assert verdicts.columns == ["row", "score", "flagged", "columns", "reason", "novelty"]
    assert verdicts["row"].to_list() == list(range(1, 301))
    np.testing.assert_array_equal(verdicts["flagged"], model.predict(NEW) | model.is_novel(NEW))
    assert all(
        set(names.split("|")[:2]) == {"amount", "place"} for names in verdicts["columns"][::10]
    )
    assert verdicts["reason"][0].startswith("Classed with the known outliers: ")
    assert "place = abroad (as in no normal row)" in verdicts["reason"][0]
    assert set(verdicts.filter(~pl.col("flagged"))["reason"]) == {""}


@pytest.mark.parametrize(
    ("cells", "column", "words"),
    [
        ({"balance": -1e9}, "balance", "normal rows: at least -"),
        ({"balance": 1e12}, "balance", "normal rows: at most "),
        ({"place": "moon"}, "place", "place = moon (never seen in training)"),
        ({"items": None}, "items", "items is missing (as in no normal row)"),
        ({"weight": np.inf}, "weight", "read as missing"),
    ],
)
def test_a_new_kind_of_outlier_is_novel_for_the_right_column(model, cells, column, words):
    [verdict] = model.judge(changed(**cells)).to_dicts()
    assert verdict["flagged"] and verdict["novelty"] > 1
    assert verdict["columns"].split("|")[0] == column
    assert "day" not in verdict["columns"]
    assert "Unlike normal rows" in verdict["reason"] and words in verdict["reason"]


def test_later_dates_and_a_changed_constant_are_not_novel(model):
    later = NEW.filter(~NEW_IS_FRAUD).with_columns(
        pl.col("day").dt.offset_by("2y"), currency=pl.lit("USD")
    )
    assert model.is_novel(later).mean() < 0.05


def test_novelty_keeps_its_false_alarm_rate_on_new_rows():
    fitted = GPLVMSVC(false_alarm_rate=0.05).fit(*payments(2000))
    new, is_fraud = payments(10_000, seed=2)
    assert 0.03 < fitted.is_novel(new)[~is_fraud].mean() < 0.07


def test_a_slight_shift_is_novel_beside_a_tight_group_but_not_in_a_loose_one():
    rng = np.random.default_rng(0)
    data = np.vstack([rng.normal(0, 0.03, (1200, 6)), rng.normal(5, 1, (300, 6))])
    fitted = GPLVMSVC(max_components=2).fit(data, np.arange(1500) >= 1490)
    tight, loose = fitted.novelty_score(np.array([[0.0], [5.0]]) + np.resize([0.8, -0.8], 6))
    assert tight > 1 > loose


def test_contributions_add_up_to_the_rise_in_the_decision_value(model, monkeypatch):
    monkeypatch.setattr("oddrows.latent.classifier._PATH_STEPS", 200)
    inner = model._stored().detector.classifier
    features = inner.features(encode_like(as_table(NEW), model.schema_).values, slice(30))
    rise = inner.decide(features) - inner.decide(features[1:2])
    total = inner.contributions(features, features[1:2]).sum(axis=1)
    np.testing.assert_allclose(total, rise, atol=1e-3)


def test_row_order_threads_batch_and_frame_kind_change_nothing(model):
    other = GPLVMSVC(n_jobs=1).fit(FRAME.reverse().to_pandas(), IS_FRAUD[::-1])
    scores = model.decision_function(NEW)
    np.testing.assert_allclose(other.decision_function(NEW.to_arrow()), scores, atol=1e-9)
    np.testing.assert_allclose(model.decision_function(NEW[7, ::-1]), scores[7], atol=1e-9)
    assert other.judge(NEW.to_pandas())["reason"].tolist() == model.judge(NEW)["reason"].to_list()


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_loaded_model_judges_the_same(recipe, tmp_path):
    labels = np.where(IS_FRAUD, "fraud", "ok").astype(object)
    fitted = GPLVMSVC(recipe=recipe, max_components=2, types={2: "category"})
    fitted.fit(FRAME[:60], labels[:60])
    oddrows.save(fitted, tmp_path / "model")
    loaded = oddrows.load(tmp_path / "model")
    assert loaded.judge(NEW).equals(fitted.judge(NEW))
    assert loaded.predict(NEW).tolist() == fitted.predict(NEW).tolist()
    assert (loaded.history_, loaded.recipe) == (fitted.history_, recipe)
    assert loaded.types == {"items": "category"}


def test_parts_that_do_not_fit_together_are_refused(model):
    detector = model._stored().detector
    inner = detector.classifier
    for whole, damage in [
        (detector, {"usual": detector.usual[1:]}),
        (detector, {"usual": detector.usual[::-1]}),
        (detector, {"among_outliers": detector.usual[::-1]}),
        (detector.novelty, {"cut": 0.0}),
        (inner, {"metric": np.eye(9)}),
        (inner, {"weighting": replace(inner.weighting, kept=inner.weighting.kept + 99)}),
        (inner.decision, {"weights": inner.decision.weights * np.nan}),
    ]:
        with pytest.raises(ValueError):
            replace(whole, **damage)


@pytest.mark.parametrize(("normal", "outlier"), [("ok", "fraud"), (1, -1), (0, 1)])
def test_the_outlier_class_need_not_sort_last(normal, outlier):
    labels = np.where(IS_FRAUD, outlier, normal)
    fitted = GPLVMSVC().fit(FRAME, labels)
    assert fitted.outlier_class_ == outlier
    assert fitted.predict(NEW[:2]).tolist() == [outlier, normal]
    assert (fitted.judge(NEW[:2])["score"] > 0).to_list() == [True, False]
    assert fitted.is_novel(NEW[:2]).tolist() == [True, False]


def test_the_search_stops_at_a_win_and_otherwise_says_that_it_kept_the_best(model):
    assert model.history_.won and [step.q for step in model.history_.steps] == [2]
    # The class is the length of a vector in eight dimensions, which three cannot hold.
    data = np.random.default_rng(0).normal(size=(400, 8))
    is_long = (data**2).sum(axis=1) > 11
    fitted = GPLVMSVC(max_components=3).fit(data, is_long)
    merits = {
        s.q: s.performance.f1 + s.performance.average_precision for s in fitted.history_.steps
    }
    assert list(merits) == [2, 3] and not fitted.history_.won
    assert fitted.n_components_ == (2 if merits[2] >= merits[3] + 2 * luck(is_long) else 3)
    assert any("No q up to 3" in note for note in fitted.notes_)
    assert fitted.latent_points(data).shape == (400, fitted.n_components_)


def test_only_two_qs_are_tried_where_the_columns_say_nothing(monkeypatch):
    monkeypatch.setattr("oddrows.latent.search._beats", lambda *_: False)
    data = np.random.default_rng(0).normal(size=(600, 3))
    history = GPLVMSVC(max_components=5).fit(data, np.arange(600) < 200).history_
    assert [step.q for step in history.steps] == [2, 5]


def test_an_exact_amount_that_outliers_repeat_is_told_from_those_around_it():
    rng, is_outlier = np.random.default_rng(0), np.arange(1000) % 20 == 0
    amounts = np.where(is_outlier, 19.99, rng.normal(20, 5, 1000).round(2))
    frame = pl.DataFrame({"amount": amounts, "noise": rng.normal(size=1000)})
    fitted = GPLVMSVC().fit(frame, is_outlier)
    verdicts = fitted.judge(pl.DataFrame({"amount": [19.99, 19.98, 20.0], "noise": 0.0}))
    assert verdicts["flagged"].to_list() == [True, False, False]
    assert "amount = 19.99 (as in " in verdicts["reason"][0]
    assert "and 100% of known outliers)" in verdicts["reason"][0]


def test_values_in_a_range_that_is_all_outliers_are_not_singled_out():
    values = np.repeat(np.arange(100.0), 5)
    fitted = GPLVMSVC().fit(np.column_stack([values, np.arange(500) % 7]), values >= 80)
    suspects = fitted._stored().detector.classifier.features.codings[0].suspects
    assert not any(value > 82 for value in suspects)


def test_a_long_table_is_sampled_near_the_boundary():
    fitted = GPLVMSVC().fit(*payments(6000))
    assert any("weighted sample" in note for note in fitted.notes_)
    np.testing.assert_array_equal(fitted.predict(NEW), NEW_IS_FRAUD)


def test_one_or_two_telling_columns_survive_among_a_hundred():
    data = np.random.default_rng(0).normal(size=(900, 100))
    is_outlier = np.arange(900) % 10 == 0
    data[is_outlier, 40:42] += 5
    fitted = GPLVMSVC(max_components=3).fit(data[:450], is_outlier[:450])
    assert fitted.score(data[450:], is_outlier[450:]) > 0.99
    data[451, 7] = 1000
    assert fitted.judge(data[451:452])["flagged", "columns"].row(0) == (True, "7")


def test_outliers_are_found_among_hundreds_of_categories():
    rng = np.random.default_rng(0)
    shops = rng.integers(0, 300, 2400)
    frame = pl.DataFrame({"shop": [f"s{shop}" for shop in shops], "noise": rng.normal(size=2400)})
    fitted = GPLVMSVC(max_components=2).fit(frame[:1800], shops[:1800] < 15)
    assert fitted.predict(frame[1800:])[shops[1800:] < 15].mean() > 0.8
    assert fitted.predict(frame[1800:])[shops[1800:] >= 15].mean() < 0.01


def test_a_number_far_past_all_normal_rows_outweighs_rare_categories():
    examples = Path(__file__).parents[2] / "examples"
    old, new = (pl.read_csv(examples / f"connections{end}.csv") for end in ("", "_next"))
    fitted = GPLVMSVC(ignore=["label"]).fit(old, old["label"] != "normal")
    thefts = fitted.judge(new.filter(label="data_theft"))
    assert thefts["flagged"].all() and thefts["columns"].str.starts_with("bytes_sent").all()


@pytest.mark.parametrize(
    ("outliers", "words"), [(3, "3 folds instead of 5"), (1, "without cross-validation")]
)
def test_few_outliers_mean_a_stated_adjustment(outliers, words):
    kept = ~IS_FRAUD | (np.arange(300) < 10 * outliers)
    fitted = GPLVMSVC().fit(FRAME.filter(kept), IS_FRAUD[kept])
    assert any(words in note for note in fitted.notes_)
    assert any("too few different normal rows" in note for note in fitted.notes_)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "data",
    [
        np.zeros((20, 2)),
        np.tile([[0.0], [1.0]], (10, 1)),
        np.column_stack([np.full(20, np.nan), np.arange(20)]),
        np.resize([1e308, -1e308, 5e-324, 0, np.inf, 1, 2], (20, 3)),
    ],
    ids=["constant", "two rows", "empty column", "extremes"],
)
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_degenerate_tables_give_finite_scores(data, recipe):
    verdicts = GPLVMSVC(recipe=recipe, max_components=2).fit(data, np.arange(20) < 5).judge(data)
    assert np.isfinite(verdicts["score", "novelty"].to_numpy()).all()


@pytest.mark.parametrize(
    ("options", "labels", "words"),
    [
        ({}, np.zeros(300), "only one class"),
        ({}, np.arange(300) % 3, "Only binary"),
        ({}, [None, *["a"] * 200, *["b"] * 99], "labels are missing"),
        ({}, np.where(IS_FRAUD, np.nan, 0), "labels are missing"),
        ({"normal": "fine"}, IS_FRAUD, "no row has the normal label 'fine'"),
        ({"recipe": "best"}, IS_FRAUD, "unknown recipe"),
        ({"max_components": 1}, IS_FRAUD, "largest q"),
        ({"max_components": 3.0}, IS_FRAUD, "whole number"),
        ({"false_alarm_rate": "1%"}, IS_FRAUD, "false-alarm rate"),
        ({"false_alarm_rate": 5}, IS_FRAUD, "false-alarm rate"),
    ],
)
def test_bad_input_is_named(options, labels, words):
    with pytest.raises(InputError, match=words):
        GPLVMSVC(**options).fit(FRAME, labels)


def test_attacks_unseen_in_training_are_flagged(data_dir):
    train, test = (
        oddrows.read_table(data_dir / "kdd99" / f"kdd99_{name}.csv.gz")
        for name in ("logged_in", "test_logged_in")
    )
    is_attack, labels = np.array(train.text("label")) != "normal", np.array(test.text("label"))
    fitted = GPLVMSVC(ignore=["label"], max_components=2).fit(train, is_attack)
    is_novel = fitted.is_novel(test)
    assert is_novel[labels == "normal"].mean() < 0.008
    for attack in ("apache2", "mscan", "guess_passwd", "warezmaster"):
        assert is_novel[labels == attack].mean() > 0.9
