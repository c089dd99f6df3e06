import numpy as np
from torch import Tensor

from imbfw.core.base.arrays import Arrays
from imbfw.core.training.batch import Batch, Features, Weights
from imbfw.plugins.backbones.stack import Stack, glorot


class GraphSAGE(Stack):
    """GraphSAGE with the mean aggregator (Hamilton et al., 2017).

    A layer is mean over the neighbours of dropout(H) · W + dropout(H) · V + b, with ReLU between layers. A node thus
    keeps weights of its own, which helps where edges join unlike nodes.
    """

    def initial_weights(self, n_features: int, n_classes: int, rng: np.random.Generator) -> Arrays:
        weights = super().initial_weights(n_features, n_classes, rng)
        for name in (f"{index}.weight" for index in range(self.layers)):  # W and V side by side, for one product
            weights[name] = np.hstack([weights[name], glorot(rng, *weights[name].shape)])
        return weights

    def layer(self, index: int, weights: Weights, values: Features, batch: Batch) -> Tensor:
        both = batch.linear(values, weights[f"{index}.weight"], relu=index > 0, dropout=self.rate(index))
        adjacency, (sent, own) = batch.adjacency[index], both.chunk(2, dim=1)
        return adjacency.average(sent, weights[f"{index}.bias"], own=False) + own[: len(adjacency)]
