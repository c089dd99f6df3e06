import inspect
from collections.abc import Mapping
from functools import cache, cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, dense, pack, unpack
from imbfw.core.base.errors import Fault, ImbfwError, PipelineError, suggestion
from imbfw.core.base.seeds import generator
from imbfw.core.components.method import Method
from imbfw.core.data.scaling import Scale, Scaling, looks_like_counts
from imbfw.core.data.stratify import stratified_folds
from imbfw.core.data.task import Fitted, Part, Task
from imbfw.core.evaluation.sweep import point_text

INNER_FOLDS = 3
NAMES_A_FOLDER = "memory"  # scikit-learn's one parameter that reaches files: it loads pickles from there


class _FittedEstimator(Fitted):
    """An estimator cannot be saved without pickle, so the arrays are the rows and the seed that fit it again."""

    estimator: Any
    scaling: Scaling
    features: Matrix
    labels: Integers
    seed: int

    def __init__(self, estimator: Any, scaling: Scaling, features: Matrix, labels: Integers, seed: int) -> None:
        best = getattr(estimator, "best_params_", None)
        info = {"choice": point_text(best)} if best else {}
        vars(self).update(estimator=estimator, scaling=scaling, features=features, labels=labels, seed=seed, info=info)

    @cached_property
    def arrays(self) -> Arrays:
        return {**pack("train.features", self.features), "train.labels": self.labels, "seed": np.array([self.seed])}


