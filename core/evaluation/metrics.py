"""The names of all scores, and those that come from a confusion matrix, which run from 0 to 1."""

from typing import Any

import numpy as np

from imbfw.core.base.arrays import Floats, Integers, ratio

TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced acc.",
    "macro_f1": "macro-F1",
    "g_mean": "G-mean",
    "weighted_f1": "weighted F1",
    "average_precision": "average precision",
    "roc_auc": "ROC AUC",
    "log_loss": "log loss",
}
METRICS = tuple(TITLES)
OF_PROBABILITIES = ("average_precision", "roc_auc", "log_loss")
CLASS_AVERAGED = ("balanced_accuracy", "macro_f1", "g_mean", "average_precision", "roc_auc")
"""Those that need test rows of every class."""


def gain(metric: str, value: float) -> float:
    """The value with the sign that makes higher better."""
    return -value if metric == "log_loss" else value


def confusion(labels: Integers, predicted: Integers, n_classes: int) -> Integers:
    """[true class, predicted class]."""
    return np.bincount(labels * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, n_classes)


def per_class(matrix: Integers) -> dict[str, Floats]:
    hits, actual, predicted = matrix.diagonal(0, -2, -1), matrix.sum(axis=-1), matrix.sum(axis=-2)
    others = actual.sum(axis=-1, keepdims=True) - actual
    return {
        "precision": ratio(hits, predicted),
        "recall": ratio(hits, actual),
        "f1": ratio(2 * hits, actual + predicted),
        "specificity": ratio(others - predicted + hits, others),
    }


def scores(matrix: Integers) -> dict[str, float]:
    """Balanced accuracy averages over the true classes; macro-F1 and G-mean over those true or predicted."""
    return {name: float(value) for name, value in scores_of_each(matrix).items()}


def scores_of_each(matrices: Integers) -> dict[str, Floats]:
    """The same for [..., true class, predicted class]."""
    rates, actual = per_class(matrices), matrices.sum(axis=-1)
    occurring = actual + matrices.sum(axis=-2) > 0

    def mean(rate: str, weights: Any) -> Floats:
        return (rates[rate] * weights).sum(axis=-1) / np.maximum(weights.sum(axis=-1), 1)

    return {
        "accuracy": matrices.trace(0, -2, -1) / np.maximum(actual.sum(axis=-1), 1),
        "balanced_accuracy": mean("recall", actual > 0),
        "macro_f1": mean("f1", occurring),
        "g_mean": np.sqrt(mean("recall", occurring) * mean("specificity", occurring)),
        "weighted_f1": mean("f1", actual),
    }
