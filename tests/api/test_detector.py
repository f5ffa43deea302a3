import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import oddrows
from tests.checks.tables import spoilt_shop

FRAME = spoilt_shop()[0]


def failures(estimator):
    checks = check_estimator(estimator, on_fail=None, on_skip=None)
    return {
        check["check_name"]: check["exception"] for check in checks if check["status"] == "failed"
    }


def test_the_estimator_checks():
    assert failures(oddrows.SubspaceLOF(contamination=0.1, n_jobs=1)) == {}


def test_by_default_only_the_checks_that_want_outliers_in_clean_data_fail():
    demanding = {"check_outliers_train", "check_outliers_fit_predict"}
    assert set(failures(oddrows.SubspaceLOF(n_jobs=1))) <= demanding


def test_it_flags_what_scan_flags():
    result, detector = oddrows.scan(FRAME), oddrows.SubspaceLOF()
    assert ((detector.fit_predict(FRAME) == -1) == result.flagged).all()
    assert ((detector.predict(FRAME) == -1) == result.flagged).all()
    assert (detector.score_samples(FRAME) == -result.surprise).all()
    assert detector.scan(FRAME).findings["rows"].equals(result.findings["rows"])


def test_a_share_starts_with_the_findings(tmp_path):
    detector = oddrows.SubspaceLOF(contamination=0.02, types={"gift": "category"}).fit(FRAME)
    predicted = detector.predict(FRAME)
    assert (predicted == -1).sum() == 30 and (predicted[:10] == -1).all()
    oddrows.save(detector, tmp_path / "model")
    loaded = oddrows.load(tmp_path / "model")
    assert loaded.get_params() == detector.get_params()
    assert (loaded.predict(FRAME[FRAME.columns[::-1]]) == predicted).all()


def test_in_a_pipeline():
    rows = np.random.default_rng(0).normal(size=(500, 3))
    pipeline = make_pipeline(StandardScaler(), oddrows.SubspaceLOF()).fit(rows)
    assert pipeline.predict([[0, 1, 0], [0, 50, 0]]).tolist() == [1, -1]


@pytest.mark.parametrize("share", [0, 0.6, "some", None])
def test_a_bad_share_is_refused(share):
    with pytest.raises(oddrows.InputError, match="contamination"):
        oddrows.SubspaceLOF(share).fit(FRAME)
