"""Edge weights for a backbone that asks for them.

A link weighs the sum of the edges between its two nodes, and a node's self-loop the mean of its links. The unit of the
weights thus does not matter, and equal weights give the plain graph.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Floats, Integers, dense, ratio
from imbfw.core.base.errors import ImbfwError, suggestion
from imbfw.core.data.edges import Edges, packed, positions_among
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.task import View

COUNT = "count"


@dataclass(frozen=True, eq=False, kw_only=True)
class WeightedGraph(Neighbourhood):
    weights: Floats
    """One for each entry of `indices`, above 0."""

    @classmethod
    def of(cls, ends: Integers, weights: Floats, n_nodes: int) -> Self:
        one_way = sparse.csr_array((weights * (ends[0] != ends[1]), (ends[0], ends[1])), (n_nodes, n_nodes))
        links = one_way + one_way.T  # without zeros
        links.sort_indices()
        return cls(links.indptr.astype(np.int64), links.indices.astype(np.int64), n_nodes, weights=links.data)

    def factors(self, owners: Integers, others: Integers, *, symmetric: bool) -> Floats:
        """What turns the plain graph's normalised weights into these, for pairs of nodes in any order.

        It is 1 for a self-loop, and for a link that an augmenter made.
        """
        entries, factors = positions_among(self._pairs, packed(owners, others)), np.ones(len(owners), np.float32)
        known = entries >= 0
        usual = self._means[owners[known]]
        factors[known] = self.weights[entries[known]] / (
            np.sqrt(usual * self._means[others[known]]) if symmetric else usual
        )
        return factors

    @cached_property
    def _pairs(self) -> Integers:
        return packed(self.owners, self.indices)

    @cached_property
    def _means(self) -> Floats:
        return ratio(self.matrix(self.weights).sum(axis=1), self.degrees)


def weighted(view: View, name: str) -> View:
    """The view with a `WeightedGraph`."""

    def make() -> View:
        weights = weights_of(view, name)
        edges = view.edge_list
        return view if edges is None else replace(view, graph=WeightedGraph.of(edges.ends, weights, len(view)))

    return view.cached(("weighted", name), make)


def weights_of(view: View, name: str) -> Floats:
    """One for each listed edge. A gap counts as the mean of the others."""
    if view.graph is None:
        raise ImbfwError("`edge_weight` needs a graph, and the data is a table. Leave it out.")
    edges = view.edge_list or Edges(np.empty((2, 0), np.int64))
    numbers = {name: place for name, (place, column) in edges.columns.items() if column.kind in ("number", "vector")}
    if edges.attributes is None or name not in numbers:
        if name == COUNT or (view.edge_list and not edges.ends.size):
            return np.ones(edges.ends.shape[1])
        advice = suggestion(name, [*numbers, COUNT])
        raise ImbfwError(f'`edge_weight` names "{name}", and the edges have no such column of numbers. {advice}')
    weights = dense(edges.attributes.values[:, [numbers[name]]]).ravel().astype(np.float64)
    if (negative := weights < 0).any():
        raise ImbfwError(f'`edge_weight` must not be below 0, and "{name}" holds {weights[negative][0]:g}.')
    gaps = np.isnan(weights)
    weights[gaps] = 1 if gaps.all() else weights[~gaps].mean()
    return weights
