"""GPLVM + SVM as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from oddrows.api.estimating import (
    has_names,
    note_columns,
    table_to_fit,
    table_to_judge,
)
from oddrows.compute.progress import report_progress
from oddrows.compute.threads import within_n_jobs
from oddrows.errors import InputError
from oddrows.latent.arrays import generator, storable_seed
from oddrows.latent.detector import Options, StoredClassifier, fit_detector
from oddrows.latent.features import Columns
from oddrows.latent.labelled import collapse
from oddrows.latent.recipes import RecipeName
from oddrows.latent.verdicts import verdicts
from oddrows.profile.encoding import checked_types, encode, encode_like, stored_numbers
from oddrows.profile.schema import Encoded
from oddrows.tables.frames import as_table, frame_like
from oddrows.tables.table import Table
from oddrows.tables.wording import listed


class GPLVMSVC(ClassifierMixin, BaseEstimator):
    """An SVM in the latent space of a GPLVM (Tian and Gu), with a novelty score for outliers of
    kinds that the labels never showed.

    It takes mixed tables as they are: numbers, dates, categories and missing cells.

    Parameters
    ----------
    recipe : "default" or "paper"
        "paper" uses the paper's settings and protocol as written.
    max_components : int or None
        The largest q to try; by default 16, or 7 for the paper's recipe.
    false_alarm_rate : float or None
        The share of normal rows that ``is_novel`` may flag. By default 0.005, but down to a tenth
        of that where even the rarest normal rows differ only slightly from the others.
    normal : label or None
        The normal class. By default 0 or False where the labels are 0 and 1, else the commoner.
    ignore, types, id_column
        Columns to leave out and kinds to override, as for ``scan``.
    time : column or None
        When each row happened; by default detected. Only its hour and weekday are learned, and
        columns that name entities or periods are kept only if they foretell later rows.
    n_jobs : int or None
        Threads; by default all cores. Results do not depend on it.
    random_state : int, RandomState, Generator or None

    Attributes
    ----------
    classes_ : array of shape (2,)
    outlier_class_ : label
    n_components_ : int
        The chosen q.
    history_ : History
        The search: ``.baseline``, ``.steps`` (each with ``.q`` and ``.performance``), ``.won``.
    notes_ : tuple of str
        The adjustments that were made.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(120, 3))
    >>> rows[:20] += 6
    >>> model = GPLVMSVC().fit(rows, np.arange(120) < 20)
    >>> model.predict([[6, 6, 6], [0, 0, 0]]), model.is_novel([[0, -40, 40]])
    (array([ True, False]), array([ True]))
    """

    _stored_type = StoredClassifier

    def __init__(
        self,
        *,
        recipe: RecipeName = "default",
        max_components: int | None = None,
        false_alarm_rate: float | None = None,
        normal: Any = None,
        ignore: Iterable[str | int] = (),
        types: Mapping[Any, str] | None = None,
        id_column: str | int | None = None,
        time: str | int | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.recipe = recipe
        self.max_components = max_components
        self.false_alarm_rate = false_alarm_rate
        self.normal = normal
        self.ignore = ignore
        self.types = types
        self.id_column = id_column
        self.time = time
        self.n_jobs = n_jobs
        self.random_state = random_state

    @within_n_jobs
    def fit(self, X: Any, y: Any) -> Self:
        """Fit to a table and one label of two kinds per row."""
        options = Options(self.recipe, self.max_components, self.false_alarm_rate)
        table, is_named = table_to_fit(self, X), has_names(X)
        classes, outlier_class, is_outlier = _two_classes(y, self.normal)
        check_consistent_length(range(len(table)), is_outlier)
        encoded = encode(
            table,
            ignore=self.ignore,
            types=self._types(table, is_named),
            id_column=self.id_column,
            time=self.time,
        )
        types = checked_types(table, self.types)
        detector, _ = fit_detector(
            collapse(encoded, is_outlier),
            options,
            types,
            generator(self.random_state),
            lambda share: report_progress("Training", share, 1),
        )
        report_progress("Training", 1, 1)
        seed, columns = storable_seed(self.random_state), tuple(table.columns)
        time = None if self.time is None else encoded.schema.roles.time
        return self._adopt(
            StoredClassifier(detector, classes, outlier_class, columns, is_named, types, seed, time)
        )

    @within_n_jobs
    def decision_function(self, X: Any) -> np.ndarray:
        """The SVM's decision value; as in scikit-learn, positive means ``classes_[1]``."""
        scores = self._outlier_scores(X)
        return scores if self._model.outlier_class else -scores

    @within_n_jobs
    def predict(self, X: Any) -> np.ndarray:
        """The SVM's class for each row. Novelty has no part in it."""
        is_outlier = self._outlier_scores(X) > 0
        return self.classes_[(is_outlier == self._model.outlier_class).astype(int)]

    @within_n_jobs
    def latent_points(self, X: Any) -> np.ndarray:
        """Each row's place in the space in which the SVM decides."""
        columns, classifier = self._inputs(X), self._model.detector.classifier
        return classifier.features.apply(classifier.points, columns)

    @within_n_jobs
    def novelty_score(self, X: Any) -> np.ndarray:
        """How badly the GPLVM of the normal rows reconstructs each row; above 1 is novel."""
        columns = self._inputs(X)
        return self._model.detector.novelty.scores(columns)

    def is_novel(self, X: Any) -> np.ndarray:
        """Whether each row is unlike the normal rows, at ``false_alarm_rate``."""
        return self.novelty_score(X) > 1

    @within_n_jobs
    def judge(self, X: Any) -> Any:
        """What ``oddrows score --out`` writes, as a frame: ``row`` (from 1), ``score`` (above 0 is
        like the known outliers), ``flagged`` (by either part), ``columns``, ``reason`` and
        ``novelty``."""
        table, encoded = self._read(X)
        return frame_like(X, verdicts(self._model.detector, table, encoded))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _outlier_scores(self, data: Any) -> np.ndarray:
        columns = self._inputs(data)
        return self._model.detector.classifier.scores(columns)

    def _types(self, table: Table, is_named: bool) -> dict[Any, str]:
        """An array's numbers are numbers, even where they look like codes or never vary."""
        return ({} if is_named else stored_numbers(table)) | checked_types(table, self.types)

    def _read(self, data: Any) -> tuple[Table, Encoded]:
        check_is_fitted(self)
        table = table_to_judge(self, data, self._model.columns, self._model.is_named)
        return table, encode_like(table, self.schema_)

    def _inputs(self, data: Any) -> Columns:
        encoded = self._read(data)[1]
        return self._model.detector.inputs(encoded)

    def _adopt(self, model: StoredClassifier) -> Self:
        self._model = model
        self.classes_ = model.classes
        self.outlier_class_ = model.classes[model.outlier_class]
        self.schema_ = model.detector.schema
        self.history_ = model.detector.history
        self.n_components_ = model.detector.history.chosen
        self.notes_ = model.detector.notes
        note_columns(self, model.columns, model.is_named)
        return self

    def _stored(self) -> StoredClassifier:
        check_is_fitted(self)
        return self._model

    @classmethod
    def _restore(cls, stored: StoredClassifier) -> Self:
        return cls(
            **vars(stored.detector.options),
            normal=stored.classes.tolist()[1 - stored.outlier_class],
            ignore=stored.detector.schema.ignored,
            types=stored.types or None,
            id_column=stored.detector.schema.id_column,
            time=stored.time,
            random_state=stored.random_state,
        )._adopt(stored)


def _two_classes(y: Any, normal: Any) -> tuple[np.ndarray, int, np.ndarray]:
    """The sorted classes, the position of the outliers' among them, and who is an outlier."""
    if y is None:
        raise InputError("GPLVMSVC requires y to be passed, but the target y is None")
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind in "fO" and (missing := as_table(labels[:, None]).text(0).count("")):
        raise InputError(f"labels are missing in {missing:,} of the rows: leave those out")
    if labels.dtype == object:
        labels = np.array(labels.tolist())
    check_classification_targets(labels)
    classes, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if len(classes) == 1:
        raise InputError(f"the labels hold only one class, {classes[0]}; both are needed")
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported, but the labels hold {listed(classes)}: "
            "pass labels != 'normal' or the like"
        )
    values = classes.tolist()
    if normal is None:
        normal = values[0 if values == [0, 1] else counts.argmax()]
    if normal not in values:
        raise InputError(f"no row has the normal label {normal!r}; the labels are {listed(values)}")
    outlier_class = 1 - values.index(normal)
    return classes, outlier_class, codes == outlier_class
