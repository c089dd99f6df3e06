"""Hubness reduction: dissimilarities d′ that replace the distance d between a query q and a training row x.

Every statistic of a row is taken over the training rows, itself excluded.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import ClassVar, Literal

import numpy as np
from scipy import sparse

from imbfw.core import ops
from imbfw.core.base.arrays import Arrays, Floats, Integers, ratio
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.neighbours.lookup import Depth, Lookup, joined, smallest, without_own
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.points import FeatureLookup
from imbfw.core.neighbours.ranking import Ranked, rank_listed, rank_rescaled, without_spare_copies
from imbfw.core.ops import Neighbours

ReductionName = Literal[
    "none",
    "local-scaling",
    "nicdm",
    "csls",
    "mutual-proximity",
    "mutual-proximity-empirical",
    "dissim-local",
    "shared-neighbours",
    "simhub",
]


@dataclass(eq=False)
class Reduction(ABC):
    default_size: ClassVar[int] = 10
    most_rows: ClassVar[int | None] = None
    takes_candidates: ClassVar[bool] = False
    signed: ClassVar[bool] = False
    """Whether d′ can be negative. Votes are then weighed by d."""
    reads_labels: ClassVar[bool] = False

    train: Lookup
    size: int
    """The number of neighbours that describe a row."""
    candidates: int | None = None
    learnt: Arrays = field(default_factory=dict)

    def fit(self, labels: Integers | None) -> None:
        self.learnt = self.describe(self.train)

    @abstractmethod
    def describe(self, lookup: Lookup) -> Arrays:
        """The statistics of each asking row."""

    @abstractmethod
    def rank(self, lookup: Lookup, described: Arrays, k: int) -> Ranked:
        """The k smallest d′ of each asking row."""


class _Rescaling(Reduction):
    """One number s for each row, and a d′ that grows with d and falls with s(x)."""

    takes_candidates = True

    def describe(self, lookup: Lookup) -> Arrays:
        return {"spread": self.spread(lookup)}

    def spread(self, lookup: Lookup) -> Floats:
        return lookup.nearest(self.size).distances.mean(axis=1)

    @abstractmethod
    def rescale(self, distances: Floats, mine: Floats, theirs: Floats) -> Floats: ...

    def rank(self, lookup: Lookup, described: Arrays, k: int) -> Ranked:
        def score(distances: Floats, rows: Integers, columns: Integers) -> Floats:
            return self.rescale(distances, described["spread"][rows], self.learnt["spread"][columns])

        if self.candidates:
            return rank_listed(*lookup.nearest(self.candidates), score, lookup, k)
        return rank_rescaled(lookup, k, score, self.learnt["spread"])


class NICDM(_Rescaling):
    """d / sqrt(m(q) m(x)), where m is the mean distance to a row's nearest."""

    def rescale(self, distances: Floats, mine: Floats, theirs: Floats) -> Floats:
        floor = _floor(self.learnt["spread"])
        return distances / (np.sqrt(np.maximum(mine, floor)) * np.sqrt(np.maximum(theirs, floor)))


class LocalScaling(NICDM):
    """1 − exp(−d² / (r(q) r(x))), where r is the distance to the last of a row's nearest."""

    def spread(self, lookup: Lookup) -> Floats:
        return lookup.nearest(self.size).distances[:, -1].copy()

    def rank(self, lookup: Lookup, described: Arrays, k: int) -> Ranked:
        ranked = super().rank(lookup, described, k)  # before the exponential, which rounds far rows to a tie
        return ranked._replace(scores=-np.expm1(-(ranked.scores**2)))


class CSLS(_Rescaling):
    """2d − m(q) − m(x), where m is the mean distance to a row's nearest."""

    signed = True

    def rescale(self, distances: Floats, mine: Floats, theirs: Floats) -> Floats:
        return 2 * distances - (mine + theirs)


class DisSimLocal(_Rescaling):
    """d² − ‖q − c(q)‖² − ‖x − c(x)‖², where c is the centroid of a row's nearest. Euclidean only."""

    signed = True

    def spread(self, lookup: Lookup) -> Floats:
        assert isinstance(lookup, FeatureLookup)
        lists = lookup.neighbours(self.size)
        summing, train = lists.matrix(np.ones(len(lists.indices))), lookup.points.selection.features.astype(np.float64)
        width = self.size * train.nnz // len(lookup.points) if sparse.issparse(train) else train.shape[1]
        batches = lookup.batches(width=width + 1)
        gaps = (lookup.asking.features[rows] - summing[rows] @ train / lists.degrees[0] for rows in batches)
        return np.concatenate([(gap * gap).sum(axis=1) for gap in gaps])

    def rescale(self, distances: Floats, mine: Floats, theirs: Floats) -> Floats:
        return distances**2 - (mine + theirs)


