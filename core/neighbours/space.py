"""Training rows made searchable, and the sharing of searches between methods and folds.

Where distances do not depend on the fold, one search over the whole view serves every fold. Otherwise each fold is
searched once, for all methods with the same metric and scaling. The results are those of separate searches.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from imbfw.core.base.arrays import Arrays, Integers, pack, unpack
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.scaling import Scaling
from imbfw.core.data.task import LabelledPart, Part, View
from imbfw.core.neighbours.given import EdgeLookup, StandIns, precomputed
from imbfw.core.neighbours.lookup import Depth, Lookup, Queries
from imbfw.core.neighbours.points import FeatureLookup, FilteredLookup, Points, WholeLookup
from imbfw.core.neighbours.reduction import ReducedLookup, ReferenceSet
from imbfw.core.neighbours.settings import NeighbourSearch

SAME_IN_EVERY_FOLD = ("none", "row-sum")  # the scalings that learn nothing


@dataclass(frozen=True, eq=False)
class Space:
    """Training rows under a `NeighbourSearch`. `own` finds their neighbours among each other, `lookup` any rows'."""

    search: NeighbourSearch
    points: Points
    ids: Integers
    plain_own: Lookup
    """As `own`, by the plain distance."""
    own: Lookup

    @classmethod
    def fit(cls, search: NeighbourSearch, train: Part, device: str = "cpu") -> "Space":
        """Labels are read only by a reduction that says so, if the part has any."""
        rows = train.unlabelled if isinstance(train, LabelledPart) else train
        reduction, key = search.reducer, search.key
        reader = train if reduction and reduction.reads_labels else rows

        def fitted() -> Space:
            cls.expect(search, rows)
            points, ids, plain = rows.cached((search.plain_key, device), lambda: _plain(search, rows, device))
            own = plain
            if reduction:
                reference, labels = _reference(search, plain), getattr(reader, "labels", None)
                reference.learnt.update(reduction.learn(reference, labels))
                own = ReducedLookup(plain, reduction, reference, _depth(rows, key))
            elif search.neighbours == "edges":
                own = _along_edges(search, plain, rows, rows.positions)
            return cls(search, points, ids, plain, own)

        return reader.cached((key, device), fitted)

    @staticmethod
    def expect(search: NeighbourSearch, train: Part, k: int = 0) -> None:
        """Announce a search, with lists of `k` too, so that one that comes before it makes lists long enough."""
        _depth(train, search.plain_key).covering(max(k, search.plain_length))
        if search.reducer:
            _depth(train, search.key).covering(max(k, search.n_neighbors))

    @classmethod
    def from_arrays(cls, search: NeighbourSearch, arrays: Arrays, device: str = "cpu") -> "Space":
        """Ready for `lookup`, with no search among the training rows."""
        features, ids = unpack("train.features", arrays), arrays["train.ids"]
        scaling = None if search.scale == "none" else Scaling.from_arrays(search.scale, arrays)
        points = Points(features, np.arange(len(ids)), search, device, scaling)
        own = plain = _among_themselves(points, ids, Depth(search.plain_length))
        if reduction := search.reducer:
            reference = _reference(search, plain)
            names = [name for name in arrays if name.startswith("reduction.")]
            reference.learnt.update({name.removeprefix("reduction."): arrays[name] for name in names})
            own = ReducedLookup(plain, reduction, reference)
        return cls(search, points, ids, plain, own)

    @property
    def arrays(self) -> Arrays:
        learnt = self.own.train.learnt if isinstance(self.own, ReducedLookup) else {}
        return {
            "train.ids": self.ids,
            **pack("train.features", self.points.raw),
            **(self.points.scaling.arrays if self.points.scaling else {}),
            **{f"reduction.{name}": array for name, array in learnt.items()},
        }

    @property
    def recall(self) -> float | None:
        """The share of the true neighbours that an approximate search finds, on a sample; None if it is exact."""
        return self.points.recall

    def lookup(self, part: Part) -> Lookup:
        return part.cached(self, lambda: self._lookup(part))

    def queries(self, part: Part, k: int) -> Queries:
        return part.cached((self, k), lambda: self.lookup(part).at(k))

    def plain_lookup(self, part: Part) -> Lookup:
        """By the plain distance, before any reduction."""
        return part.cached(self.points, lambda: self._plain_lookup(part))

    def _plain_lookup(self, part: Part) -> Lookup:
        features, train, own = part.view.features, self.points, self.plain_own
        if self.search.metric == "precomputed":
            return precomputed(features, part.rows, self.ids, False, own.depth)
        if features.shape[1] != train.source.shape[1]:
            raise ImbfwError(f"the model was fitted on {train.source.shape[1]} features, got {features.shape[1]}.")
        asking = Points(features, part.rows, train.settings, train.device, train.scaling)
        if isinstance(own, FilteredLookup) and features is train.source:
            return FilteredLookup(own.whole, train, asking, own.depth)
        return FeatureLookup(train, asking, own.depth)

    def _lookup(self, part: Part) -> Lookup:
        plain, own = self.plain_lookup(part), self.own
        if self.search.neighbours == "edges":
            return _along_edges(self.search, plain, part, self._training_rows(part.view))
        return ReducedLookup(plain, own.reduction, own.train, own.depth) if isinstance(own, ReducedLookup) else plain

    def along_known_labels(self, part: Part, stand_ins: StandIns) -> Lookup:
        """Along edges, where every node with one of the view's known labels is a neighbour."""
        assert part.view.known_labels is not None
        votes_as = stand_ins.votes_as(self._training_rows(part.view), part.view.known_labels)
        return _along_edges(self.search, self.plain_lookup(part), part, votes_as)

    def _training_rows(self, view: View) -> Integers:
        """For each node of a view, the training row that it is, or -1. In another graph the same ids are other nodes,
        and so the features must agree as well, unless a saved model has already recognised them."""
        found = np.full(len(view), -1)
        _, rows, places = np.intersect1d(self.ids, view.ids, return_indices=True)
        recognised = view.known_labels is not None or view.features is self.points.source
        if recognised or not (self.points.raw[rows] != view.features[places]).sum():
            found[places] = rows
        return found


