"""Training rows made searchable, and the sharing of searches between methods and folds.

Where distances do not depend on the fold, one search over the whole view serves every fold. Otherwise each fold is
searched once, for all methods with the same metric and scaling. The results are those of separate searches.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imbfw.core.base.arrays import Arrays, Integers, pack, unpack
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.scaling import Scaling
from imbfw.core.data.task import LabelledPart, Part, View
from imbfw.core.neighbours.given import EdgeLookup, precomputed
from imbfw.core.neighbours.lookup import Depth, Lookup, Queries
from imbfw.core.neighbours.points import FeatureLookup, FilteredLookup, Geometry, Points, Selection, WholeLookup
from imbfw.core.neighbours.reductions import REDUCTIONS, ReducedLookup, Reduction
from imbfw.core.neighbours.settings import NeighbourSearch

SAME_IN_EVERY_FOLD = ("none", "row-sum")  # the scalings that learn nothing
LEAST_SHARE_TO_FILTER = 0.1  # below this share of training rows, lists over the view would be too long


@dataclass(eq=False)
class _Shared:
    """What a view keeps for one metric and scaling. None of it depends on labels."""

    whole: WholeLookup | None = None
    rows_trained_on: int = 0


@dataclass(frozen=True, eq=False)
class _Plain:
    """Training rows under the plain distance."""

    points: Points
    ids: Integers
    depth: Depth | None = None
    whole: WholeLookup | None = None

    @cached_property
    def own(self) -> Lookup:
        if self.points.geometry.metric == "precomputed":
            return precomputed(self.points.selection.source, self.points.selection.rows, self.ids, True, self.depth)
        if self.whole:
            return FilteredLookup(self.whole, self.points, None, self.depth)
        return FeatureLookup(self.points, None, self.depth)

    def lookup(self, part: Part) -> Lookup:
        return part.cached(self, lambda: self._lookup(part))

    def _lookup(self, part: Part) -> Lookup:
        features, train = part.view.features, self.points.selection
        if self.points.geometry.metric == "precomputed":
            return precomputed(features, part.rows, self.ids, False, self.depth)
        if features.shape[1] != train.source.shape[1]:
            raise ImbfwError(f"the model was fitted on {train.source.shape[1]} features, got {features.shape[1]}.")
        asking = Selection(features, part.rows, train.scaling)
        if self.whole and features is train.source:
            return FilteredLookup(self.whole, self.points, asking, self.depth)
        return FeatureLookup(self.points, asking, self.depth)


class Space:
    """Training rows under a `NeighbourSearch`. `own` finds their neighbours among each other, `lookup` any rows'."""

    def __init__(
        self, search: NeighbourSearch, plain: _Plain, reduction: Reduction | None, depth: Depth | None = None
    ) -> None:
        self._plain, self._reduction, self._depth = plain, reduction, depth
        self._hops = search.hops if search.neighbours == "edges" else 0
        self.device = plain.points.geometry.device
        self.plain_own = plain.own
        self.own = ReducedLookup(plain.own, reduction, depth) if reduction else plain.own

    @classmethod
    def fit(cls, search: NeighbourSearch, train: Part, device: str = "cpu") -> "Space":
        """Only `simhub` reads labels, if the part has any."""
        rows = train.unlabelled if isinstance(train, LabelledPart) else train
        reader = train if search.reduction != "none" and REDUCTIONS[search.reduction].reads_labels else rows
        key = search.key

        def fitted() -> Space:
            cls.expect(search, rows)
            plain = rows.cached((search.plain_key, device), lambda: _plain(search, rows, device))
            if reduction := _reduction(search, plain):
                reduction.fit(reader.labels if isinstance(reader, LabelledPart) else None)
            space = cls(search, plain, reduction, _depth(rows, key) if reduction else None)
            if space._hops:
                space.own = space._along_edges(plain.own, rows, rows.rows)
            return space

        return reader.cached((key, device), fitted)

    @staticmethod
    def expect(search: NeighbourSearch, train: Part, k: int = 0) -> None:
        """Announce a search, with lists of `k` too, so that one that comes before it makes lists long enough."""
        _depth(train, search.plain_key).covering(max(k, search.plain_length))
        if search.reduction != "none":
            _depth(train, search.key).covering(max(k, search.n_neighbors))

    @property
    def recall(self) -> float | None:
        """The share of the true neighbours that an approximate search finds, on a sample; None if it is exact."""
        return self._plain.points.recall

    @classmethod
    def from_arrays(cls, search: NeighbourSearch, arrays: Arrays, device: str = "cpu") -> "Space":
        """Ready for `lookup`, with no search among the training rows."""
        features, ids = unpack("train.features", arrays), arrays["train.ids"]
        scaling = None if search.scale == "none" else Scaling.from_arrays(search.scale, arrays)
        points = Points(Selection(features, np.arange(len(ids)), scaling), _geometry(search, device))
        plain = _Plain(points, ids, Depth(search.plain_length))
        if reduction := _reduction(search, plain):
            names = [name for name in arrays if name.startswith("reduction.")]
            reduction.learnt = {name.removeprefix("reduction."): arrays[name] for name in names}
        return cls(search, plain, reduction)

    @property
    def arrays(self) -> Arrays:
        train = self._plain.points.selection
        learnt = self._reduction.learnt if self._reduction else {}
        return {
            "train.ids": self._plain.ids,
            **pack("train.features", train.raw),
            **(train.scaling.arrays if train.scaling else {}),
            **{f"reduction.{name}": array for name, array in learnt.items()},
        }

    def lookup(self, part: Part) -> Lookup:
        return part.cached(self, lambda: self._lookup(part))

    def queries(self, part: Part, k: int) -> Queries:
        return part.cached((self, k), lambda: self.lookup(part).at(k))

    def plain_lookup(self, part: Part) -> Lookup:
        """By the plain distance, before any reduction."""
        return self._plain.lookup(part)

    def _lookup(self, part: Part) -> Lookup:
        plain = self.plain_lookup(part)
        if self._hops:
            return self._along_edges(plain, part, self._training_nodes(part.view))
        return ReducedLookup(plain, self._reduction, self._depth) if self._reduction else plain

    def _along_edges(self, plain: Lookup, part: Part, training_nodes: Integers) -> Lookup:
        assert isinstance(plain, FeatureLookup)
        return EdgeLookup(plain, part.view.graph, part.rows, training_nodes, self._hops)

    def _training_nodes(self, view: View) -> Integers:
        """Each training row's place in a view, or -1. In another graph the same ids are other nodes, and so the
        features must agree as well."""
        train, nodes = self._plain.points.selection, np.full(len(self._plain.ids), -1)
        _, rows, places = np.intersect1d(self._plain.ids, view.ids, return_indices=True)
        if view.features is train.source or not (train.raw[rows] != view.features[places]).sum():
            nodes[rows] = places
        return nodes


