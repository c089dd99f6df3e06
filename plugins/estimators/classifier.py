from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from imbfw.core.base.arrays import Floats
from imbfw.core.base.errors import ImbfwError, PipelineError
from imbfw.core.components.sampler import Sampler
from imbfw.core.data.task import LabelledPart, Task
from imbfw.core.neighbours.arguments import view_of
from imbfw.core.neighbours.search import Search
from imbfw.core.neighbours.voter import Voter
from imbfw.plugins.estimators.base import ACCEPTED, NeighboursEstimator
from imbfw.plugins.methods.knn import KNN


class HubnessClassifier(ClassifierMixin, NeighboursEstimator):
    """k nearest neighbours with hubness-aware voting: the method `knn` as a scikit-learn classifier.

    Parameters
    ----------
    voter : str, dict or Voter
        "hiknn", "nhbnn", "h-fnn", "hw-knn", "majority" or another of `imbfw list voter`. For its options, give an
        object or a dict such as `{"use": "h-fnn", "threshold": 2}`.
    n_neighbors : int
        The number of neighbours that vote. It must be below the number of training rows.
    metric : {"euclidean", "manhattan", "cosine", "minkowski", "precomputed"}
        Under "precomputed", X holds distances to the training rows: all of them, or lists in a sparse matrix.
    p : float
        The exponent of the Minkowski distance, above 0.
    scale : {"none", "minmax", "standard", "tfidf", "row-sum"}
        How features are scaled.
    reduction, reduction_neighbors, candidates
        Hubness reduction, as in `HubnessReduction`. There is none by default.
    class_weight : "balanced", dict or None
        How much a training row of each class counts.
    sampler : str, dict, Sampler or None
        Weighs training rows, such as "w1", "w2" or "w3".
    search : str, dict or Search
        "exact", or "faiss" for an approximate search of a large table.
    device : str
        Where neighbours are searched: "cpu" or "cuda".

    Attributes
    ----------
    classes_ : the labels, in the order of the columns of `predict_proba`.
    recall_ : the share of the true neighbours that an approximate search finds, on a sample; else None.
    method_, fitted_ : the `KNN` that these parameters stand for, and what it has learnt.
    """

    def __init__(
        self,
        voter: str | Mapping[str, Any] | Voter = "hiknn",
        n_neighbors: int = 5,
        *,
        metric: str = "euclidean",
        p: float = 2.0,
        scale: str = "none",
        reduction: str | None = "none",
        reduction_neighbors: int | None = None,
        candidates: int | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        sampler: str | Mapping[str, Any] | Sampler | None = None,
        search: str | Mapping[str, Any] | Search = "exact",
        device: str = "cpu",
    ) -> None:
        self.voter = voter
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.scale = scale
        self.reduction = reduction
        self.reduction_neighbors = reduction_neighbors
        self.candidates = candidates
        self.class_weight = class_weight
        self.sampler = sampler
        self.search = search
        self.device = device

    def fit(self, X: Any, y: ArrayLike) -> Self:
        method = self._method()
        X, y = validate_data(self, X, y, **ACCEPTED)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        weights = None
        if isinstance(self.class_weight, Mapping):
            weights = compute_class_weight(dict(self.class_weight), classes=classes, y=y)[labels]
            if not 0 <= weights.min() <= weights.max() < np.inf:
                raise ImbfwError(f"class_weight must hold finite weights of 0 or more, got {self.class_weight}.")
        view = view_of(X, self.metric)
        task = Task(LabelledPart(view, view.ids, labels, len(classes)), device=self.device, weights=weights)
        self.fitted_, self.method_, self.classes_ = method.fit(task), method, classes
        self.recall_ = self.fitted_.info.get("recall")
        return self

    def predict_proba(self, X: Any) -> Floats:
        queries = self._queries(X)
        return self.method_.predict(self.fitted_, queries, self.device)

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _method(self) -> KNN:
        settings = {**self._search_settings(), "voter": self.voter, "sampler": self.sampler}
        if self.class_weight is not None and not isinstance(self.class_weight, Mapping):
            settings["class_weight"] = self.class_weight
        try:
            return KNN(**settings)
        except PipelineError as error:
            raise PipelineError(type(self).__name__, error.faults) from None
