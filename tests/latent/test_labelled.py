import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, confusion_matrix
from sklearn.svm import SVC

from oddrows.latent.labelled import collapse
from oddrows.latent.performance import (
    Performance,
    choose_cut,
    measure,
    plausible_range,
    weighted_range,
)
from oddrows.latent.svm import SvmSettings, validate_svm
from oddrows.profile.schema import Column, Encoded, Schema

ROWS = st.lists(st.tuples(st.integers(-2, 2), st.integers(0, 2), st.booleans()), min_size=2)


def labelled_from(data, is_outlier):
    schema = Schema(tuple(Column(str(at), "number") for at in range(data.shape[1])))
    return collapse(Encoded(schema, tuple(data.T * 1.0)), is_outlier)


@given(ROWS, st.integers(2, 6))
def test_copies_share_a_fold_and_every_complement_has_both_classes(rows, wanted):
    table = np.array(rows)
    assume(0 < table[:, 2].sum() < len(table))
    labelled = labelled_from(table[:, :2], table[:, 2] == 1)
    entries = [tuple(row) for row in table[labelled.rows].tolist()]
    assert dict(zip(entries, labelled.counts, strict=True)) == {
        row: rows.count(row) for row in rows
    }

    folds = labelled.folds(wanted, np.random.default_rng(0))
    places = {(entry[:2], fold) for entry, fold in zip(entries, folds, strict=True)}
    assert len(places) == len({entry[:2] for entry in entries})
    for fold in np.unique(folds):
        assert len(set(labelled.is_outlier[folds == fold])) == 2


def test_a_sample_keeps_the_share_of_each_stratum():
    labelled = labelled_from(np.arange(1000)[:, None], np.arange(1000) < 30)
    part = labelled.sample_of_each(labelled.is_outlier, 97, np.random.default_rng(0))
    assert len(part) == 127
    assert np.bincount(part.is_outlier, part.counts) == pytest.approx([970, 30])


@settings(max_examples=25)
@given(ROWS)
def test_figures_equal_scikit_learn_on_the_rows_written_out(rows):
    scores, counts, is_outlier = np.array(rows).T
    assume(0 < is_outlier.sum() < len(rows))
    weighted = scores * 1.0, is_outlier == 1, counts + 1
    scores, truth = scores.repeat(counts + 1), is_outlier.repeat(counts + 1)
    result = measure(*weighted)
    matrix = [[result.passed, result.false_alarms], [result.missed, result.caught]]
    assert matrix == confusion_matrix(truth, scores > 0).tolist()
    assert result.average_precision == pytest.approx(average_precision_score(truth, scores))


def test_the_cut_moves_as_far_as_the_outliers_bear_out():
    def cut(outliers):
        is_outlier = np.arange(10 * outliers) < outliers
        scores = np.where(is_outlier, -0.5, np.linspace(-2, -0.7, len(is_outlier)))
        return choose_cut(scores, is_outlier, np.ones(len(scores)))

    assert -0.75 < cut(200) < -0.5 and -0.2 < cut(1) < 0


@given(st.floats(-3, 3))
def test_scores_that_say_nothing_do_not_flag_every_row(score):
    assert choose_cut(np.full(50, score), np.arange(50) < 5, np.ones(50)) >= score - 1e-9


def test_wilson_interval():
    assert plausible_range(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_copies_of_rows_do_not_narrow_the_interval():
    assert weighted_range(0.8, np.full(10, 50.0)) == pytest.approx(plausible_range(8, 10))


@pytest.mark.parametrize(
    ("outliers", "precision", "expected"),
    [(10, 0.12, True), (10, 0.2, False), (50, 0.53, True), (50, 0.7, False)],
)
def test_what_counts_as_guessing(outliers, precision, expected):
    assert Performance(0, outliers, 0, 100 - outliers, precision).is_like_guessing == expected


def test_the_svm_from_arrays_equals_libsvm_with_its_defaults():
    rng = np.random.default_rng(0)
    data, new = rng.normal(size=(2, 80, 3))
    labelled = labelled_from(data, data[:, 0] + rng.normal(size=80) > 1)
    points, libsvm = data[labelled.rows], SvmSettings(1.0, None, movable_cut=False)
    ours = validate_svm(points, labelled, labelled.folds(4, rng), libsvm, np.arange(80)).decision
    peer = SVC(gamma="auto").fit(points, labelled.is_outlier)
    np.testing.assert_allclose(ours(new)[:, 0], peer.decision_function(new), atol=1e-10)
