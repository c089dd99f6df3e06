from typing import ClassVar

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Matrix, ratio
from imbfw.core.base.seeds import generator
from imbfw.core.committee.experts.base import Expert, Lesson, Trained
from imbfw.core.ops.threads import in_threads

FOLDS = 4
PENALTY = 1.0  # in units of a row's mean squared length
STEPS = 25


class LinearRidge(Expert):
    """Ridge regression by conjugate gradients, for tables with more rows than a kernel can take.

    Each fold is scored by a model of the others, and new rows by the mean of those models.
    """

    name: ClassVar[str] = "linear"
    words: ClassVar[str] = "linear ridge"
    most_rows: ClassVar[int] = 100_000

    def fit(self, lesson: Lesson) -> Trained:
        rows, folds = lesson.rows, generator(lesson.seed, "linear").integers(FOLDS, size=len(lesson))
        used = np.unique(rows.indices) if sparse.issparse(rows) else np.arange(rows.shape[1])
        rows = rows[:, used] if len(used) < rows.shape[1] else rows
        penalty = PENALTY * float((rows * rows).sum()) / len(lesson)
        scores = np.empty((1, len(lesson), lesson.n_classes), np.float32)

        def without(fold: int) -> Floats:
            weights = (lesson.weights * (folds != fold)).astype(np.float32)[:, None]
            coefficients = _solve(rows, weights, lesson.targets, penalty)
            scores[0, folds == fold] = rows[folds == fold] @ coefficients
            return coefficients

        return Trained(self, {"used": used, "coefficients": np.mean(in_threads(without, range(FOLDS)), axis=0)}, scores)

    def scores(self, learnt: Arrays, rows: Matrix) -> Floats:
        return (rows[:, learnt["used"]] @ learnt["coefficients"].astype(np.float64))[None]


def _solve(rows: Matrix, weights: Floats, targets: Floats, penalty: float) -> Floats:
    """All classes step together, so that a step is two matrix products. scipy's `cg` takes one class at a time."""
    residual = rows.T @ (weights * targets)
    coefficients, direction, size = np.zeros_like(residual), residual.copy(), (residual**2).sum(axis=0)
    for _ in range(STEPS):
        moved = rows.T @ (weights * (rows @ direction)) + penalty * direction
        step = ratio(size, (direction * moved).sum(axis=0))
        coefficients += step * direction
        residual -= step * moved
        size, before = (residual**2).sum(axis=0), size
        direction = residual + ratio(size, before) * direction
    return coefficients
