from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.training.batch import Batch


def pseudo_labels(batch: Batch, rows: Integers) -> tuple[Floats, Integers, Floats]:
    """Some nodes' probabilities, as in prediction; the likeliest class of each; and its probability."""
    by_class = batch.beliefs(rows).T[None].softmax(dim=1)[0].cpu().numpy()  # vectorised over rows, as classes are few
    return by_class.T, by_class.argmax(axis=0), by_class.max(axis=0)