class MutualProximity(Reduction):
    """1 − S((d − μ_q)/σ_q) S((d − μ_x)/σ_x): S is the normal survival function, and μ, σ describe a row's distances."""

    takes_candidates = True

    def describe(self, lookup: Lookup) -> Arrays:
        if self.candidates:
            distances = lookup.nearest(self.candidates).distances
            return {"mean": distances.mean(axis=1), "deviation": distances.std(axis=1)}
        mean, deviation = np.empty(lookup.n_rows), np.empty(lookup.n_rows)
        for rows in lookup.batches():
            block = lookup.fill_own(lookup.block(rows), rows, 0)
            mean[rows] = block.sum(axis=1) / lookup.longest
            block -= mean[rows, None]
            deviation[rows] = np.linalg.norm(lookup.fill_own(block, rows, 0), axis=1) / np.sqrt(lookup.longest)
        return {"mean": mean, "deviation": deviation}

    def rank(self, lookup: Lookup, described: Arrays, k: int) -> Ranked:
        score = partial(self._surprise, described)
        if self.candidates:
            ranked = rank_listed(*lookup.nearest(self.candidates), score, lookup, k)
        else:
            near = np.median(self.learnt["mean"] - 2.5 * self.learnt["deviation"], keepdims=True)
            favour = -self._z(self.learnt, near, slice(None))
            ranked = rank_rescaled(lookup, k, score, favour, partial(self._least_surprise, described))
        return _as_distances(Neighbours(-np.expm1(-ranked.scores), ranked.indices))

    def _least_surprise(self, described: Arrays, distances: Floats, rows: Integers, group: Integers) -> Floats:
        """The group's lowest z-score is concave in the distance, so its chords lie below it."""
        from scipy.special import log_ndtr

        knots = np.unique(np.quantile(distances, np.linspace(0, 1, 17)))
        lowest = np.interp(distances, knots, self._z(self.learnt, knots[:, None], group).min(axis=1))
        rounding = 1e-9 * (1 + abs(lowest))
        return -log_ndtr(-self._z(described, distances, rows)) - log_ndtr(rounding - lowest)

    def _surprise(self, described: Arrays, distances: Floats, rows: Integers, columns: Integers) -> Floats:
        from scipy.special import log_ndtr

        return -log_ndtr(-self._z(described, distances, rows)) - log_ndtr(-self._z(self.learnt, distances, columns))

    def _z(self, described: Arrays, distances: Floats, at: Integers | slice) -> Floats:
        return (distances - described["mean"][at]) / np.maximum(described["deviation"][at], _floor(self.learnt["mean"]))


class EmpiricalMutualProximity(Reduction):
    """1 − the share of training rows that are further than d from both q and x."""

    most_rows = 5000

    def describe(self, lookup: Lookup) -> Arrays:
        return {}

    @cached_property
    def _among_training(self) -> Floats:
        rows = np.arange(self.train.n_rows)
        return self.train.fill_own(self.train.block(rows), rows, 0)

    def rank(self, lookup: Lookup, described: Arrays, k: int) -> Ranked:
        pieces = []
        for rows in lookup.batches():
            block = self._among_training[rows] if lookup.is_training else lookup.block(rows)
            further = np.array([self._further_from_both(distances, k + lookup.is_training) for distances in block])
            pieces.append(smallest(lookup.fill_own(1 - further / lookup.n_candidates, rows), k))
        return _as_distances(joined(pieces))

    def _further_from_both(self, distances: Floats, k: int) -> Floats:
        """The counts of those that can be among the k highest, and −inf for the others."""
        order = np.argsort(distances)
        further_from_query = len(order) - np.searchsorted(distances[order], distances[order], side="right")
        counts = np.full(len(order), -np.inf)
        step = max(k, 32)
        for start in range(0, len(order), step):
            if start and further_from_query[start] < np.partition(counts[order[:start]], -k)[-k]:
                break
            some = order[start : start + step]
            beyond = np.minimum(self._among_training[some], distances) > distances[some, None]
            counts[some] = np.count_nonzero(beyond, axis=1)
        return counts


