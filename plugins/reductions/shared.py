import numpy as np
from scipy import sparse

from imbfw.core import ops
from imbfw.core.base.arrays import Arrays, Integers, ratio
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.neighbours.lookup import Lookup, without_own
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.ranking import Ranked, without_spare_copies
from imbfw.core.neighbours.reduction import Reduction, ReferenceSet


class SharedNeighbours(Reduction):
    """1 − the share of their nearest that q and x have in common."""

    default_neighbors = 50
    takes_candidates = False
    reads_lists_alone = True

    def describe(self, lookup: Lookup, train: ReferenceSet) -> Arrays:
        return {"lists": np.ascontiguousarray(lookup.nearest(train.n_neighbors).indices)}

    def rank(self, lookup: Lookup, described: Arrays, k: int, train: ReferenceSet) -> Ranked:
        """With a last column that brings all training rows to one sum, the Manhattan distance ranks as d′ does."""
        asking, size = _marked(described["lists"], train.learnt), train.learnt["lists"].shape[1]
        asking.resize(lookup.n_rows, lookup.n_candidates + 1)
        columns, index = train.cached(k, lambda: _index(train.learnt, k))
        found = index.search(asking, k + lookup.is_training)
        found = found._replace(indices=columns[found.indices])
        distances, indices = without_own(found, np.arange(lookup.n_rows)) if lookup.is_training else found
        scores = 1 - (asking.sum(axis=1)[:, None] + size - distances) / 2 / size
        return Ranked(scores, indices, scores)


class Simhub(SharedNeighbours):
    """Shared neighbours, of which those count for more that occur rarely, and in the lists of few classes."""

    reads_labels = True

    def learn(self, train: ReferenceSet, labels: Integers | None) -> Arrays:
        n_rows = train.lookup.n_rows
        classes, numbered = np.unique(np.zeros(n_rows) if labels is None else labels, return_inverse=True)
        counts = Occurrences(train.lookup.neighbours(train.n_neighbors), numbered, len(classes))
        weights = np.log2(n_rows / (counts.total + 1))
        if len(classes) > 1:
            shares = ratio(counts.by_class, counts.total[:, None])
            entropy = -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1)
            weights *= np.maximum(np.log2(len(classes)) - entropy, 0)
        return {**super().learn(train, labels), "weights": weights / max(1, weights.max())}


def _index(learnt: Arrays, k: int) -> tuple[Integers, ops.Index]:
    """The training rows that can be among k nearest, and those made searchable."""
    lists = learnt["lists"]
    marked = _marked(lists, learnt)
    columns = without_spare_copies(marked, lists.sum(axis=1, dtype=np.float64), k + 1)
    rest = sparse.csr_array(lists.shape[1] - marked.sum(axis=1)[:, None])
    return columns, ops.Index(sparse.hstack([marked, rest], format="csr")[columns], "manhattan")


def _marked(lists: Integers, learnt: Arrays) -> sparse.csr_array:
    """[rows, t]: what t counts for, if it is in the row's list. Weights are rounded so that sums are exact."""
    weights = np.round(learnt.get("weights", np.ones(len(learnt["lists"]))) * 2**36) / 2**36
    entries = Neighbourhood.from_lists(np.sort(lists, axis=1), None, len(weights))
    return entries.matrix(weights[entries.indices])
