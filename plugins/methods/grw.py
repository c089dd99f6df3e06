from torch import Tensor

from imbfw.core.components.sampler import Sampler
from imbfw.core.training.batch import Batch, Weights
from imbfw.plugins.methods.gnn import GNN
from imbfw.plugins.samplers.weights import W1

TINY = 1e-30  # a mini-batch may hold only nodes of weight 0


class GRW(GNN):
    """Graph re-weighting (Wang et al., 2022): the mean loss under a sampler's weights."""

    sampler: Sampler = W1()
    """The weight of each node's loss."""

    def step(self, weights: Weights, batch: Batch) -> Tensor:
        shares = batch.weights(self.sampler)
        return self.terms(weights, batch) @ (shares / shares.sum().clamp_min(TINY))
