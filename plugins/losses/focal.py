import torch
from pydantic import Field
from torch import Tensor

from imbfw.core.training.batch import Batch, Output
from imbfw.core.training.loss import Loss
from imbfw.plugins.losses.cross_entropy import cross_entropy

TINY = 1e-12


class Focal(Loss):
    """Focal loss (Lin et al., 2017): −α_y (1 − p_y)^γ log p_y, which plays down nodes that are already right."""

    gamma: float = Field(default=2.0, ge=0)
    """The exponent γ; 0 plays nothing down."""
    balanced: bool = True
    """Whether α_c is the mean class size over the size of class c, or 1."""

    def terms(self, output: Output, batch: Batch) -> Tensor:
        losses = cross_entropy(output.logits, batch.target_labels)
        misses = (-torch.expm1(-losses)).clamp_min(TINY)  # the power's gradient is infinite at 0 for γ < 1
        terms = misses**self.gamma * losses
        sizes = batch.train.class_sizes
        return terms * batch.tensor(sizes.mean() / sizes)[batch.target_labels] if self.balanced else terms
