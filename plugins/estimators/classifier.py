from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from imbfw.core.base.arrays import Floats, Integers, Matrix
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.decision import Decision
from imbfw.core.components.sampler import Sampler
from imbfw.core.data.task import LabelledPart, Task
from imbfw.core.neighbours.search import Search
from imbfw.core.neighbours.voter import Voter
from imbfw.plugins.estimators.base import MethodClassifier
from imbfw.plugins.estimators.weights import WeightedRows, as_repeats, without_zeros
from imbfw.plugins.methods.knn import KNN


class HubnessClassifier(MethodClassifier):
    """k nearest neighbours with hubness-aware voting: the method `knn` as a scikit-learn classifier.

    A `sample_weight` of whole numbers, 10 or less on average, repeats the rows. Any other weighs their votes.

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
    decision : str, dict, Decision or None
        How `predict` chooses a class, such as "macro-f1" or `{"use": "recall", "at_least": 0.9}`. It is fitted on inner
        folds. By default the class is the highest of `predict_proba`, which no decision changes.
    positive : label or None
        Of two classes, the one that a decision flags; by default the rarer.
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
        decision: str | Mapping[str, Any] | Decision | None = None,
        positive: Any = None,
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
        self.decision = decision
        self.positive = positive
        self.device = device

    @property
    def recall_(self) -> float | None:
        return self.fitted_.info.get("recall")

    def _method(self) -> KNN:
        class_weight = None if isinstance(self.class_weight, Mapping) else self.class_weight
        settings = self._search_settings() | {"decision": self.decision}
        return self._built(KNN, **settings, voter=self.voter, sampler=self.sampler, class_weight=class_weight)

    def _weighted_rows(self, features: Matrix, labels: Integers, weights: Floats | None) -> WeightedRows:
        return without_zeros(weights) if self._precomputed else as_repeats(weights)

    def _task(self, train: LabelledPart, weights: Floats | None) -> Task:
        if isinstance(self.class_weight, Mapping):
            by_class = compute_class_weight(dict(self.class_weight), classes=self.classes_, y=self.classes_)
            if not 0 <= by_class.min() <= by_class.max() < np.inf:
                raise ImbfwError(f"class_weight must hold finite weights of 0 or more, got {self.class_weight}.")
            weights = by_class[self._learnt][train.labels] * (1 if weights is None else weights)
        return Task(train, device=self.device, weights=weights)