class Sklearn(Method):
    """A scikit-learn classifier as a rival on the same splits. On a graph it sees the nodes' features alone."""

    estimator: Any = "LogisticRegression"
    """The name of one of scikit-learn's own classifiers; in Python, any estimator or pipeline too."""
    parameters: dict[str, Any] = Field(default_factory=dict)
    """The estimator's parameters. A `random_state` that is left unset comes from the pipeline's seed."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    """Values to try for some parameters. The best macro-F1 on three folds of the training part decides."""
    scale: Scale | Literal["auto"] = "none"
    """How features are scaled, fitted on the training part. "auto" is "tfidf" for counts, and else "standard"."""

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if faults := self._faults_by_name() if isinstance(self.estimator, str) else self._faults_of_object():
            raise PipelineError(type(self).__name__, faults)
        for tried in [{}, *({key: value} for key, values in self.grid.items() for value in values)]:
            try:
                estimator = self._unfitted(0).set_params(**tried)
                if isinstance(self.estimator, str):
                    estimator._validate_params()  # what `fit` starts with; there is no public way to run it sooner
            except (TypeError, ValueError) as error:
                raise PipelineError(
                    type(self).__name__, [Fault("grid" if tried else "parameters", str(error))]
                ) from None
        return self

    def resolved(self) -> dict[str, Any]:
        settings = super().resolved()
        if hasattr(self.estimator, "get_params"):  # its repr leaves out the middle of a long pipeline
            given = self.estimator.get_params() | self.parameters
            settings["parameters"] = {key: repr(value) for key, value in given.items()}
        return settings

    def fit(self, task: Task) -> Fitted:
        return self._fit(task.train.features, task.train.labels, task.seed % 2**32)

    def predict(self, fitted: Fitted, part: Part, device: str = "cpu") -> Floats:
        if not isinstance(fitted, _FittedEstimator):
            arrays = fitted.arrays
            fitted = self._fit(unpack("train.features", arrays), arrays["train.labels"], int(arrays["seed"][0]))
        estimator, n_classes = fitted.estimator, fitted.labels.max() + 1
        features = _as_trained(estimator, fitted.scaling.apply(part.features), like=fitted.features)
        predicted = np.ravel(estimator.predict(features)).astype(np.int64)
        probabilities = _probabilities(estimator, features, n_classes)
        # Its own prediction stands where that is not the likeliest class, as under a tuned threshold.
        overruled = np.flatnonzero(probabilities.argmax(axis=1) != predicted)
        probabilities[overruled, predicted[overruled]] += 1.001 * probabilities[overruled].max(axis=1)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _fit(self, features: Matrix, labels: Integers, seed: int) -> _FittedEstimator:
        suited = "tfidf" if self.scale == "auto" and looks_like_counts(features) else "standard"
        estimator, scaling = self._unfitted(seed), Scaling.fit(suited if self.scale == "auto" else self.scale, features)
        if self.grid:
            estimator = self._tuning(estimator, labels, seed)
        # Copies, since an estimator may write to arrays that other methods share.
        estimator.fit(_as_trained(estimator, scaling.apply(features), like=features), labels.copy())
        return _FittedEstimator(estimator, scaling, features, labels, seed)

    def _tuning(self, estimator: Any, labels: Integers, seed: int) -> Any:
        from sklearn.metrics import f1_score, make_scorer
        from sklearn.model_selection import GridSearchCV, PredefinedSplit

        folds = PredefinedSplit(stratified_folds(labels, INNER_FOLDS, generator(seed, "grid")))
        macro_f1 = make_scorer(f1_score, average="macro", zero_division=0, pos_label=None)
        return GridSearchCV(estimator, self.grid, scoring=macro_f1, cv=folds)

    def _unfitted(self, seed: int) -> Any:
        from sklearn.base import clone

        if isinstance(self.estimator, str):
            estimator = _classifiers()[self.estimator](**self.parameters)
        else:
            estimator = clone(self.estimator)
            estimator.set_params(**clone(self.parameters, safe=False))
        unset = [key for key, value in estimator.get_params().items() if value is None]
        estimator.set_params(**{key: seed for key in unset if key.rpartition("__")[2] == "random_state"})
        return estimator

    def _faults_of_object(self) -> list[Fault]:
        is_estimator = all(hasattr(self.estimator, name) for name in ("fit", "get_params", "set_params"))
        if is_estimator and not isinstance(self.estimator, type):
            return []
        return [Fault("estimator", f"must be a classifier's name or an estimator object, got {self.estimator!r}.")]

    def _faults_by_name(self) -> list[Fault]:
        if self.estimator not in _classifiers():
            advice = suggestion(self.estimator.rpartition(".")[2], _classifiers())
            return [Fault("estimator", f'scikit-learn has no classifier called "{self.estimator}". {advice}')]
        known = inspect.signature(_classifiers()[self.estimator]).parameters
        if any(one.default is one.empty and key not in self.parameters for key, one in known.items()):
            return [Fault("estimator", f"{self.estimator} wraps other estimators. Build it in Python and pass it in.")]
        faults = []
        given = [("parameters", key, value) for key, value in self.parameters.items()]
        given += [("grid", key, value) for key, values in self.grid.items() for value in values]
        for table, key, value in given:
            if key not in known or key == NAMES_A_FOLDER:
                advice = suggestion(key, set(known) - {NAMES_A_FOLDER})
                faults.append(Fault(f"{table}.{key}", f"is not a parameter of {self.estimator}. {advice}"))
            elif key == "class_weight" and isinstance(value, Mapping):
                faults.append(Fault(f"{table}.{key}", 'cannot name classes in a pipeline. Use "balanced".'))
        return list(dict.fromkeys(faults))


@cache
def _classifiers() -> dict[str, Any]:
    from sklearn.utils import all_estimators

    return dict(all_estimators("classifier"))


def _as_trained(estimator: Any, features: Matrix, like: Matrix) -> Matrix:
    """A copy that is sparse if the training rows were and the estimator takes that."""
    from sklearn.utils import get_tags

    if not (sparse.issparse(like) and hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.sparse):
        return dense(features.copy())
    features = sparse.csr_array(features)
    # This constructor narrows the indices to the 32 bits that trees and SVMs demand.
    return sparse.csr_matrix((features.data, features.indices, features.indptr), features.shape, copy=True)


def _probabilities(estimator: Any, features: Matrix, n_classes: int) -> Floats:
    """Its own; or else the softmax of its decision function, which ranks rows but is not calibrated."""
    probabilities = np.zeros((features.shape[0], n_classes))
    classes = np.asarray(getattr(estimator, "classes_", range(n_classes)))  # resampling may have dropped a class
    if hasattr(estimator, "predict_proba"):
        probabilities[:, classes] = estimator.predict_proba(features)
        if not np.isfinite(probabilities).all():
            raise ImbfwError(f"{type(estimator).__name__} gave probabilities that are not finite. Try a `scale`.")
    elif hasattr(estimator, "decision_function"):
        margins = estimator.decision_function(features)
        margins = np.column_stack([np.zeros(len(margins)), margins]) if margins.ndim == 1 else margins
        if margins.shape[1] == len(classes):
            probabilities[:, classes] = np.exp(margins - margins.max(axis=1, keepdims=True))
    probabilities[~probabilities.any(axis=1)] = 1e-9
    return probabilities
