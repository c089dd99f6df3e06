"""Losses that correct for the class sizes n_c alone."""

import numpy as np
from pydantic import Field
from torch import Tensor

from imbfw.core.training.batch import Batch, Output
from imbfw.core.training.loss import Loss
from imbfw.plugins.losses.cross_entropy import CrossEntropy, cross_entropy


class ClassBalanced(Loss):
    """Class-balanced loss (Cui et al., 2019): cross-entropy times w_y ∝ (1 − β) / (1 − β^n_y), with a mean w_c of 1."""

    beta: float = Field(default=0.9999, ge=0, lt=1)
    """β: 0 gives cross-entropy, and near 1 the weights approach 1 / n_c."""

    def terms(self, output: Output, batch: Batch) -> Tensor:
        weights = 1 / (1 - self.beta**batch.train.class_sizes)
        labels = batch.target_labels
        return cross_entropy(output.logits, labels) * batch.tensor(weights / weights.mean())[labels]


class BalancedSoftmax(Loss):
    """Balanced Softmax (Ren et al., 2020): trains on z + τ log n, and predicts from z."""

    tau: float = Field(default=1.0, ge=0)
    """τ, as in logit adjustment (Menon et al., 2021)."""

    def terms(self, output: Output, batch: Batch) -> Tensor:
        shifts = batch.tensor(self.tau * np.log(batch.train.class_sizes))
        return cross_entropy(output.logits + shifts, batch.target_labels)


class PCSoftmax(CrossEntropy):
    """Post-compensated softmax (Hong et al., 2021): trains on z, and predicts from z − τ log n."""

    tau: float = Field(default=1.0, ge=0)
    """τ, as in logit adjustment (Menon et al., 2021)."""

    def adjust(self, logits: Tensor, class_sizes: Tensor) -> Tensor:
        return logits - self.tau * class_sizes.log()
