"""Makes any part ready for a network: scaled float32 features, and for a table a nearest-neighbour graph."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from imbfw.core.base.arrays import Arrays, Integers, Matrix, pack, stack_rows, unpack
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.scaling import Scaling
from imbfw.core.data.task import Fitted, LabelledPart, Part, View
from imbfw.core.neighbours.search import Search
from imbfw.core.neighbours.settings import NeighbourSearch, identity
from imbfw.core.neighbours.space import Space


@dataclass(frozen=True, eq=False)
class Preparation:
    """Fitted on the training rows alone.

    In a table's graph, each row listens to its nearest training rows. A prediction thus never depends on which other
    rows are predicted with it.
    """

    scaling: Scaling
    n_neighbors: int
    search: Search
    reference: Matrix | None
    """A table's scaled training rows."""

    @classmethod
    def fit(cls, train: LabelledPart, scale: str, n_neighbors: int, search: Search) -> "Preparation":
        scaling = Scaling.fit(scale, train.features, with_text=train.view.blocks is not None)
        reference = scaling.as_float32(train.features) if train.view.graph is None else None
        return cls(scaling, min(n_neighbors, len(train) - 1), search, reference)

    @classmethod
    def from_fitted(cls, fitted: Fitted, search: Search) -> "Preparation":
        reference = unpack("reference", fitted.arrays) if fitted.info["table"] else None
        scaling = Scaling.from_arrays(fitted.info["scale"], fitted.arrays)
        return cls(scaling, fitted.info["n_neighbors"], search, reference)

    @property
    def arrays(self) -> Arrays:
        return self.scaling.arrays | ({} if self.reference is None else pack("reference", self.reference))

    @property
    def info(self) -> dict[str, Any]:
        info = {"scale": self.scaling.scale, "table": self.reference is not None, "n_neighbors": self.n_neighbors}
        return info if self.reference is None or self.search.exact else info | {"recall": self._space.recall}

    def training_part(self, train: LabelledPart) -> LabelledPart:
        if self.reference is None:
            return self.part(train)

        def linked() -> LabelledPart:
            graph = Neighbourhood.from_lists(self._lists, None, len(train))
            view = View(self.reference, graph, train.view.ids[train.rows])
            return replace(train, view=view, rows=np.arange(len(train)))

        return train.cached((self._digest, "training"), linked)

    def part[P: Part](self, part: P) -> P:
        return part.cached(
            self._digest, lambda: self._on_graph(part) if self.reference is None else self._attached(part)
        )

    def _on_graph[P: Part](self, part: P) -> P:
        view = part.view
        latest: dict[bytes, View] = view.cached("scaled views", dict)  # of one fold, so that memory stays flat
        if self._digest not in latest:
            latest.clear()
            scaled = self.scaling.as_float32(view.features)
            latest[self._digest] = View(scaled, view.edges, view.ids, edge_list=view.edge_list)
        return replace(part, view=latest[self._digest])

    def _attached[P: Part](self, part: P) -> P:
        queries = self.scaling.as_float32(part.features)
        features = stack_rows([self.reference, queries])
        n_train = len(self._lists)
        nearest = self._space.lookup(_whole(features[n_train:])).nearest(self.n_neighbors).indices
        graph = Neighbourhood.from_lists(np.concatenate([self._lists, nearest]), None, n_train + len(part))
        view = View(features, graph, np.concatenate([np.full(n_train, -1), part.view.ids[part.rows]]))
        return replace(part, view=view, rows=n_train + np.arange(len(part)))

    @cached_property
    def _space(self) -> Space:
        metric: Literal["cosine", "euclidean"] = "cosine" if self.scaling.scale in ("row-sum", "tfidf") else "euclidean"
        settings = NeighbourSearch(n_neighbors=self.n_neighbors, metric=metric, search=self.search)
        return Space.fit(settings, _whole(self.reference))

    @property
    def _lists(self) -> Integers:
        return self._space.own.nearest(self.n_neighbors).indices

    @cached_property
    def _digest(self) -> bytes:
        links = None if self.reference is None else (self.n_neighbors, identity(self.search))
        digest = hashlib.sha256(repr((self.scaling.scale, links)).encode())
        for array in self.arrays.values():
            digest.update(np.ascontiguousarray(array).data)
        return digest.digest()


def _whole(features: Matrix) -> Part:
    return Part.whole(View(features, None, np.arange(features.shape[0])))
