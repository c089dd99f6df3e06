import numpy as np
from pydantic import Field
from torch import Tensor

from imbfw.core.training.batch import Batch, Output
from imbfw.core.training.loss import Loss, Wrapper
from imbfw.plugins.losses.cross_entropy import cross_entropy
from imbfw.plugins.losses.priors import BalancedSoftmax
from imbfw.plugins.losses.pseudo_labels import pseudo_labels

ABSENT = 1e-30  # the count that drops a class out of a softmax


class DoubleBalancing(Wrapper):
    """Double balancing (Li et al., 2025): self-training on the confident predictions, balanced by their own counts.

    Of the nodes without a training label, those of at least the mean confidence take their predicted class as a label.
    Their Balanced Softmax loss is added to the base loss. A mini-batch draws as many nodes for this as it has targets.
    """

    base: Loss = BalancedSoftmax()
    """The loss of the training nodes."""
    weight: float = Field(default=1.0, ge=0)
    """The weight of the self-training term."""

    def terms(self, output: Output, batch: Batch) -> Tensor:
        return self.base.terms(output, batch) + self.weight * batch.once(id(self), lambda: self._self_training(batch))

    def _self_training(self, batch: Batch) -> Tensor | float:
        real, n_nodes = batch.real, len(batch.real.train.view)
        rows = (
            np.arange(n_nodes) if real.is_full else np.unique(batch.rng.integers(n_nodes, size=len(real.target_rows)))
        )
        unlabelled = real.train.visible_labels[rows] < 0
        if not unlabelled.any():
            return 0.0
        _, predicted, confidence = pseudo_labels(batch, rows)
        least = min(confidence[unlabelled].mean(), confidence[unlabelled].max())  # a mean can round up past all
        sure = np.flatnonzero(unlabelled & (confidence >= least))
        counts = np.bincount(predicted[sure], minlength=real.train.n_classes)
        logits = batch.probe(rows, noisy=True).logits.index_select(0, batch.tensor(sure))
        return cross_entropy(logits + batch.tensor(np.log(counts + ABSENT)), batch.tensor(predicted[sure])).mean()
