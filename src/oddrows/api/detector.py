"""``scan`` as a scikit-learn outlier detector."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from oddrows.api.estimating import has_names, note_columns, table_to_fit, table_to_judge
from oddrows.api.result import ScanResult
from oddrows.api.scan import ScanModel, check_false_alarm, scan_encoded
from oddrows.checks.common.chance import DEFAULT_FALSE_ALARM, least_strength
from oddrows.compute.running import Runner
from oddrows.errors import InputError
from oddrows.findings.claims import claims_of
from oddrows.findings.judging import as_surprise
from oddrows.findings.outcome import surprise_of
from oddrows.profile.encoding import checked_types, encode, encode_like
from oddrows.tables.table import Table


@dataclass(frozen=True, eq=False)
class StoredDetector:
    model: ScanModel
    contamination: float | None
    offset: float
    columns: tuple[str, ...]
    """All those of the fitted table, so that an array's can be matched by position."""
    is_named: bool
    types: dict[str, str]


class SubspaceLOF(OutlierMixin, BaseEstimator):
    """What ``scan`` learns, as an outlier detector for the fitted rows and for new ones.

    It takes mixed tables as they are: numbers, dates, categories and missing cells.

    Parameters
    ----------
    contamination : "auto" or float in (0, 0.5]
        "auto" flags what ``scan`` flags, and the statistic is ``surprise``. A number flags that
        share of the fitted rows, or fewer if rows tie: those with findings, then by ``score``.
    false_alarm : float
        The chance of any finding in a table with nothing odd.
    ignore, types, id_column
        Columns to leave out and kinds to override, as for ``scan``.
    n_jobs : int or None
        Threads; by default all cores. Results do not depend on it.

    Attributes
    ----------
    model_ : ScanModel
    offset_ : float
        ``score_samples`` below this are outliers.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(500, 3))
    >>> SubspaceLOF().fit(rows).predict([[0, 1, 0], [0, 50, 0]])
    array([ 1, -1])
    """

    _stored_type = StoredDetector

    def __init__(
        self,
        contamination: Literal["auto"] | float = "auto",
        *,
        false_alarm: float = DEFAULT_FALSE_ALARM,
        ignore: Iterable[str | int] = (),
        types: Mapping[Any, str] | None = None,
        id_column: str | int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.contamination = contamination
        self.false_alarm = false_alarm
        self.ignore = ignore
        self.types = types
        self.id_column = id_column
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what is usual in a table, which may itself hold outliers. ``y`` is not used."""
        self._fit(X)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """The same as ``fit(X).predict(X)``, in one pass."""
        return np.where(self._fit(X) < self.offset_, -1, 1)

    def predict(self, X: Any) -> np.ndarray:
        """-1 for an outlier and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def decision_function(self, X: Any) -> np.ndarray:
        """``score_samples`` less ``offset_``: negative for outliers."""
        return self.score_samples(X) - self.offset_

    def score_samples(self, X: Any) -> np.ndarray:
        """The negated statistic that ``predict`` cuts: lower is odder."""
        table = self._table(X)
        if self._model.contamination is not None:
            return -_ranked(self.model_.scan(table, n_jobs=self.n_jobs))
        encoded = encode_like(table, self.model_.schema)
        judged = self.model_._judge(table, encoded, Runner(self.n_jobs))
        return -surprise_of(judged, claims_of(judged))

    def scan(self, X: Any) -> ScanResult:
        """The findings for these rows, with their reasons."""
        table = self._table(X)
        encoded = encode_like(table, self.model_.schema)
        return self.model_._scan_encoded(table, encoded, [], Runner(self.n_jobs), like=X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit(self, data: Any) -> np.ndarray:
        share, table = _checked_share(self.contamination), table_to_fit(self, data)
        check_false_alarm(self.false_alarm)
        encoded = encode(table, ignore=self.ignore, types=self.types, id_column=self.id_column)
        runner = Runner(self.n_jobs)
        result = scan_encoded(table, encoded, self.false_alarm, [], runner, whole_batch=False)
        if share is None:
            scores = -result.surprise
            # A row exactly at the cut is flagged, and scikit-learn's outliers lie strictly below.
            offset = math.nextafter(-float(as_surprise(least_strength(self.false_alarm))), 0)
        else:
            scores = -_ranked(result)
            offset = float(np.quantile(scores, share))
        columns, types = tuple(table.columns), checked_types(table, self.types)
        self._adopt(StoredDetector(result.model, share, offset, columns, has_names(data), types))
        return scores

    def _table(self, data: Any) -> Table:
        check_is_fitted(self)
        return table_to_judge(self, data, self._model.columns, self._model.is_named)

    def _adopt(self, stored: StoredDetector) -> Self:
        self._model, self.model_, self.offset_ = stored, stored.model, stored.offset
        note_columns(self, stored.columns, stored.is_named)
        return self

    def _stored(self) -> StoredDetector:
        check_is_fitted(self)
        return self._model

    @classmethod
    def _restore(cls, stored: StoredDetector) -> Self:
        schema = stored.model.schema
        return cls(
            stored.contamination or "auto",
            false_alarm=stored.model.false_alarm,
            ignore=schema.ignored,
            types=stored.types or None,
            id_column=schema.id_column,
        )._adopt(stored)


def _checked_share(contamination: object) -> float | None:
    if isinstance(contamination, str) and contamination == "auto":
        return None
    if isinstance(contamination, Real) and 0 < float(contamination) <= 0.5:
        return float(contamination)
    raise InputError(f"contamination must be 'auto' or above 0 up to 0.5, not {contamination!r}")


def _ranked(result: ScanResult) -> np.ndarray:
    """``score`` pressed into (-1, 1), and for a row with a finding 1 plus its surprise."""
    return np.where(result.flagged, 1 + result.surprise, result.scores / (1 + abs(result.scores)))
