from typing import ClassVar

import numpy as np
from scipy import sparse

from imbfw.core import ops
from imbfw.core.base.arrays import Arrays
from imbfw.core.ensemble.representation import Rows
from imbfw.core.neighbours.propagation import normalised
from imbfw.plugins.representations.embedding import Embedding, scaled

COLUMNS, STEPS, RATE, DROPOUT, NODES, SHARPNESS = 128, 50, 0.005, 0.4, 768, 2.0


class Contrastive(Embedding):
    """The embedding, tuned by InfoNCE (van den Oord et al., 2018) to keep what a neighbourhood has in common.

    Under separate dropout, a node's mean over one step must pick its own mean over two out of those of others.
    """

    words: ClassVar[str] = "features that neighbourhoods share"

    def fit(self, rows: Rows) -> Arrays:
        import torch
        from torch.nn.functional import cross_entropy, normalize

        from imbfw.core.training.trainer import repeatable

        start, device, rng = rows.context.learnt_by(Embedding()), rows.context.device, np.random.default_rng(0)
        values, edges = scaled(start, rows), ops.SparseMatrix(normalised(rows.view.edges.matrix()), device)
        features = ops.SparseMatrix(values, device) if sparse.issparse(values) else torch.from_numpy(values).to(device)
        weight, bias = (
            torch.tensor(array[..., :COLUMNS], device=device).contiguous().requires_grad_()
            for array in (start["basis"], -start["offset"])
        )
        optimiser = ops.Adam([weight, bias], RATE)

        def mean(seed: int) -> torch.Tensor:
            return ops.propagate(edges, ops.linear(features, weight, bias, dropout=DROPOUT, seed=seed))

        with repeatable(), torch.enable_grad():
            for step in range(STEPS):
                nodes = torch.from_numpy(rng.permutation(len(rows))[:NODES])
                near, far = normalize(mean(2 * step)[nodes]), normalize(ops.propagate(edges, mean(2 * step + 1))[nodes])
                cross_entropy(SHARPNESS * near @ far.T, torch.arange(len(nodes), device=device)).backward()
                optimiser.step()
        return start | {"basis": weight.numpy(force=True), "offset": -bias.numpy(force=True)}
