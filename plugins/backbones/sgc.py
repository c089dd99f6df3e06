from typing import ClassVar, cast

import numpy as np
from torch import Tensor

from imbfw.core.base.arrays import Arrays
from imbfw.core.training.backbone import Backbone
from imbfw.core.training.batch import Batch, Features, Weights
from imbfw.plugins.backbones.stack import Rate, glorot


class SGC(Backbone):
    """Simple graph convolution (Wu et al., 2019): a linear model on smoothed features.

    The logits are Â^layers · X · W + b. X · W comes first: it is a few columns wide, where Â^layers · X is dense.
    """

    has_hidden_values: ClassVar[bool] = False

    dropout: Rate = 0.6
    """The share of the features that is dropped in training."""

    def initial_weights(self, n_features: int, n_classes: int, rng: np.random.Generator) -> Arrays:
        return {"weight": glorot(rng, n_features, n_classes), "bias": np.zeros(n_classes)}

    def layer(self, index: int, weights: Weights, values: Features, batch: Batch) -> Tensor:
        if index == 0:
            values = batch.linear(values, weights["weight"], dropout=self.dropout)
        bias = weights["bias"] if index == self.layers - 1 else None
        return batch.adjacency[index].propagate(cast(Tensor, values), bias)
