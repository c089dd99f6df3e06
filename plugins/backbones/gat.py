from typing import ClassVar, Self, cast

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from imbfw.core.base.arrays import Arrays
from imbfw.core.base.errors import ImbfwError
from imbfw.core.training.batch import Batch, Features, Weights
from imbfw.plugins.backbones.stack import Rate, Stack, glorot


class GAT(Stack):
    """Graph attention network (Veličković et al., 2018).

    Each head averages z = dropout(H) · W over a node i and its neighbours j, by the shares
    softmax_j(leaky_relu(a · z_j + b · z_i)). Heads are joined, with ELU between layers; the last layer has one head.
    """

    takes_edge_weights: ClassVar[bool] = False

    heads: int = Field(default=1, ge=1)
    """The heads of each hidden layer; they share the `hidden` width."""
    attention_dropout: Rate = 0.0
    """The share of the edges that each head loses in training. The paper's 0.6 needs its eight heads."""

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.hidden % self.heads:
            raise ImbfwError(f"hidden is the width of all heads, so {self.hidden} must be a multiple of {self.heads}.")
        return self

    def initial_weights(self, n_features: int, n_classes: int, rng: np.random.Generator) -> Arrays:
        weights = super().initial_weights(n_features, n_classes, rng)
        for index in range(self.layers):
            shape = (self.heads, self.hidden // self.heads) if index < self.layers - 1 else (1, n_classes)
            weights[f"{index}.attention"] = np.stack([glorot(rng, *shape), glorot(rng, *shape)], axis=-1)
        return weights

    def layer(self, index: int, weights: Weights, values: Features, batch: Batch) -> Tensor:
        if index:
            values = torch.nn.functional.elu(cast(Tensor, values))
        values = batch.linear(values, weights[f"{index}.weight"], dropout=self.rate(index))
        attention, adjacency = weights[f"{index}.attention"], batch.adjacency[index]
        heads, width, _ = attention.shape
        # One product scores every node as a source and as a target, for all heads.
        scorer = attention.view(width, 2) if heads == 1 else torch.block_diag(*attention)
        source, target = batch.linear(values, scorer).view(-1, heads, 2).unbind(2)
        bias = weights[f"{index}.bias"]
        return adjacency.attend(
            values.view(-1, heads, width), source, target[: len(adjacency)], bias, *batch.noise(self.attention_dropout)
        )
