from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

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
