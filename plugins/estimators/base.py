"""What the estimators share: reading X as `Table` does, and running a method on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from imbfw.core.base.arrays import Floats, Integers, Matrix
from imbfw.core.base.errors import ImbfwError, PipelineError
from imbfw.core.components.method import Method
from imbfw.core.data.copies import with_copies_grouped
from imbfw.core.data.dataset import UNLABELLED, Data
from imbfw.core.data.task import LabelledPart, Part, Task, View
from imbfw.core.ensemble.decider import Decider
from imbfw.core.neighbours.arguments import view_of
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.reading.alike import describe, read_alike
from imbfw.core.reading.encoding import Encoding
from imbfw.core.reading.objects import table_of
from imbfw.core.reading.settings import Reading
from imbfw.plugins.estimators.weights import WeightedRows


class TableEstimator(BaseEstimator):
    """Takes arrays, and frames with categories, dates and gaps. Precomputed distances are taken as they are."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = not self._precomputed
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._precomputed
        return tags

    @property
    def _precomputed(self) -> bool:
        return getattr(self, "metric", None) == "precomputed"

    def _built[T](self, kind: Callable[..., T], **settings: Any) -> T:
        """A setting of None is left at its default. Faults are told under the estimator's name."""
        try:
            return kind(**{key: value for key, value in settings.items() if value is not None})
        except PipelineError as error:
            raise PipelineError(type(self).__name__, error.faults) from None

    def _search_settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.get_params(deep=False).items() if key in NeighbourSearch.model_fields}

    def _classes(self, X: Any, y: Any) -> tuple[NDArray[Any], Integers]:
        """Comes before `_read`, since checking y alone forgets the columns' names."""
        y = validate_data(self, y=y)
        check_consistent_length(X, y)
        check_classification_targets(y)
        return np.unique(y, return_inverse=True)

    def _read(self, X: Any) -> Data | View:
        """The training rows. Only a frame with columns other than numbers needs the reader."""
        self._source = None
        if self._precomputed:
            return view_of(self._numbers(X, reset=True), "precomputed")
        if not hasattr(X, "columns") or len(numeric := _numeric_columns(X)) == len(X.columns):
            return _unlabelled(self._numbers(X, reset=True))
        validate_data(self, X, skip_check_array=True)
        # Labels have no say in how columns are read, and y follows scikit-learn's rules, in which -1 is a class.
        data = table_of(X, np.arange(len(X)) % 2, Reading(keep=numeric))
        self._source = describe(data)
        return data

    def _training_part(self, table: Data | View, rows: Integers | None = None) -> Part:
        """`rows` may repeat, and by default are all."""
        if isinstance(table, View):
            return Part(table, table.ids if rows is None else rows)
        self._encoding = Encoding.fit(table, np.arange(len(table)) if rows is None else np.unique(rows))
        view = with_copies_grouped(self._encoding.view(table), table)
        return Part.whole(view if rows is None else replace(view.restricted(rows), ids=np.arange(len(rows))))

    def _queries(self, X: Any) -> Part:
        check_is_fitted(self)
        if self._precomputed:
            return Part.whole(view_of(self._numbers(X, reset=False), "precomputed"))
        data = read_alike(self._source, X) if self._source else _unlabelled(self._numbers(X, reset=False))
        return Part.whole(self._encoding.view(data))

    def _numbers(self, X: Any, reset: bool) -> Matrix:
        gaps = self._precomputed or "allow-nan"
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=gaps
        )


class MethodClassifier(ClassifierMixin, TableEstimator, ABC):
    """A method as a classifier."""

    positive: Any

    @abstractmethod
    def _method(self) -> Method:
        """What the parameters stand for."""

    @abstractmethod
    def _weighted_rows(self, features: Matrix, labels: Integers, weights: Floats | None) -> WeightedRows: ...

    @abstractmethod
    def _task(self, train: LabelledPart, weights: Floats | None) -> Task: ...

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from labelled rows.

        Parameters
        ----------
        X : array, sparse matrix or data frame
            A frame may hold categories, text codes, dates and gaps. Text that only names the rows is left out.
        y : array of shape (rows,)
        sample_weight : array of shape (rows,) or None
            How much each row counts. A row of weight 0 is left out.
        """
        method = self._method()
        self.classes_, labels = self._classes(X, y)
        table = self._read(X)
        weights = None
        if sample_weight is not None:
            weights = _check_sample_weight(sample_weight, labels, dtype=np.float64, ensure_non_negative=True)
        rows, weights = self._weighted_rows(table.features, labels, weights)
        self._learnt, labels = np.unique(labels if rows is None else labels[rows], return_inverse=True)
        if len(self._learnt) == 1 < len(self.classes_):
            raise ImbfwError("sample_weight leaves only one class. Give rows of another a weight above 0.")
        task = self._task(self._training_part(table, rows).with_labels(labels, len(self._learnt)), weights)
        positive = self._position_of_positive(classes := self.classes_[self._learnt].tolist())
        method.check_with_decision(task)
        fitted = method.fit(task)
        self.decider_ = Decider.fit(method, task, fitted, classes, positive)
        self.fitted_, self.method_ = replace(fitted, held_out=None), method
        self.decider_.warn_of_shortfall()
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`."""
        scores = self._scores(X)
        probabilities = np.zeros((len(scores), len(self.classes_)))  # a class may have had no weight at all
        probabilities[:, self._learnt] = scores
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class by the `decision`, which need not be the likeliest."""
        scores = self._scores(X)
        return self.classes_[self._learnt[self.decider_.labels(scores)]]

    def _scores(self, X: Any) -> Floats:
        queries = self._queries(X)
        return self.method_.predict(self.fitted_, queries, getattr(self, "device", "cpu"))

    def _position_of_positive(self, classes: list[Any]) -> int | None:
        if self.positive is None:
            return None
        if len(classes) != 2 or self.positive not in classes:
            raise ImbfwError(f"`positive` must be one of two classes, got {self.positive!r} of {classes[:10]}.")
        return classes.index(self.positive)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")


def _numeric_columns(frame: Any) -> list[str]:
    if hasattr(frame, "iloc"):
        return [str(name) for name, dtype in frame.dtypes.items() if dtype.kind in "biuf"]
    import pyarrow as pa

    tests = pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating
    return [field.name for field in pa.table(frame).schema if any(test(field.type) for test in tests)]


def _unlabelled(features: Matrix) -> Data:
    return Data(features=features, labels=np.full(features.shape[0], UNLABELLED), classes=())
