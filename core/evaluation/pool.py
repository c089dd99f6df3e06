"""The test rows of some units, with what a method said of them, and their scores."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.dataset import Data
from imbfw.core.evaluation import metrics
from imbfw.core.evaluation.probability_metrics import probability_scores_by_set
from imbfw.core.evaluation.unit import Unit

CELLS_AT_ONCE = 200_000


class Pool(NamedTuple):
    rows: Integers
    labels: Integers
    predicted: Integers
    probabilities: Floats

    @classmethod
    def of(cls, units: Sequence[Unit], data: Data) -> "Pool":
        return cls.joined(
            [cls(unit.rows, data.labels[unit.rows], unit.predicted, unit.probabilities) for unit in units]
        )

    @classmethod
    def joined(cls, pools: Sequence["Pool"]) -> "Pool":
        return pools[0] if len(pools) == 1 else cls(*map(np.concatenate, zip(*pools, strict=True)))

    def where(self, kept: NDArray[np.bool_]) -> "Pool":
        return Pool(self.rows[kept], self.labels[kept], self.predicted[kept], self.probabilities[kept])


def scored(pools: Iterable[Pool], positive: int | None, least_classes: int = 2) -> Floats:
    """[pool, metric]. With test rows of fewer than `least_classes` classes, the class-averaged scores are NaN."""
    tables = [np.empty((0, len(metrics.METRICS)))]
    for some in _batches(pools):
        _, labels, predicted, probabilities = Pool.joined(some)
        sets, n_classes = np.repeat(np.arange(len(some)), [len(pool.rows) for pool in some]), probabilities.shape[1]
        cells = np.bincount((sets * n_classes + labels) * n_classes + predicted, minlength=len(some) * n_classes**2)
        matrices = cells.reshape(len(some), n_classes, n_classes)
        found = metrics.scores_of_each(matrices)
        found |= probability_scores_by_set(sets, len(some), labels, probabilities, positive)
        tested = matrices.any(axis=2).sum(axis=1)
        needed = [least_classes if name in metrics.CLASS_AVERAGED else 1 for name in metrics.METRICS]
        table = np.column_stack([found[name] for name in metrics.METRICS])
        tables.append(np.where(tested[:, None] >= needed, table, np.nan))
    return np.concatenate(tables)


def _batches(pools: Iterable[Pool]) -> Iterator[list[Pool]]:
    """Small pools are scored together, since each numpy call would outweigh its work."""
    batch, cells = [], 0
    for pool in pools:
        batch.append(pool)
        if (cells := cells + pool.probabilities.size + pool.probabilities.shape[1] ** 2) >= CELLS_AT_ONCE:
            yield batch
            batch, cells = [], 0
    if batch:
        yield batch
