"""Whether two methods differ by more than chance. The test is chosen from the splits, so any protocol gets its own.

Each test divides the mean of J paired differences by its standard error. More repeats shrink the part s² / J of the
variance, but not the part that comes from reusing the same rows, and the tests differ in how they find that.

- Where the test rows are redrawn and no more than the training rows, it is s² · n_test / n_train (Nadeau and Bengio,
  2003). That credits all of s² to the test rows, which is far from true where they are many or never change.
- Elsewhere, and where a class is too rare to be in every test part, it is measured by a jackknife that leaves out a
  tenth of the test rows at a time. Redrawn training parts overlap too, which adds s² · min(1, n_train / (n − n_train)).
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.seeds import generator
from imbfw.core.data.stratify import stratified_folds
from imbfw.core.evaluation.metrics import CLASS_AVERAGED, METRICS
from imbfw.core.evaluation.pool import Pool, scored
from imbfw.core.evaluation.summary import Summary
from imbfw.core.evaluation.sweep import point_text

LEVEL = 0.05
CORRECTED, JACKKNIFE = "corrected resampled t-test", "jackknife t-test"
BLOCKS = 10
MOST_JACKKNIFE_REPEATS = 10  # further ones would hardly change the variance, and only lower it


class Comparison(NamedTuple):
    baseline: str
    difference: float
    t: float
    p: float
    test: str


class Variance(NamedTuple):
    value: float
    degrees_of_freedom: int


def t_test(mean: float, parts: Sequence[Variance]) -> tuple[float, float]:
    """t and the two-sided p of a mean whose variance is the sum of `parts`, by Satterthwaite's approximation."""
    from scipy.special import stdtr

    if not (variance := sum(part.value for part in parts)):
        return (math.copysign(math.inf, mean), 0.0) if mean else (0.0, 1.0)
    degrees = 1 / sum((part.value / variance) ** 2 / part.degrees_of_freedom for part in parts)
    t = mean / math.sqrt(variance)
    return t, float(2 * stdtr(degrees, -abs(t)))


def between_runs(differences: Floats, overlap: float) -> Variance:
    """(1 / J + overlap) · s²."""
    spread = float(differences.var(ddof=1)) if np.ptp(differences) else 0.0
    return Variance((1 / len(differences) + overlap) * spread, len(differences) - 1)


def against_baseline(summaries: Sequence[Summary], baseline: str | None) -> dict[str, dict[str, Comparison]]:
    """By method and metric. A method meets the baseline at the same point of the sweep."""
    references = {point_text(one.trial.point): one for one in summaries if one.trial.name == baseline}
    swept = next(iter(references.values())).trial.point.keys() if references else ()
    found: dict[str, dict[str, Comparison]] = {summary.method: {} for summary in summaries}
    for summary in summaries:
        point = point_text({key: value for key, value in summary.trial.point.items() if key in swept})
        if summary.trial.name != baseline and point in references:
            found[summary.method] = compare(summary, references[point])
    return found


def compare(summary: Summary, reference: Summary, metrics: Sequence[str] = METRICS) -> dict[str, Comparison]:
    """On the folds that both finished. A metric is left out if too few runs or rows stand behind it."""
    shared = set(summary.folds) & set(reference.folds)
    if len(shared) < 2:
        return {}
    pair = _Pair(summary.on(shared), reference.on(shared))
    return {metric: found for metric in metrics if (found := pair.compare(metric))}


class _Pair:
    def __init__(self, ours: Summary, theirs: Summary) -> None:
        self.ours, self.theirs = ours, theirs
        self.n_test = float(np.mean([len(unit.rows) for unit in ours.units]))
        self.n_train = float(np.mean([unit.n_train for unit in ours.units]))
        self.redrawn = len(ours.tested_rows) > self.n_test

    def compare(self, metric: str) -> Comparison | None:
        # Equal scores that were summed in another order differ in their last bits, which is no evidence of anything.
        differences = np.round(self.ours.values(metric) - self.theirs.values(metric), 12)
        if not len(differences := differences[~np.isnan(differences)]):
            return None
        if self.redrawn and self.n_test <= self.n_train and not self.ours.incomplete:
            test, parts = CORRECTED, [between_runs(differences, self.n_test / self.n_train)]
        else:
            test, parts = JACKKNIFE, [self._between_rows(metric)]
            if len(differences) > 1:
                parts.append(between_runs(differences, self._training_overlap))
        if any(math.isnan(part.value) for part in parts):
            return None
        mean = float(differences.mean())
        return Comparison(self.theirs.method, mean, *t_test(mean, parts), test)

    @cached_property
    def _training_overlap(self) -> float:
        untrained = len(self.ours.data.labelled) - self.n_train
        return min(self.n_train / untrained, 1.0) if self.redrawn else 0.0

    def _between_rows(self, metric: str) -> Variance:
        differences = (_without_blocks(self.ours) - _without_blocks(self.theirs))[:, :, METRICS.index(metric)]
        differences = differences[~np.isnan(differences).any(axis=1)]
        if not len(differences) or (blocks := differences.shape[1]) < 2:
            return Variance(math.nan, 1)
        variance = (blocks - 1) * float(differences.mean(axis=0).var())
        # A few rows that all go one way show no variance, yet one row of each class might have gone the other.
        sizes = self.ours.tested_sizes[self.ours.tested_sizes > 0]
        one_row = 1 / (sizes * len(sizes)) if metric in CLASS_AVERAGED else 1 / sizes.sum()
        return Variance(max(variance, float(np.square(one_row).sum())), blocks - 1)


_jackknives: WeakKeyDictionary[Summary, Floats] = WeakKeyDictionary()  # a baseline meets many methods


def _without_blocks(summary: Summary) -> Floats:
    """[repeat, block of test rows that is left out, metric]."""
    if summary not in _jackknives:
        repeats, blocks = summary.repeats[:MOST_JACKKNIFE_REPEATS], _blocks(summary)
        numbers, pools = range(blocks.max() + 1), (Pool.of(units, summary.data) for units in repeats)
        rests = (pool.where(blocks[pool.rows] != number) for pool in pools for number in numbers)
        _jackknives[summary] = scored(rests, summary.data.positive).reshape(len(repeats), len(numbers), -1)
    return _jackknives[summary]


def _blocks(summary: Summary) -> Integers:
    """A block for each row of the data set. The classes are spread evenly, and a group's rows stay together."""
    data, rows, rng = summary.data, summary.tested_rows, generator(0, "jackknife")
    blocks = np.zeros(len(data), np.int64)
    if data.groups is None:
        blocks[rows] = stratified_folds(data.labels[rows], BLOCKS, rng)
    else:
        distinct, groups = np.unique(data.groups[rows], return_inverse=True)
        blocks[rows] = rng.permutation(len(distinct))[groups] % BLOCKS
    return blocks