class SharedNeighbours(Reduction):
    """1 − the share of their nearest that q and x have in common."""

    default_size = 50

    def describe(self, lookup: Lookup) -> Arrays:
        return {"lists": np.ascontiguousarray(lookup.nearest(self.size).indices)}

    def rank(self, lookup: Lookup, described: Arrays, k: int) -> Ranked:
        """With a last column that brings all training rows to one sum, the Manhattan distance ranks as d′ does."""
        asking = self._marked(described["lists"])
        asking.resize(lookup.n_rows, lookup.n_candidates + 1)
        size = self.learnt["lists"].shape[1]
        if k not in self._indexes:
            self._indexes[k] = self._index(k)
        columns, index = self._indexes[k]
        found = index.search(asking, k + lookup.is_training)
        found = found._replace(indices=columns[found.indices])
        distances, indices = without_own(found, np.arange(lookup.n_rows)) if lookup.is_training else found
        shared = (asking.sum(axis=1)[:, None] + size - distances) / 2
        return _as_distances(Neighbours(1 - shared / size, indices))

    @cached_property
    def _indexes(self) -> dict[int, tuple[Integers, ops.Index]]:
        return {}

    def _index(self, k: int) -> tuple[Integers, ops.Index]:
        """The training rows that can be among k nearest, and those made searchable."""
        lists = self.learnt["lists"]
        marked = self._marked(lists)
        columns = without_spare_copies(marked, lists.sum(axis=1, dtype=np.float64), k + 1)
        rest = sparse.csr_array(lists.shape[1] - marked.sum(axis=1)[:, None])
        return columns, ops.Index(sparse.hstack([marked, rest], format="csr")[columns], "manhattan")

    def _marked(self, lists: Integers) -> sparse.csr_array:
        """[rows, t]: what t counts for, if it is in the row's list. Weights are rounded so that sums are exact."""
        weights = np.round(self.learnt.get("weights", np.ones(self.train.n_rows)) * 2**36) / 2**36
        entries = Neighbourhood.from_lists(np.sort(lists, axis=1), None, self.train.n_rows)
        return entries.matrix(weights[entries.indices])


class Simhub(SharedNeighbours):
    """Shared neighbours, of which those count for more that occur rarely, and in the lists of few classes."""

    reads_labels = True

    def fit(self, labels: Integers | None) -> None:
        super().fit(labels)
        n_rows = self.train.n_rows
        classes, numbered = np.unique(np.zeros(n_rows) if labels is None else labels, return_inverse=True)
        counts = Occurrences(self.train.neighbours(self.size), numbered, len(classes))
        weights = np.log2(n_rows / (counts.total + 1))
        if len(classes) > 1:
            shares = ratio(counts.by_class, counts.total[:, None])
            entropy = -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1)
            weights *= np.maximum(np.log2(len(classes)) - entropy, 0)
        self.learnt["weights"] = weights / max(1, weights.max())


REDUCTIONS: dict[str, type[Reduction]] = {
    "local-scaling": LocalScaling,
    "nicdm": NICDM,
    "csls": CSLS,
    "mutual-proximity": MutualProximity,
    "mutual-proximity-empirical": EmpiricalMutualProximity,
    "dissim-local": DisSimLocal,
    "shared-neighbours": SharedNeighbours,
    "simhub": Simhub,
}


class ReducedLookup(Lookup):
    """The nearest training rows by d′."""

    def __init__(self, plain: Lookup, reduction: Reduction, depth: Depth | None = None) -> None:
        super().__init__(plain.n_rows, plain.n_candidates, plain.is_training, depth)
        self.longest = min(self.longest, reduction.candidates or self.longest)
        self._plain, self._reduction = plain, reduction

    def _search(self, k: int) -> Neighbours:
        described = self._reduction.learnt if self.is_training else self._reduction.describe(self._plain)
        self._ranked = self._reduction.rank(self._plain, described, k)
        return Neighbours(self._ranked.scores, self._ranked.indices)

    def neighbours(self, k: int) -> Neighbourhood:
        scores, indices = self.nearest(k)
        distances = self._ranked.distances[:, :k] if self._reduction.signed else scores
        return Neighbourhood.from_lists(indices, distances, self.n_candidates)

    def block(self, rows: Integers) -> Floats:
        raise ImbfwError("this needs plain distances, and cannot follow a reduction.")


def _floor(spreads: Floats) -> float:
    """The least that a denominator may be. It follows the data's scale, so that no result depends on the unit."""
    return 1e-12 * (spreads.max() or 1.0)


def _as_distances(found: Neighbours) -> Ranked:
    return Ranked(found.distances, found.indices, found.distances)
