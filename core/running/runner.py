"""Runs a pipeline: load, check everything, then every method on every fold."""

import warnings
from collections import defaultdict
from collections.abc import Generator
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import chain, groupby
from os import PathLike
from pathlib import Path
from typing import Any

from imbfw.core import ops
from imbfw.core.base.errors import Fault, ImbfwError, PipelineError, explained
from imbfw.core.base.progress import listener
from imbfw.core.components.dataset import Dataset
from imbfw.core.components.decision import DecisionWarning
from imbfw.core.data.dataset import Data
from imbfw.core.evaluation.folds import folds, split_note
from imbfw.core.evaluation.pipeline import Pipeline
from imbfw.core.evaluation.results import Results
from imbfw.core.evaluation.unit import Failure, Key, Outcome, Unit
from imbfw.core.running.group import Group, splits_of
from imbfw.core.storage.provenance import provenance
from imbfw.core.storage.run_folder import RunFolder


def run(
    pipeline: Pipeline | str | PathLike[str],
    output: str | PathLike[str] | None = None,
    *,
    jobs: int = 1,
    device: str = "cpu",
    cluster: str | None = None,
) -> Results:
    """Run a pipeline, or the TOML file of one.

    With `output`, the results are written to that folder, and a run that was cut short there is resumed. `jobs` local
    processes share the work, or the workers of the Ray at the address `cluster`; "local" starts a private one. A unit
    that fails stops no other: it is listed in `Results.failures`, with a warning.
    """
    source = "The pipeline"
    if not isinstance(pipeline, Pipeline):
        source, pipeline = str(pipeline), Pipeline.from_toml(pipeline)
    results = Run(pipeline, source, jobs, device, cluster).execute(None if output is None else Path(output))
    for cause in results.causes_of_failure():
        warnings.warn(cause, RuntimeWarning, stacklevel=2)
    for shortfall in chain.from_iterable(map(results.shortfalls, results.data)):
        warnings.warn(shortfall, DecisionWarning, stacklevel=2)
    return results


class Run:
    """A pipeline whose data is loaded, and whose every unit has been checked."""

    def __init__(self, pipeline: Pipeline, source: str, jobs: int, device: str, cluster: str | None) -> None:
        """`source` names the pipeline in messages."""
        if not isinstance(jobs, int) or jobs < 1:
            raise ImbfwError(f"jobs must be a whole number of at least 1, got {jobs!r}.")
        if cluster is not None:
            from imbfw.core.running.cluster import check_cluster_device  # which refuses now if Ray is missing

            check_cluster_device(str(device))
        if cluster is None or cluster == "local":  # another cluster's workers check their own
            ops.check_device(device)
        self.pipeline, self.jobs, self.device, self.cluster = pipeline, jobs, device, cluster
        self.data: dict[str, Data] = {}
        self._groups: list[Group] = []
        faults = []
        for position, dataset in enumerate(self.pipeline.datasets):
            try:
                self.data[dataset.title] = _loaded(dataset)
                faults += self._plan(dataset.title)
            except Exception as error:
                faults.append(Fault(f"dataset[{position}]", f"{dataset.title}: {explained(error)}"))
        if faults:
            raise PipelineError(source, faults)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return provenance(self.pipeline, self.data, self.device)

    def execute(self, output: Path | None = None) -> Results:
        keys = self._keys()
        with ExitStack() as stack:
            folder = None if output is None else stack.enter_context(RunFolder(output, self.pipeline, self.provenance))
            outcomes: dict[Key, Outcome] = {**folder.units.read()} if folder else {}
            if outcomes:
                listener().note(f"Resuming: {len(outcomes):,} of {len(keys):,} units are already in {output}.")
            groups = [group.without(outcomes) for group in self._groups] if outcomes else self._groups
            with (
                listener().track("units", len(keys) - len(outcomes)) as advance,
                closing(self._outcomes([group for group in groups if group.trials])) as coming,
            ):
                for outcome in coming:
                    outcomes[outcome.key] = outcome
                    if folder and isinstance(outcome, Unit):
                        folder.units.add(outcome)
                    advance(1)
            ordered = [outcomes[key] for key in keys]
            units = [outcome for outcome in ordered if isinstance(outcome, Unit)]
            failures = [outcome for outcome in ordered if isinstance(outcome, Failure)]
            results = Results(self.pipeline, self.data, units, failures, output)
            if folder:
                from imbfw.core.report import render_run

                folder.write_results(results, render_run)
        return results

    def _plan(self, dataset: str) -> list[Fault]:
        """List a data set's units, and give the first fault of each method on it."""
        data = self.data[dataset]
        faults: dict[str, Fault] = {}
        notes: dict[str, None] = {}  # a sweep repeats them
        positions = {method.title: position for position, method in enumerate(self.pipeline.methods)}
        for splits, trials in splits_of(self.pipeline, dataset, self.device):
            group = Group(splits, {})
            for fold in folds(data, splits.protocol, splits.seed, dataset):
                group.trials[fold.repeat, fold.number] = trials
                for trial, own in splits.labelled_for(trials, fold):
                    try:
                        trial.method.check_with_decision(own.task(device=self.device))
                    except Exception as error:
                        key = f"method[{positions[trial.name]}]"
                        faults.setdefault(key, Fault(key, f"on {dataset}: {explained(error)}"))
            self._groups.append(group)
            notes[split_note(data, splits.protocol, splits.seed, dataset)] = None
        for note in filter(None, notes):
            listener().note(f"{dataset}: {note}")
        return list(faults.values())

    def _keys(self) -> list[Key]:
        """In the order of the results: by data set, method, repeat and fold."""
        keys = defaultdict(list)
        for group in self._groups:
            for key in group.keys:
                keys[key[:2]].append(key)
        return [key for dataset in self.data for trial in self.pipeline.trials for key in keys[dataset, trial.title]]

    def _outcomes(self, groups: list[Group]) -> Generator[Outcome, None, None]:
        if groups and self.cluster is not None:
            from imbfw.core.running.cluster import on_cluster

            yield from on_cluster(groups, self.data, self.pipeline, self.cluster, self.jobs)
            return
        if self.jobs > 1:
            from imbfw.core.running.division import divided
            from imbfw.core.running.jobs import in_jobs

            if len(parts := divided(groups, self.jobs)) > 1:
                yield from in_jobs(parts, self.data, self.jobs)
                return
        for dataset, its_groups in groupby(groups, lambda group: group.splits.dataset):
            whole = self.data[dataset].view()
            for group in its_groups:
                yield from group.run(self.data[dataset], whole)


def _loaded(dataset: Dataset) -> Data:
    data = dataset.load()
    if not isinstance(data, Data):
        raise ImbfwError(f"its `load` must give an imbfw.Data, got {type(data).__name__}.")
    listener().note(f"{dataset.title}: {data.description}")
    return data
