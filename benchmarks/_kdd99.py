"""What the benchmarks with labels share: the data files, the peers and the figures."""

from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC

from benchmarks.common import DATA
from oddrows import GPLVMSVC
from oddrows.latent.performance import Performance, measure

TRAINING_FILE = DATA / "kdd99" / "kdd99_logged_in.csv.gz"
TEST_FILE = DATA / "kdd99" / "kdd99_test_logged_in.csv.gz"
FIGURES = ("accuracy", "TPR", "FPR", "average precision")


@cache
def read_kdd99(path=TRAINING_FILE) -> tuple[pd.DataFrame, np.ndarray]:
    """The 41 features, and each row's label."""
    frame = pd.read_csv(path)
    return frame.drop(columns="label"), frame["label"].to_numpy(str)


@cache
def read_stolen() -> list[tuple[pd.DataFrame, np.ndarray]]:
    """Generated payments and whether each was with a stolen card: before May, and in May."""
    frame = pd.read_csv(DATA / "made" / "stolen.csv.gz")
    is_stolen, is_old = frame.pop("stolen").to_numpy() == 1, (frame["at"] < "2026-05").to_numpy()
    return [(frame[part], is_stolen[part]) for part in (is_old, ~is_old)]


def for_the_forest(payments: pd.DataFrame) -> pd.DataFrame:
    hour = payments["at"].str[11:13].astype(int)
    return payments[["amount", "channel", "country"]].assign(hour=hour)


def paper_sample(seed: int) -> np.ndarray:
    """The rows of one sample: 1,900 normal ones and 100 attacks."""
    rng, is_attack = np.random.default_rng(seed), read_kdd99()[1] != "normal"
    normal = rng.choice(np.flatnonzero(~is_attack), 1900, replace=False)
    return np.concatenate([normal, rng.choice(np.flatnonzero(is_attack), 100, replace=False)])


def on_logarithms(*steps: object) -> Pipeline:
    """A peer that sees log1p of the numbers and one-hot categories."""
    logarithm = FunctionTransformer(lambda values: np.sign(values) * np.log1p(np.abs(values)))
    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), logarithm)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, *steps)


METHODS: dict[str, Callable[[], object]] = {
    "oddrows, default": lambda: GPLVMSVC(n_jobs=1),
    "scaled SVM": lambda: on_logarithms(SVC(C=10)),
    "random forest": lambda: on_logarithms(RandomForestClassifier(random_state=0)),
}


def scores_of(model, rows: pd.DataFrame) -> np.ndarray:
    """Above 0 is a flag."""
    if hasattr(model, "decision_function"):
        return model.decision_function(rows)
    return model.predict_proba(rows)[:, 1] - 0.5


def judged(scores: np.ndarray, is_outlier: np.ndarray) -> Performance:
    return measure(scores, is_outlier, np.ones(len(scores)))


def mean_figures(results: Iterable[Performance]) -> list[str]:
    each = [(one.accuracy, one.tpr, one.fpr, one.average_precision) for one in results]
    accuracy, tpr, fpr, precision = np.mean(each, axis=0)
    return [f"{accuracy:.2%}", f"{tpr:.3f}", f"{fpr:.3%}", f"{precision:.3f}"]


def on_all_cores(work: Callable, items: Iterable) -> list:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(pool.map(work, items))
