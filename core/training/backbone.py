from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from imbfw.core.base.arrays import Arrays
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.component import Component

if TYPE_CHECKING:
    from torch import Tensor

    from imbfw.core.data.task import View
    from imbfw.core.training.batch import Batch, Features, Output, Weights


class Backbone(Component):
    """A graph network, as a function of named weights. The trainer owns the weights, saves them and updates them."""

    kind: ClassVar[str] = "backbone"

    has_hidden_values: ClassVar[bool] = True
    uses_edges: ClassVar[bool] = True
    takes_edge_weights: ClassVar[bool] = True

    layers: int = Field(default=2, ge=1, le=256)
    """The depth: how many steps away a node's inputs lie."""
    edge_weight: str | None = None
    """The column of the edges that holds their weights, or "count" for their repeats. By default all are alike."""

    @model_validator(mode="after")
    def _can_weigh(self) -> Self:
        if self.edge_weight is not None and not self.takes_edge_weights:
            raise ImbfwError('this backbone has no use for `edge_weight`. Leave it out, or use "gcn" or "graphsage".')
        return self

    @property
    def rate_and_decay(self) -> tuple[float, float]:
        """Adam's learning rate and weight decay, unless the method sets them.

        A linear model on rows that sum to 1 needs large weights, and underfits badly with a deeper network's values.
        """
        return (0.005, 5e-4) if self.has_hidden_values and self.layers > 1 else (0.2, 1e-5)

    @abstractmethod
    def initial_weights(self, n_features: int, n_classes: int, rng: np.random.Generator) -> Arrays:
        """Numpy arrays by name, such as "0.weight" for one of layer 0. `layer` gets them back as float32 tensors."""

    @abstractmethod
    def layer(self, index: int, weights: Weights, values: Features, batch: Batch) -> Tensor:
        """Map the rows that are the columns of `batch.adjacency[index]` to those that are its rows, which come first.

        Layer 0 gets the features, which may be sparse; a later one gets the output of the one before, with no
        activation applied. The last gives logits. `batch.linear(values, weight, relu=, dropout=)` takes either kind of
        input and drops out only in training, and `batch.adjacency[index].propagate(values, bias)` mixes neighbours.
        """

    def check(self, view: View) -> None:
        """Raise `ImbfwError` if the backbone cannot run on this data. It must be quick."""

    def input_view(self, view: View) -> View:
        """The scaled view with the features that layer 0 gets; keep it in the view's cache. By default, unchanged."""
        return view

    def forward(self, weights: Weights, batch: Batch) -> Output:
        """Hidden values and logits of the batch's targets."""
        hidden = values = self.layer(0, weights, batch.features, batch)
        for index in range(1, self.layers):
            hidden = batch.with_mixups(values) if index == self.layers - 1 else values
            values = self.layer(index, weights, hidden, batch)
        return batch.output(values, hidden if self.has_hidden_values and self.layers > 1 else None)
