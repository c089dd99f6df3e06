from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import type_of_target

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.task import Part
from imbfw.core.neighbours.search import Search
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.space import Space
from imbfw.plugins.estimators.base import TableEstimator


class HubnessReduction(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TableEstimator):
    """Turns rows into a sparse graph of their nearest training rows, under a dissimilarity with less hubness.

    It takes the place of scikit-learn's `KNeighborsTransformer` before any estimator with `metric="precomputed"`. As
    there, each row holds `n_neighbors` + 1 entries, nearest first, and a training row is its own first neighbour at 0.
    "csls" and "dissim-local" can be negative, which those estimators refuse, so a constant is added to them.

    Parameters
    ----------
    reduction : str
        "nicdm", "csls", "local-scaling", "mutual-proximity", "mutual-proximity-empirical", "dissim-local",
        "shared-neighbours", "simhub" (which uses class labels, if `fit` is given any) or "none".
    n_neighbors : int
        The number of neighbours. It must be below the number of training rows.
    metric, p, scale, search, device
        As in `HubnessClassifier`.
    reduction_neighbors : int or None
        The neighbours that describe a row: by default 10, or 50 for "shared-neighbours" and "simhub".
    candidates : int or None
        Approximate the reduction from this many nearest rows alone. By default it is exact.
    """

    def __init__(
        self,
        reduction: str | None = "nicdm",
        n_neighbors: int = 5,
        *,
        metric: str = "euclidean",
        p: float = 2.0,
        scale: str = "none",
        reduction_neighbors: int | None = None,
        candidates: int | None = None,
        search: str | Mapping[str, Any] | Search = "exact",
        device: str = "cpu",
    ) -> None:
        self.reduction = reduction
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.scale = scale
        self.reduction_neighbors = reduction_neighbors
        self.candidates = candidates
        self.search = search
        self.device = device

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        search = self._built(NeighbourSearch, **self._search_settings())
        reads_labels = search.reducer and search.reducer.reads_labels
        if reads_labels and y is not None and type_of_target(y) in ("binary", "multiclass"):
            classes, labels = self._classes(X, y)
            train: Part = self._training_part(self._read(X)).with_labels(labels, len(classes))
        else:
            train = self._training_part(self._read(X))
        search.check_search(train)
        if search.reduction == "none" and not search.gives_lists(train):
            Space.expect(search, train, search.n_neighbors + 1)  # what `transform` will ask for
        self.space_ = Space.fit(search, train, self.device)
        self.recall_ = self.space_.recall
        self.lists_ = self.space_.own.nearest(search.n_neighbors)
        lowest = self.lists_.distances.min()
        self.offset_ = -2 * lowest if lowest < 0 else 0.0
        self._n_features_out = len(train)
        return self

    def fit_transform(self, X: Any, y: ArrayLike | None = None) -> sparse.csr_matrix:
        gaps, nearest = (column[:, 0] for column in self.fit(X, y).space_.plain_own.nearest(1))
        if self.metric == "precomputed" or (self.metric == "cosine" and (gaps == 1).any()):
            return self.transform(X)  # a row need not be at 0 from itself
        rows = np.arange(len(gaps))
        return self._graph(self._queries(X), 0 * gaps, np.where(gaps == 0, np.minimum(rows, nearest), rows))

    def transform(self, X: Any) -> sparse.csr_matrix:
        queries = self._queries(X)
        return self._graph(queries, *(column[:, 0] for column in self.space_.plain_lookup(queries).nearest(1)))

    def _graph(self, queries: Part, gaps: Floats, twins: Integers) -> sparse.csr_matrix:
        """A row at the gap 0 from its nearest is taken to be that row, so that its statistics leave itself out."""
        width = self.lists_.indices.shape[1] + 1
        distances, indices = np.zeros((len(queries), width)), np.empty((len(queries), width), np.int64)
        known, new = np.flatnonzero(gaps == 0), np.flatnonzero(gaps != 0)
        indices[known] = np.column_stack([twins[known], self.lists_.indices[twins[known]]])
        distances[known, 1:] = self.lists_.distances[twins[known]] + self.offset_
        if len(new):
            found = self.space_.lookup(Part(queries.view, new) if len(known) else queries).nearest(width)
            if found.indices.shape[1] < width:
                raise ImbfwError(f"candidates must be above n_neighbors, {width - 1}, got {self.candidates}.")
            distances[new] = found.distances + np.maximum(self.offset_, -found.distances[:, :1])
            indices[new] = found.indices
        stored = distances.ravel(), indices.ravel(), np.arange(len(queries) + 1) * width
        return sparse.csr_matrix(stored, shape=(len(queries), self._n_features_out))
