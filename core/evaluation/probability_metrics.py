"""Average precision, ROC AUC and log loss, with scikit-learn's values.

Its own functions take longer to import than a small run takes, and longer to check their input than a small unit takes
to fit. Here one sort ranks the rows for every class of many units at once.
"""

import numpy as np

from imbfw.core.base.arrays import Floats, Integers, ratio

LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # where scikit-learn clips


def probability_scores(
    labels: Integers, probabilities: Floats, positive: int | None, class_weights: Floats | None = None
) -> dict[str, float]:
    """The two ranking scores are the `positive` class's, or else the mean of each class in `labels` against the rest.

    They are NaN where there is only one class. A row counts for its class's entry in `class_weights`.
    """
    found = probability_scores_by_set(np.zeros_like(labels), 1, labels, probabilities, positive, class_weights)
    return {name: float(values[0]) for name, values in found.items()}


def probability_scores_by_set(
    sets: Integers,
    n_sets: int,
    labels: Integers,
    probabilities: Floats,
    positive: int | None,
    class_weights: Floats | None = None,
) -> dict[str, Floats]:
    """The same for each set of rows. `sets` has the number of each row's."""
    n_classes, own = probabilities.shape[1], probabilities[np.arange(len(labels)), labels].astype(np.float64)
    weight_of = np.ones(n_classes) if class_weights is None else class_weights
    sizes = np.bincount(sets * n_classes + labels, minlength=n_sets * n_classes).reshape(n_sets, n_classes)
    totals, present = sizes @ weight_of, np.count_nonzero(sizes, axis=1)
    losses = -np.log(own.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)) * weight_of[labels]

    # A ranking is one class's in one set. A key has the ranking in its upper half, and a row's score in its lower.
    classes = np.arange(n_classes) if positive is None else np.array([positive])
    keys = _in_order(probabilities.T[classes]) + ((sets * len(classes) + np.arange(len(classes))[:, None]) << 32)
    members = np.sort(keys[labels == classes[:, None]])
    ranking, keys = members >> 32, keys.ravel()
    order = None if class_weights is None else keys.argsort()
    keys = np.sort(keys) if order is None else keys[order]

    # For each member of a ranking's class: the weight of the rows before it, up to it, and up to the ranking's end.
    below, up_to = keys.searchsorted(members), keys.searchsorted(members, "right")
    end = sizes.sum(axis=1).repeat(len(classes)).cumsum()[ranking]
    if order is not None:
        running = np.append(0.0, weight_of[labels[order % len(labels)]].cumsum())
        below, up_to, end = running[below], running[up_to], running[end]
    its_set, weight = ranking // len(classes), weight_of[classes[ranking % len(classes)]]
    counts = sizes[:, classes].ravel()
    hits = weight * (counts.cumsum()[ranking] - members.searchsorted(members))
    of_class, total = weight * counts[ranking], totals[its_set]
    # Mann and Whitney: a tie counts half, and the members' ranks among themselves average half of their weight.
    beaten = (below + up_to) / 2 - (end - total) - of_class / 2

    def averaged(values: Floats) -> Floats:
        sums = np.bincount(its_set, values / counts[ranking], n_sets)
        return np.where(present > 1, ratio(sums, present) if positive is None else sums, np.nan)

    return {
        "average_precision": averaged(hits / (end - below)),
        "roc_auc": averaged(ratio(beaten, total - of_class)),
        "log_loss": ratio(np.bincount(sets, losses, n_sets), totals),
    }


def _in_order(scores: Floats) -> Integers:
    """Whole numbers from 0 to 2³² in the order of the scores, which are taken in single precision."""
    bits = np.ascontiguousarray(scores, np.float32).view(np.int32).astype(np.int64)
    return np.where(bits < 0, -bits, bits + 2**31)
