"""One layer's edges, on either propagation backend."""

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from imbfw.core import ops
from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.neighbours.propagation import symmetric_weights
from imbfw.core.training.edge_weights import WeightedGraph

ATTENTION_SLOPE = 0.2


@dataclass(frozen=True, eq=False)
class Adjacency:
    """A CSR pattern [output nodes, input nodes] with self-loops. The outputs are the first of the inputs.

    Where a row holds a sample of a node's neighbours, they count for all of them, so that sums stay unbiased.
    """

    indptr: Integers
    indices: Integers
    degrees: Integers
    """Of each input node in the whole view, without its self-loop."""
    device: str
    weighted: WeightedGraph | None = None
    nodes: Integers | None = None
    """Of each input node, its row in `weighted`."""

    def __len__(self) -> int:
        """The number of output nodes."""
        return len(self.indptr) - 1

    def propagate(self, values: Tensor, bias: Tensor | None = None) -> Tensor:
        """The sum of each node's and its neighbours' values, under the weights 1 / √((degree + 1) (degree + 1))."""
        return self._multiply(self._symmetric, values, bias)

    def average(self, values: Tensor, bias: Tensor | None = None, *, own: bool = True) -> Tensor:
        """The mean of the neighbours' values and, with `own`, of the node's."""
        return self._multiply(self._mean if own else self._neighbour_mean, values, bias)

    def attend(self, values: Tensor, source: Tensor, target: Tensor, bias: Tensor, dropout: float, seed: int) -> Tensor:
        """The mean of `values` [inputs, heads, width] under softmax(leaky_relu(source + target score)), per head."""
        return ops.attend(
            self._symmetric, values, source, target, bias, slope=ATTENTION_SLOPE, dropout=dropout, seed=seed
        )

    def _multiply(self, operand: Any, values: Tensor, bias: Tensor | None) -> Tensor:
        return ops.propagate(operand, values, bias)

    def _operand(self, weights: Floats) -> Any:
        return ops.SparseMatrix.from_csr(self.indptr, self.indices, weights, len(self.degrees), self.device)

    @cached_property
    def _symmetric(self) -> Any:
        weights = symmetric_weights(self.indptr, self.indices, self.degrees + 1)
        return self._operand(self._unbiased(weights, own=True, symmetric=True))

    @cached_property
    def _mean(self) -> Any:
        return self._operand(self._unbiased(self._entries(1 / (self.degrees[: len(self)] + 1)), own=True))

    @cached_property
    def _neighbour_mean(self) -> Any:
        return self._operand(self._unbiased(self._entries(1 / self.degrees[: len(self)].clip(min=1)), own=False))

    def _entries(self, of_rows: Floats) -> Floats:
        return np.repeat(of_rows.astype(np.float32), np.diff(self.indptr))

    def _unbiased(self, weights: Floats, own: bool, symmetric: bool = False) -> Floats:
        """Raised by the share of each row's neighbours that a sample left out. Without `own`, self-loops get 0."""
        lengths, degrees = np.diff(self.indptr), self.degrees[: len(self)]
        if self.weighted is not None and self.nodes is not None:
            owners = np.repeat(self.nodes[: len(self)], lengths)
            weights *= self.weighted.factors(owners, self.nodes[self.indices], symmetric=symmetric)
        if not own or len(self.indices) < degrees.sum() + len(self):
            factors = self._entries(degrees / (lengths - 1).clip(min=1))
            factors[self.indices == np.repeat(np.arange(len(self), dtype=np.int32), lengths)] = own
            weights *= factors
        return weights


class TorchSparseAdjacency(Adjacency):
    """The same operations through torch-sparse and torch-scatter."""

    def attend(self, values: Tensor, source: Tensor, target: Tensor, bias: Tensor, dropout: float, seed: int) -> Tensor:
        from torch_scatter import scatter_softmax, scatter_sum

        rows, columns, _ = self._symmetric.coo()
        scores = torch.nn.functional.leaky_relu(source[columns] + target[rows], ATTENTION_SLOPE)
        shares = scatter_softmax(scores, rows, dim=0)
        if dropout:
            draws = torch.rand(shares.shape, generator=torch.Generator().manual_seed(seed)).to(shares.device)
            shares = shares * (draws >= dropout) / (1 - dropout)
        return scatter_sum(shares[..., None] * values[columns], rows, dim=0, dim_size=len(self)).flatten(1) + bias

    def _multiply(self, operand: Any, values: Tensor, bias: Tensor | None) -> Tensor:
        mixed = operand @ values
        return mixed if bias is None else mixed + bias

    def _operand(self, weights: Floats) -> Any:
        from torch_sparse import SparseTensor

        matrix = sparse.csr_matrix((weights, self.indices, self.indptr), (len(self), len(self.degrees)))
        return SparseTensor.from_scipy(matrix.sorted_indices()).to(self.device)


def adjacency_type(backend: str) -> type[Adjacency]:
    if backend == "native":
        return Adjacency
    if not (find_spec("torch_sparse") and find_spec("torch_scatter")):
        raise ImbfwError(
            'the backend "torch-sparse" is not installed. It needs torch below 2.16. Run `make install-sparse`, or '
            "`pip install --no-build-isolation 'torch<2.16' torch-scatter torch-sparse`."
        )
    return TorchSparseAdjacency
