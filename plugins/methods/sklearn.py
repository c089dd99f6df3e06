import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Matrix, dense, pack, unpack
from imbfw.core.base.errors import Fault, ImbfwError, PipelineError, suggestion
from imbfw.core.base.seeds import generator
from imbfw.core.components.method import Method
from imbfw.core.data.deferred import deferred
from imbfw.core.data.scaling import Scale, Scaling, suited_scale
from imbfw.core.data.splitting import Splitter
from imbfw.core.data.task import Fitted, Part, Task
from imbfw.core.evaluation.sweep import point_text

INNER_FOLDS = 3
PROBE_ROWS = 32
PROBE_TOLERANCE = 1e-3
NAMES_A_FOLDER = "memory"  # scikit-learn's one parameter that reaches files: it loads pickles from there


@dataclass(frozen=True)
class _FittedEstimator:
    """An estimator cannot be saved without pickle, so the arrays are the rows and the seed that fit it again."""

    estimator: Any
    scaling: Scaling
    features: Matrix
    splitter: Splitter
    weights: Floats | None
    seed: int
    with_text: bool

    def arrays(self) -> Arrays:
        given = {**vars(self.splitter), "weights": self.weights}
        rows = {f"train.{name}": values for name, values in given.items() if values is not None}
        rows |= pack("train.features", self.features)
        text = {"with_text": np.array([True])} if self.with_text else {}
        return {**rows, **text, "seed": np.array([self.seed]), "probe": self.probe()}

    def predict(self, features: Matrix) -> Floats:
        features = _as_trained(self.estimator, self.scaling.apply(features), like=self.features)
        predicted = np.ravel(self.estimator.predict(features)).astype(np.int64)
        probabilities = _probabilities(self.estimator, features, self.splitter.labels.max() + 1)
        # Its own prediction stands where that is not the likeliest class, as under a tuned threshold.
        overruled = np.flatnonzero(probabilities.argmax(axis=1) != predicted)
        probabilities[overruled, predicted[overruled]] += 1.001 * probabilities[overruled].max(axis=1)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def probe(self) -> Floats:
        """Predictions that would show another fit. They are for points between training rows of unlike classes,
        since any tree knows the rows themselves by heart."""
        by_class = np.argsort(self.splitter.labels, kind="stable")
        rows = self.features[by_class[np.arange(PROBE_ROWS) * (len(by_class) - 1) // (PROBE_ROWS - 1)]]
        try:
            return self.predict(0.375 * rows + 0.625 * rows[::-1])
        except ValueError:  # some estimators refuse a point that is unlike every training row
            return self.predict(rows)


@dataclass(frozen=True, kw_only=True)
class _FittedInMemory(Fitted):
    model: _FittedEstimator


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
                estimator = self._unfitted(0, self.parameters).set_params(**tried)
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

    def check(self, task: Task) -> None:
        from sklearn.utils.validation import has_fit_parameter

        if task.weights is None:
            return
        if not has_fit_parameter(estimator := self._unfitted(0, self.parameters), "sample_weight"):
            name = type(estimator).__name__
            raise ImbfwError(f"the rows have weights, and {name} takes no `sample_weight`. Choose one that does.")

    def fit(self, task: Task) -> Fitted:
        self.check(task)
        train = task.train
        splitter = train.splitter if self.grid else Splitter(train.labels)
        model = self._fit(train.features, splitter, task.weights, task.seed % 2**32, train.view.blocks is not None)
        choice = {"choice": point_text(self._points()[model.estimator.best_index_])} if self.grid else {}
        return _FittedInMemory(deferred(model.arrays), choice, model=model)

    def predict(self, fitted: Fitted, part: Part, device: str = "cpu") -> Floats:
        model = fitted.model if isinstance(fitted, _FittedInMemory) else self._refit(fitted.arrays)
        return model.predict(part.features)

    def _refit(self, arrays: Arrays) -> _FittedEstimator:
        features, seed = unpack("train.features", arrays), int(arrays["seed"][0])
        splitter = Splitter(arrays["train.labels"], arrays.get("train.time"), arrays.get("train.groups"))
        model = self._fit(features, splitter, arrays.get("train.weights"), seed, "with_text" in arrays)
        if "probe" in arrays and not (gap := abs(model.probe() - arrays["probe"]).max()) <= PROBE_TOLERANCE:
            raise ImbfwError(
                f"this model is fitted again when it predicts, and now differs from the one that was saved, by up to "
                f"{gap:.3f} in a probability. Use the version of scikit-learn that saved it, or fit a new model."
            )
        return model

    def _fit(
        self, features: Matrix, splitter: Splitter, weights: Floats | None, seed: int, with_text: bool
    ) -> _FittedEstimator:
        scale = suited_scale(features, with_text=with_text) if self.scale == "auto" else self.scale
        scaling = Scaling.fit(scale, features, with_text=with_text)
        estimator = self._unfitted(seed, self._current(self.parameters))
        if self.grid:
            estimator = self._tuning(estimator, splitter, seed)
        # Copies, since an estimator may write to arrays that other methods share.
        weighted = {} if weights is None else {"sample_weight": weights / weights.mean()}
        labels = splitter.labels.copy()
        estimator.fit(_as_trained(estimator, scaling.apply(features), like=features), labels, **weighted)
        return _FittedEstimator(estimator, scaling, features, splitter, weights, seed, with_text)

    def _tuning(self, estimator: Any, splitter: Splitter, seed: int) -> Any:
        from sklearn.metrics import f1_score, make_scorer
        from sklearn.model_selection import GridSearchCV

        pairs = splitter.folds(INNER_FOLDS, generator(seed, "grid"))
        if not (folds := [(kept, left) for kept, left in pairs if np.ptp(splitter.labels[kept])]):
            raise ImbfwError("the training rows have too few times or groups for inner folds. Remove the `grid`.")
        macro_f1 = make_scorer(f1_score, average="macro", zero_division=0, pos_label=None)
        points = [{key: [value] for key, value in self._current(point).items()} for point in self._points()]
        return GridSearchCV(estimator, points, scoring=macro_f1, cv=folds)

    def _points(self) -> list[dict[str, Any]]:
        from sklearn.model_selection import ParameterGrid

        return list(ParameterGrid(self.grid))

    def _current(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """scikit-learn has replaced the `C` of logistic regression by its inverse, `alpha`. Either will do here."""
        if self.estimator != "LogisticRegression" or "C" not in parameters:
            return parameters
        return {key: value for key, value in parameters.items() if key != "C"} | {"alpha": 1 / parameters["C"]}

    def _unfitted(self, seed: int, parameters: dict[str, Any]) -> Any:
        from sklearn.base import clone

        if isinstance(self.estimator, str):
            estimator = _classifiers()[self.estimator](**parameters)
        else:
            estimator = clone(self.estimator)
            estimator.set_params(**clone(parameters, safe=False))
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
        if {"C", "alpha"} <= {key for _, key, _ in given}:
            faults.append(Fault("parameters", "C and alpha both set the penalty. Give one of them."))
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
