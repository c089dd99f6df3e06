"""The test rows of some units, with what a method said of them, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.dataset import Data
from imbfw.core.evaluation import metrics
from imbfw.core.evaluation.probability_metrics import probability_scores
from imbfw.core.evaluation.unit import Unit

type Scores = dict[str, float]


@dataclass(frozen=True, eq=False)
class Pool:
    rows: Integers
    labels: Integers
    predicted: Integers
    probabilities: Floats

    @classmethod
    def of(cls, units: Sequence[Unit], data: Data) -> "Pool":
        arrays = zip(*((unit.rows, unit.predicted, unit.probabilities) for unit in units), strict=True)
        rows, predicted, probabilities = (np.concatenate(some) if len(some) > 1 else some[0] for some in arrays)
        return cls(rows, data.labels[rows], predicted, probabilities)

    def where(self, kept: NDArray[np.bool_]) -> "Pool":
        return Pool(self.rows[kept], self.labels[kept], self.predicted[kept], self.probabilities[kept])

    def scores(self, positive: int | None, least_classes: int = 2) -> Scores:
        """Every metric. With test rows of fewer than `least_classes` classes, the class-averaged ones are NaN."""
        if not len(self.rows):
            return dict.fromkeys(metrics.METRICS, np.nan)
        matrix = metrics.confusion(self.labels, self.predicted, self.probabilities.shape[1])
        found = metrics.scores(matrix) | probability_scores(self.labels, self.probabilities, positive)
        if np.count_nonzero(matrix.any(axis=1)) < least_classes:
            found |= dict.fromkeys(metrics.CLASS_AVERAGED, np.nan)
        return found
