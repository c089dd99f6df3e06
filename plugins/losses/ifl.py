import numpy as np
from pydantic import Field
from torch import Tensor

from imbfw.core.base.arrays import ratio
from imbfw.core.training.batch import Batch, Output
from imbfw.core.training.loss import Loss
from imbfw.plugins.losses.cross_entropy import cross_entropy


class IFL(Loss):
    """Improved focal loss (Wang et al., 2022): cross-entropy, with classes that fit badly counting for more.

    A node of class c has the weight (1 − p̄_c)^γ, where p̄_c is the mean probability that the batch's nodes of class c
    give to c, with no gradient through it. The weights are scaled to a mean of 1; otherwise the loss would shrink as
    the fit improves, until weight decay won.
    """

    gamma: float = Field(default=2.0, ge=0)
    """The exponent γ; 0 gives cross-entropy."""

    def terms(self, output: Output, batch: Batch) -> Tensor:
        losses = cross_entropy(output.logits, batch.target_labels)
        labels = batch.target_labels.cpu().numpy()
        misses = -np.expm1(-losses.detach().cpu().numpy().astype(np.float64))
        class_misses = ratio(np.bincount(labels, misses), np.bincount(labels)).clip(min=1e-30)
        weights = ((class_misses / class_misses.max()) ** self.gamma)[labels]
        return losses * batch.tensor(weights / weights.mean())
