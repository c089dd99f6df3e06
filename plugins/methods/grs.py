from torch import Tensor

from imbfw.core.components.sampler import Sampler
from imbfw.core.training.batch import Batch, Weights
from imbfw.plugins.methods.gnn import GNN
from imbfw.plugins.samplers.weights import W1


class GRS(GNN):
    """Graph re-sampling (Wang et al., 2022): each epoch draws its training nodes by a sampler's weights."""

    sampler: Sampler = W1()
    """The odds of each node's being drawn."""

    def step(self, weights: Weights, batch: Batch) -> Tensor:
        return self.terms(weights, batch.drawn(self.sampler)).mean()
