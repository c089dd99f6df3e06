"""Average precision, ROC AUC and log loss, with scikit-learn's values.

Its own functions take longer to import than a small run takes, and longer to check their input than a small unit takes
to fit. Here one sort ranks the rows for every class at once.
"""

import numpy as np

from imbfw.core.base.arrays import Floats, Integers

LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # where scikit-learn clips


def probability_scores(
    labels: Integers, probabilities: Floats, positive: int | None, class_weights: Floats | None = None
) -> dict[str, float]:
    """The two ranking scores are the `positive` class's, or else the mean of each class in `labels` against the rest.

    They are NaN where there is only one class. A row counts for its class's entry in `class_weights`.
    """
    sizes = np.bincount(labels, minlength=probabilities.shape[1])
    weights = None if class_weights is None else class_weights[labels]
    own = probabilities[np.arange(len(labels)), labels].astype(np.float64)
    losses = -np.log(np.minimum(np.maximum(own, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY))
    log_loss = float(losses.sum() / len(losses) if weights is None else losses @ weights / weights.sum())
    present = sizes.nonzero()[0]
    if len(present) < 2:
        return {"average_precision": np.nan, "roc_auc": np.nan, "log_loss": log_loss}
    ranked = present if positive is None else np.array([positive])

    # A key for each class and row: the class in its upper half, and the row's score for that class in its lower.
    keys = _in_order(probabilities.T[ranked]) + (np.arange(len(ranked))[:, None] << 32)
    members = np.sort(keys[labels == ranked[:, None]])
    which = members >> 32
    keys = keys.ravel()
    order = None if weights is None else keys.argsort()
    keys = np.sort(keys) if order is None else keys[order]

    # For each member of a class: the rows below it, up to it and in all; and the same among the class's members.
    below, up_to, end = keys.searchsorted(members), keys.searchsorted(members, "right"), (which + 1) * len(labels)
    total, own_weight = float(len(labels)), np.ones(len(ranked))
    if class_weights is not None and weights is not None and order is not None:
        running = np.append(0, weights[order % len(labels)].cumsum())
        below, up_to, end = running[below], running[up_to], running[end]
        total, own_weight = weights.sum(), class_weights[ranked]
    count, own_weight = sizes[ranked][which], own_weight[which]
    hits = own_weight * (sizes[ranked].cumsum()[which] - members.searchsorted(members))
    of_class = own_weight * count
    # Mann and Whitney: a tie counts half, and the members' ranks among themselves average half of their weight.
    beaten = (below + up_to) / 2 - (end - total) - of_class / 2
    return {
        "average_precision": float((hits / (end - below) / count).sum() / len(ranked)),
        "roc_auc": float((beaten / (total - of_class) / count).sum() / len(ranked)),
        "log_loss": log_loss,
    }


def _in_order(scores: Floats) -> Integers:
    """Whole numbers from 0 to 2³² in the order of the scores, which are taken in single precision."""
    bits = np.ascontiguousarray(scores, np.float32).view(np.int32).astype(np.int64)
    return np.where(bits < 0, -bits, bits + 2**31)