def _plain(search: NeighbourSearch, train: Part, device: str) -> tuple[Points, Integers, Lookup]:
    """The training rows, their ids, and their lists by the plain distance."""
    view, ids, depth = train.view, train.view.ids[train.rows], _depth(train, search.plain_key)
    points = Points(view.features, train.rows, search, device)
    if search.scale != "none":
        points = replace(points, scaling=Scaling.fit(search.scale, points.raw, with_text=view.blocks is not None))
    if search.scale in SAME_IN_EVERY_FOLD and search.search.exact and search.metric != "precomputed":
        key = search.plain_key, device, "whole"
        whole = view.cached(key, lambda: WholeLookup(replace(points, rows=np.arange(len(view)))))
        if whole.pays_for_fold(train.rows):
            return points, ids, FilteredLookup(whole, points, None, depth)
    return points, ids, _among_themselves(points, ids, depth)


def _among_themselves(points: Points, ids: Integers, depth: Depth) -> Lookup:
    if points.settings.metric == "precomputed":
        return precomputed(points.source, points.rows, ids, True, depth)
    return FeatureLookup(points, None, depth)


def _along_edges(search: NeighbourSearch, plain: Lookup, part: Part, votes_as: Integers) -> Lookup:
    assert isinstance(plain, FeatureLookup)
    return EdgeLookup(plain, part.view.graph, part.rows, votes_as, search.hops)


def _reference(search: NeighbourSearch, plain: Lookup) -> ReferenceSet:
    return ReferenceSet(plain, min(search.reduction_size, plain.longest), search.candidates)


def _depth(train: Part, key: Hashable) -> Depth:
    return train.view.cached((key, "depth"), Depth)
