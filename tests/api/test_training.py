import numpy as np
import polars as pl
import pytest

from oddrows import InputError
from oddrows.api.training import train, training_data
from oddrows.compute.progress import watching
from oddrows.latent import evaluation
from oddrows.latent.detector import Options
from oddrows.tables.frames import as_table
from tests.latent.samples import payments

QUICK = Options(max_components=2)


def with_labels(labels, normal=("ok",)):
    frame = payments(len(labels))[0].drop("day")
    return training_data(as_table(frame.with_columns(label=pl.Series(labels))), "label", normal)


def test_copies_of_noise_do_not_look_predictable(monkeypatch):
    rng = np.random.default_rng(0)
    noise = pl.DataFrame(rng.normal(size=(200, 5))).with_columns(label=rng.random(200) < 0.2)
    data = training_data(as_table(pl.concat([noise] * 4)), "label", ["false"])
    fitted_rows, fit_detector, progress = [], evaluation.fit_detector, []

    def spy(labelled, *arguments):
        fitted_rows.append(set(labelled.rows % 200))
        return fit_detector(labelled, *arguments)

    monkeypatch.setattr(evaluation, "fit_detector", spy)
    with watching(lambda stage, done, total: progress.append(done / total)):
        _, summary = train(data, QUICK)
    held_out = summary.held_out
    assert any("hardly better than guessing" in note for note in summary.notes)
    assert held_out.classifier.fpr < 0.5
    assert max(held_out.classifier.average_precision, held_out.plain.average_precision) < 0.35
    assert held_out.classifier.outliers + held_out.classifier.normal_rows == 800
    assert [len(rows) for rows in fitted_rows] == [160] * 5 + [200]
    assert not set.intersection(*fitted_rows)
    assert progress == sorted(progress) and progress[-1] == 1


def test_the_summary_holds_what_a_report_draws():
    _, is_fraud = payments()
    model, summary = train(with_labels(np.where(is_fraud, "fraud", "ok")), QUICK)
    assert (summary.normal_values, summary.outlier_values) == ({"ok": 270}, {"fraud": 30})
    assert (
        summary.history == model.detector.history
        and summary.schema.left_out["label"] == "the label"
    )
    held_out, picture = summary.held_out, summary.held_out.picture
    assert held_out.classifier.tpr == 1 and len(held_out.chosen) == held_out.folds == 5
    recall = held_out.classifier_curve.recall
    assert (np.diff(recall) >= 0).all() and recall[-1] == 1

    column = np.searchsorted(picture.grid_x, picture.points[:, 0])
    row = np.searchsorted(picture.grid_y, picture.points[:, 1])
    assert len(row) == 60
    np.testing.assert_array_equal(picture.decisions[row, column] > 0, picture.is_outlier)


@pytest.mark.parametrize(
    ("labels", "normal"),
    [
        (["ok", "OK ", "bad", None], ["Ok"]),
        (["0.0", "0", "1", ""], ["0"]),
        ([0.0, 0.0, 1.0, np.nan], ["0"]),
        (["ok", "fine", "bad", "NA"], ["ok", "fine"]),
        (["None", "None", "bad", "?"], ["none"]),
    ],
)
def test_labels_as_people_write_them(labels, normal):
    data = with_labels(labels * 10, normal)
    assert data.is_outlier.tolist() == [False, False, True] * 10
    assert len(data.encoded) == 30 and data.notes[0].endswith("were left out: 10.")


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (["ok"] * 20, "no outliers to learn from"),
        (["fine", "bad"] * 10, "no row has label = 'ok'; it holds bad, fine"),
        ([""] * 20, "no row has a label"),
        (["bad"] + ["ok"] * 19, "at least 2 different outlier rows"),
    ],
)
def test_bad_labels_are_named(labels, words):
    with pytest.raises(InputError, match=words):
        train(with_labels(labels), QUICK)
