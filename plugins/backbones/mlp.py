from typing import ClassVar

from torch import Tensor

from imbfw.core.training.batch import Batch, Features, Weights
from imbfw.plugins.backbones.stack import Stack


class MLP(Stack):
    """A perceptron, which ignores the edges: a layer is dropout(H) · W + b, with ReLU between layers."""

    uses_edges: ClassVar[bool] = False
    takes_edge_weights: ClassVar[bool] = False

    def layer(self, index: int, weights: Weights, values: Features, batch: Batch) -> Tensor:
        weight, bias = weights[f"{index}.weight"], weights[f"{index}.bias"]
        return batch.linear(values, weight, bias, relu=index > 0, dropout=self.rate(index))