def _geometry(search: NeighbourSearch, device: str) -> Geometry:
    return Geometry(search.metric, search.p, search.search, search.prepared_length, device)


def _plain(search: NeighbourSearch, train: Part, device: str) -> _Plain:
    view, geometry = train.view, _geometry(search, device)
    shared = view.cached((search.plain_key, device, "shared"), _Shared)
    scaling = None if search.scale == "none" else Scaling.fit(search.scale, Selection(view.features, train.rows).raw)

    def points(rows: Integers) -> Points:
        return Points(Selection(view.features, rows, scaling), geometry)

    shared.rows_trained_on += len(train)
    # A search over the view pays once the folds so far have trained on about half as many rows as it has.
    filters = (
        search.scale in SAME_IN_EVERY_FOLD
        and search.search.exact
        and LEAST_SHARE_TO_FILTER * len(view) <= len(train) < len(view) <= 2.1 * shared.rows_trained_on
        and bool((train.rows[1:] > train.rows[:-1]).all())
    )
    if filters and shared.whole is None:
        shared.whole = WholeLookup(points(np.arange(len(view))))
    depth = _depth(train, search.plain_key)
    return _Plain(points(train.rows), view.ids[train.rows], depth, shared.whole if filters else None)


def _depth(train: Part, key: Hashable) -> Depth:
    return train.view.cached((key, "depth"), Depth)


def _reduction(search: NeighbourSearch, plain: _Plain) -> Reduction | None:
    if search.reduction == "none":
        return None
    return REDUCTIONS[search.reduction](plain.own, min(search.reduction_size, len(plain.ids) - 1), search.candidates)
