"""The part of a graph that some nodes' outputs depend on, cut out layer by layer."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy import sparse

from imbfw.core import ops
from imbfw.core.base.arrays import Integers
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.task import View
from imbfw.core.training.adjacency import Adjacency, adjacency_type
from imbfw.core.training.edge_weights import WeightedGraph
from imbfw.core.training.plan import is_large

type Features = "torch.Tensor | ops.SparseMatrix"


@dataclass(frozen=True, eq=False)
class Subgraph:
    """Only the rows that `outputs` need are computed. Without a `fan_out`, the result is that of the whole view.

    With every row as an output, in order, nothing is cut or copied, and each layer runs once over the whole graph.
    """

    view: View
    """With scaled float32 features, and a graph."""
    outputs: Integers
    layers: int
    device: str = "cpu"
    backend: str = "native"
    fan_out: int | None = None
    """The most neighbours that a node hears in a layer, drawn by `seed`."""
    seed: int = 0
    linked: bool = True
    """Whether there are any edges."""
    inner_graph: Neighbourhood | None = None
    """The edges of all layers but the last, where they are not the view's."""
    lasting: bool = True
    """Whether it serves more than one step."""
    weighted: WeightedGraph | None = None
    """The view's own graph if it has weights. They stay as a method drops or adds edges."""

    def __post_init__(self) -> None:
        if isinstance(self.view.graph, WeightedGraph):
            object.__setattr__(self, "weighted", self.view.graph)

    @property
    def nodes(self) -> Integers:
        """Rows of the view: the outputs first, then each further ring of neighbours."""
        return self._cut[0]

    @property
    def adjacency(self) -> tuple[Adjacency, ...]:
        return self._cut[1]

    @cached_property
    def features(self) -> Features:
        rows = self.view.features
        if not (self._is_whole and (sparse.issparse(rows) or isinstance(rows, np.ndarray))):
            rows = rows.take(self.nodes, axis=0) if isinstance(rows, np.ndarray) else rows[self.nodes]
        if sparse.issparse(rows):
            return ops.SparseMatrix.from_csr(rows.indptr, rows.indices, rows.data, rows.shape[1], self.device)
        return torch.from_numpy(rows).to(self.device)

    @cached_property
    def edge_free(self) -> "Subgraph":
        return replace(self, linked=False)

    @cached_property
    def surroundings(self) -> tuple[Integers, Adjacency]:
        """The outputs with their neighbours, and the edges to those, whatever the backbone makes of edges."""
        cut = self if self.linked else replace(self, layers=1, linked=True)
        return cut.nodes[: len(cut.adjacency[-1].degrees)], cut.adjacency[-1]

    def over(self, graph: Neighbourhood) -> "Subgraph":
        """The same outputs under other edges."""
        return replace(self, view=replace(self.view, graph=graph), inner_graph=None)

    @cached_property
    def _is_whole(self) -> bool:
        return len(self.outputs) == len(self.view) and np.array_equal(self.outputs, np.arange(len(self.view)))

    @cached_property
    def _cut(self) -> tuple[Integers, tuple[Adjacency, ...]]:
        nodes, graph = self.outputs, self.view.edges
        if not self.linked:
            none = np.zeros(len(nodes) + 1, np.int64)
            return nodes, (self._with_loops(none, none[:0], none[1:], nodes),) * self.layers
        if self._is_whole and self.fan_out is None and self.inner_graph is None:
            key = ("adjacency", self.device, self.backend)
            whole = self.view.cached(key, lambda: self._with_loops(graph.indptr, graph.indices, graph.degrees, nodes))
            return nodes, (whole,) * self.layers
        layers: list[Adjacency] = []
        for depth in range(self.layers):
            if depth == 1 and self.inner_graph is not None:
                graph = self.inner_graph
            elif layers and len(layers[-1]) == len(nodes) and self.fan_out is None:  # nothing more can be reached
                layers.append(layers[-1])
                continue
            block = ops.sample_neighbours(graph.indptr, graph.indices, nodes, self.fan_out, self.seed + depth)
            nodes, indices = _in_order(block, len(nodes)) if self._is_ordered else (block.nodes, block.indices)
            layers.append(self._with_loops(block.indptr, indices, graph.degrees[nodes], nodes))
        return nodes, tuple(reversed(layers))

    @property
    def _is_ordered(self) -> bool:
        """Rising nodes and columns read memory in order, which repays the sorting where a cut serves every epoch."""
        return self.lasting and self.fan_out is None and not is_large(self.view)

    def _with_loops(self, indptr: Integers, indices: Integers, degrees: Integers, nodes: Integers) -> Adjacency:
        own = np.arange(len(indptr))
        indptr, indices = indptr + own, np.insert(indices.astype(np.int32, copy=False), indptr[:-1], own[:-1])
        if self._is_ordered:
            parts = (np.empty(len(indices), bool), indices, indptr.astype(np.int32))
            pattern = sparse.csr_array(parts, (len(own) - 1, len(degrees)))
            pattern.sort_indices()
            indices = pattern.indices
        return adjacency_type(self.backend)(indptr, indices, degrees, self.device, self.weighted, nodes)


def _in_order(block: "ops.Block", n_outputs: int) -> tuple[Integers, Integers]:
    """The nodes and indices of a block, with its new nodes rising."""
    order = np.concatenate([np.arange(n_outputs), n_outputs + np.argsort(block.nodes[n_outputs:])])
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    return block.nodes[order], position[block.indices]
