from torch import Tensor
from torch.nn import functional

from imbfw.core.training.batch import Batch, Output
from imbfw.core.training.loss import Loss


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """A term per row."""
    # With classes along the first axis torch vectorises over rows, which is several times faster for few classes.
    return functional.cross_entropy(logits.T[None], labels[None], reduction="none")[0]


class CrossEntropy(Loss):
    """−log p_y."""

    def terms(self, output: Output, batch: Batch) -> Tensor:
        return cross_entropy(output.logits, batch.target_labels)
