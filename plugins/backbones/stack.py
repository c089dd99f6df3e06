"""What the built-in backbones share."""

from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Arrays, Floats
from imbfw.core.training.backbone import Backbone

Rate = Annotated[float, Field(ge=0, lt=1)]


def glorot(rng: np.random.Generator, rows: int, columns: int) -> Floats:
    bound = np.sqrt(6 / (rows + columns))
    return rng.uniform(-bound, bound, (rows, columns))


class Stack(Backbone):
    """Layers of one hidden width, each with a `weight` and a `bias`."""

    hidden: int = Field(default=64, ge=1, le=16_384)
    """The width of each hidden layer."""
    dropout: Rate = 0.6
    """The share of each layer's inputs that is dropped in training."""
    input_dropout: Rate | None = None
    """The same for the features alone; `dropout` by default."""

    def rate(self, index: int) -> float:
        """The dropout of a layer's inputs."""
        return self.dropout if index or self.input_dropout is None else self.input_dropout

    def initial_weights(self, n_features: int, n_classes: int, rng: np.random.Generator) -> Arrays:
        weights: Arrays = {}
        for index, (inputs, outputs) in enumerate(
            pairwise([n_features, *[self.hidden] * (self.layers - 1), n_classes])
        ):
            weights |= {f"{index}.weight": glorot(rng, inputs, outputs), f"{index}.bias": np.zeros(outputs)}
        return weights
