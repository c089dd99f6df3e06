from torch import Tensor

from imbfw.core.training.loss import Loss


class Wrapper(Loss):
    """A loss that builds on another, and predicts as that one does."""

    base: Loss

    def adjust(self, logits: Tensor, class_sizes: Tensor) -> Tensor:
        return self.base.adjust(logits, class_sizes)
