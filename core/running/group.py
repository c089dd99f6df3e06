"""Units that run in one process, one after another, and so share caches: the grain of scheduling."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from imbfw.core.base.seeds import derive_seed
from imbfw.core.components.protocol import Protocol
from imbfw.core.data.dataset import Data
from imbfw.core.data.task import View
from imbfw.core.evaluation.folds import Fold, folds
from imbfw.core.evaluation.pipeline import Pipeline
from imbfw.core.evaluation.sweep import Trial
from imbfw.core.evaluation.unit import Failure, Key, Outcome
from imbfw.core.running.unit import run_unit


@dataclass(frozen=True, eq=False)
class Splits:
    """One data set under one protocol. Trials that differ in `mislabel` alone have the same splits."""

    dataset: str
    protocol: Protocol
    seed: int
    device: str

    def labelled_for(self, trials: Iterable[Trial], fold: Fold) -> Iterator[tuple[Trial, Fold]]:
        """Each trial with the fold at its rate of mislabelling."""
        at_rate: dict[float, Fold] = {}
        for trial in trials:
            if (rate := trial.protocol.mislabel) not in at_rate:
                at_rate[rate] = fold.mislabelled(rate, self.seed, self.dataset)
            yield trial, at_rate[rate]


def splits_of(pipeline: Pipeline, dataset: str, device: str) -> list[tuple[Splits, list[Trial]]]:
    alike: dict[Hashable, list[Trial]] = defaultdict(list)
    for trial in pipeline.trials:
        alike[repr(trial.protocol.resolved() | {"mislabel": 0})].append(trial)
    return [(Splits(dataset, trials[0].protocol, pipeline.seed, device), trials) for trials in alike.values()]


@dataclass(frozen=True, eq=False)
class Group:
    splits: Splits
    trials: dict[tuple[int, int], list[Trial]]
    """What to run, by repeat and fold."""

    @property
    def keys(self) -> list[Key]:
        dataset = self.splits.dataset
        return [Key(dataset, trial.title, *fold) for fold, trials in self.trials.items() for trial in trials]

    def without(self, done: Container[Key]) -> "Group":
        dataset = self.splits.dataset
        left = {
            fold: [trial for trial in trials if (dataset, trial.title, *fold) not in done]
            for fold, trials in self.trials.items()
        }
        return replace(self, trials={fold: trials for fold, trials in left.items() if trials})

    def run(self, data: Data, whole: View) -> Iterator[Outcome]:
        """Methods follow each other on a fold, and folds on the view `whole`, whose cache outlasts them."""
        splits, expected = self.splits, None
        for fold in folds(data, splits.protocol, splits.seed, splits.dataset, whole, only=self.trials):
            trials = self.trials[place := (fold.repeat, fold.number)]
            if (fold.train.view, trials) != expected:
                expected = fold.train.view, trials
                for trial in trials:
                    with suppress(Exception):  # only a hint; the unit's own fit will say what is wrong
                        trial.method.expect(fold.train)
            for trial, own in splits.labelled_for(trials, fold):
                # The method's name, not the trial's: a point of a sweep is the run with those settings.
                seed = derive_seed(splits.seed, splits.dataset, trial.name, *place)
                key, task = Key(splits.dataset, trial.title, *place), own.task(seed, splits.device)
                yield run_unit(key, trial.method, task, own, data)

    def failed(self, message: str) -> list[Failure]:
        return [Failure(key, message) for key in self.keys]
