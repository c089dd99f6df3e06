"""Turns any features into a few dense columns, without labels."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from imbfw.core import ops
from imbfw.core.base.arrays import Matrix
from imbfw.core.data.scaling import Scaling, looks_like_counts
from imbfw.core.training.batch import Weights

SPARE_COLUMNS = 16
ITERATIONS = 2
CONTRAST_STEPS, CONTRAST_RATE, CONTRAST_DROPOUT, CONTRAST_NODES, CONTRAST_SHARPNESS = 50, 0.005, 0.4, 768, 2.0


def fit_scaling(features: Matrix) -> Scaling:
    """Whole counts get tf-idf. Other word weights are taken to have had it."""
    if not looks_like_counts(features):
        return Scaling.fit("standard", features)
    return Scaling.fit("row-sum" if (features.data % 1).any() else "tfidf", features)


class Scaled:
    """Scaled features. Word weights become their square roots, so that no few words rule a row of length 1."""

    def __init__(self, features: Matrix, scaling: Scaling, device: str) -> None:
        values = scaling.as_float32(features)
        if scaling.scale != "standard":
            values = sparse.csr_array(abs(values))
            values.data = np.sqrt(values.data / np.repeat(values.sum(axis=1), np.diff(values.indptr)))
        self._values, self._device = values, device
        self._rows = self._operand(values)

    def times(self, basis: Tensor) -> Tensor:
        return ops.linear(self._rows, basis)

    def basis(self, width: int, kernel: Callable[[Tensor], Tensor]) -> Weights:
        """The leading eigenvectors of Xᵀ kernel(X) for centred X, by subspace iteration (Halko et al., 2011)."""
        columns, transposed = self._values.shape[1], self._operand(self._values.T)
        mean = torch.tensor(self._values.mean(axis=0, dtype=np.float64), dtype=torch.float32, device=self._device)

        def gram(basis: Tensor) -> Tensor:
            mixed = kernel(self.times(basis).sub_(mean @ basis))
            product = transposed @ mixed if isinstance(transposed, Tensor) else ops.linear(transposed, mixed)
            return product - mean.outer(mixed.sum(dim=0))

        if columns <= width:
            basis = torch.eye(columns, device=self._device)
        else:
            start = np.random.default_rng(0).standard_normal((columns, min(width + SPARE_COLUMNS, columns)), np.float32)
            basis = torch.from_numpy(start).to(self._device)
            for _ in range(ITERATIONS):
                basis = torch.linalg.qr(gram(basis)).Q
            basis = basis @ leading(basis.T @ gram(basis), width)[1]
        return {"basis": basis.contiguous(), "offset": mean @ basis}

    def contrasted(self, basis: Tensor, offset: Tensor, edges: "ops.SparseMatrix") -> Weights:
        """Tunes a basis by InfoNCE (van den Oord et al., 2018), so that it keeps what a neighbourhood has in common.

        Under separate dropout, a node's mean over one step must pick its own mean over two out of those of others.
        """
        rng = np.random.default_rng(0)
        weight, bias = basis.contiguous().clone().requires_grad_(), (-offset).requires_grad_()
        optimiser = ops.Adam([weight, bias], CONTRAST_RATE)

        def mean(seed: int) -> Tensor:
            return ops.propagate(edges, ops.linear(self._rows, weight, bias, dropout=CONTRAST_DROPOUT, seed=seed))

        with torch.enable_grad():
            for step in range(CONTRAST_STEPS):
                nodes = rng.permutation(edges.shape[0])[:CONTRAST_NODES]
                near, far = normalize(mean(2 * step)[nodes]), normalize(ops.propagate(edges, mean(2 * step + 1))[nodes])
                cross_entropy(
                    CONTRAST_SHARPNESS * near @ far.T, torch.arange(len(nodes), device=near.device)
                ).backward()
                optimiser.step()
        return {"basis.contrasted": weight.detach(), "offset.contrasted": -bias.detach()}

    def _operand(self, values: Matrix) -> "Tensor | ops.SparseMatrix":
        if sparse.issparse(values):
            return ops.SparseMatrix(values, self._device)
        return torch.from_numpy(values).to(self._device)


def leading(symmetric: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The largest eigenvalues, and their vectors as columns."""
    values, vectors = torch.linalg.eigh(symmetric.double())
    return values.flip(0)[:count].float(), vectors.flip(1)[:, :count].float()
