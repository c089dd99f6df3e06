"""One method's scores on one data set, over its units."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.dataset import Data
from imbfw.core.evaluation import metrics
from imbfw.core.evaluation.pool import Pool, scored
from imbfw.core.evaluation.sweep import Trial
from imbfw.core.evaluation.unit import Unit

COLUMNS = (*metrics.METRICS, "seconds")


@dataclass(frozen=True, eq=False)
class Summary:
    """Where a unit lacks a class, the class-averaged scores come from each repeat's folds pooled."""

    trial: Trial
    data: Data
    units: Sequence[Unit]
    failed: int = 0

    @property
    def method(self) -> str:
        return self.trial.title

    @cached_property
    def folds(self) -> list[tuple[int, int]]:
        """The repeat and fold of each unit."""
        return [unit.key[2:] for unit in self.units]

    @cached_property
    def scores(self) -> Floats:
        """[unit, one of `COLUMNS`]."""
        pools, n_classes = (Pool.of([unit], self.data) for unit in self.units), np.count_nonzero(self.data.class_sizes)
        return np.column_stack([scored(pools, self.data.positive, int(n_classes)), [one.seconds for one in self.units]])

    @cached_property
    def repeats(self) -> list[list[Unit]]:
        by_repeat = defaultdict(list)
        for unit in self.units:
            by_repeat[unit.key.repeat].append(unit)
        return list(by_repeat.values())

    @cached_property
    def incomplete(self) -> int:
        """The number of units that lack a class."""
        return int(np.isnan(self.scores[:, COLUMNS.index("balanced_accuracy")]).sum())

    def is_pooled(self, metric: str) -> bool:
        return metric in metrics.CLASS_AVERAGED and self.incomplete > 0

    def values(self, metric: str) -> Floats:
        """One for each unit, or for each repeat if pooled. A repeat that tested a single class has NaN."""
        return (self._pooled if self.is_pooled(metric) else self.scores)[:, COLUMNS.index(metric)]

    def statistics(self, metric: str) -> tuple[float, float, int]:
        """The mean, standard deviation and number of the values."""
        return self._statistics[metric]

    def mean(self, metric: str) -> float:
        return self._statistics[metric][0]

    @cached_property
    def confusion(self) -> Integers:
        """[true class, predicted class], summed over units."""
        none = np.empty(0, np.int64)
        predicted = np.concatenate([none, *(unit.predicted for unit in self.units)])
        rows = np.concatenate([none, *(unit.rows for unit in self.units)])
        return metrics.confusion(self.data.labels[rows], predicted, len(self.data.classes))

    @cached_property
    def tested_rows(self) -> Integers:
        """Those that any unit tested, each once."""
        tested = np.zeros(len(self.data), bool)
        for unit in self.units:
            tested[unit.rows] = True
        return np.flatnonzero(tested)

    @cached_property
    def tested_sizes(self) -> Integers:
        """The number of different rows that each class's scores rest on."""
        return np.bincount(self.data.labels[self.tested_rows], minlength=len(self.data.classes))

    @cached_property
    def never_found(self) -> list[int]:
        """The classes that were tested, and not once predicted right."""
        return np.flatnonzero(self.confusion.any(axis=1) & (self.confusion.diagonal() == 0)).tolist()

    def on(self, folds: Collection[tuple[int, int]]) -> "Summary":
        units = [unit for unit in self.units if unit.key[2:] in folds]
        return self if len(units) == len(self.units) else replace(self, units=units)

    @cached_property
    def _pooled(self) -> Floats:
        return scored((Pool.of(units, self.data) for units in self.repeats), self.data.positive)

    @cached_property
    def _statistics(self) -> dict[str, tuple[float, float, int]]:
        found = {}
        for metric in COLUMNS:
            values = self.values(metric)
            count = len(values := values[~np.isnan(values)])
            mean = float(values.mean()) if count else np.nan
            found[metric] = mean, float(values.std(ddof=1)) if count > 1 else np.nan, count
        return found


def by_protocol(summaries: Sequence[Summary]) -> list[list[Summary]]:
    """Those with a finished unit, in the groups whose scores can be ranked against each other."""
    groups = defaultdict(list)
    for summary in summaries:
        if summary.units:
            groups[repr(summary.trial.protocol)].append(summary)
    return list(groups.values())


def ranked(summaries: Sequence[Summary], metric: str) -> list[Summary]:
    """The best first, without those that lack the score."""
    scored = [summary for summary in summaries if not np.isnan(summary.mean(metric))]
    return sorted(scored, key=lambda summary: -metrics.gain(metric, summary.mean(metric)))
