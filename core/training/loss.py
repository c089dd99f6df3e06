from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from imbfw.core.components.component import Component

if TYPE_CHECKING:
    from torch import Tensor

    from imbfw.core.training.batch import Batch, Output


class Loss(Component):
    """What training minimises. The method averages the terms, by a sampler's weights if it has one."""

    kind: ClassVar[str] = "loss"

    @abstractmethod
    def terms(self, output: Output, batch: Batch) -> Tensor:
        """One term for each row of `output.logits` and `output.hidden`, whose classes are `batch.target_labels`.

        `batch.train` is the whole training part, and `batch.progress` the share of the epochs that have begun.
        """

    def adjust(self, logits: Tensor, class_sizes: Tensor) -> Tensor:
        """The logits to predict from, in validation too. By default, unchanged."""
        return logits


class Wrapper(Loss):
    """A loss that builds on another, and predicts as that one does."""

    base: Loss

    def adjust(self, logits: Tensor, class_sizes: Tensor) -> Tensor:
        return self.base.adjust(logits, class_sizes)


class RowWeighted(Wrapper):
    """Each term times the weight of its row in the training part. An augmenter's nodes have the weight 1."""

    weights: np.ndarray

    def terms(self, output: Output, batch: Batch) -> Tensor:
        padded = batch.real.kept("row weights", lambda: np.pad(self.weights, (0, 1), constant_values=1))
        return self.base.terms(output, batch) * batch.tensor(padded.take(batch.target_positions, mode="clip"))
