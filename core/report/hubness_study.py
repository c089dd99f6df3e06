"""The neighbour lists that the report on a table is drawn from. They are found after the run, with all labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imbfw.core.base.arrays import Integers
from imbfw.core.base.seeds import generator
from imbfw.core.data.dataset import Data
from imbfw.core.data.task import LabelledPart, Part, View
from imbfw.core.evaluation.folds import folds
from imbfw.core.evaluation.results import Results
from imbfw.core.evaluation.sweep import Trial
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.space import Space
from imbfw.core.neighbours.survey import NEIGHBOURS, Survey, suited_searches
from imbfw.core.reading.encoding import encoded_view

MOST_ROWS = 20_000
MOST_ROWS_IF_SLOW = 3_000  # where every distance is worked out in full
MOST_FOLDS = 10
MOST_METHODS = 10


@dataclass(frozen=True, eq=False)
class Study:
    results: Results
    dataset: str

    @property
    def data(self) -> Data:
        return self.results.data[self.dataset]

    @cached_property
    def trials(self) -> list[Trial]:
        """The methods that are shown: of a sweep over k or the protocol, one point."""
        lead = self._lead
        alike = [
            trial
            for trial in self._finished
            if trial.protocol == lead.protocol
            and trial.point.get("n_neighbors") in (None, lead.point.get("n_neighbors"))
        ]
        return alike[:MOST_METHODS]

    @cached_property
    def search(self) -> NeighbourSearch:
        """The distance of the first method that has one, without any reduction or approximation."""
        method, k = self._lead.method, min(NEIGHBOURS, len(self.data.labelled) - 1)
        if isinstance(method, NeighbourSearch):
            return NeighbourSearch(n_neighbors=method.n_neighbors, metric=method.metric, p=method.p, scale=method.scale)
        return suited_searches(self.view, k)[0]

    @cached_property
    def view(self) -> View:
        return encoded_view(self.data, self.data.labelled)

    @cached_property
    def part(self) -> LabelledPart:
        """The labelled rows, or a random sample of them."""
        rows, most = self.data.labelled, self._most_rows
        if len(rows) > most and self.search.metric != "precomputed":
            rows = np.sort(generator(self.dataset, "report").choice(rows, most, replace=False))
        return Survey.of(self.view, self.data.labels, len(self.data.classes), rows, self.search).part

    @cached_property
    def rows(self) -> Integers:
        """The part's positions in the data set."""
        return self.part.view.ids[self.part.rows]

    @cached_property
    def occurrences(self) -> Occurrences:
        return Survey(self.part, self.search).occurrences

    def places(self, rows: Integers) -> Integers:
        """For rows of the data set, their positions in the part, or -1."""
        return self._places[rows]

    def plain_knn(self) -> dict[tuple[int, int], tuple[Integers, Integers]]:
        """For the first folds of the run: test rows that are in the part, by position, and the plain vote on them."""
        protocol, seed = self._lead.protocol, self.results.pipeline.seed
        found: dict[tuple[int, int], tuple[Integers, Integers]] = {}
        wanted = sorted(unit.key[2:] for unit in self.results.units_of(self.dataset, self._lead.title))[:MOST_FOLDS]
        for fold in folds(self.data, protocol, seed, self.dataset, only=wanted):
            fold = fold.mislabelled(protocol.mislabel, seed, self.dataset)
            most = 5 * self._most_rows**2 // (len(fold.train) * len(wanted))
            asked = np.flatnonzero(self.places(fold.test_rows) >= 0)
            asked = asked[:: max(len(asked) // max(most, 100), 1)]
            if len(asked):
                test = Part(fold.test.view, fold.test.rows[asked])
                lists = Space.fit(self.search, fold.train).queries(test, self.search.n_neighbors).neighbours
                votes = lists.label_histogram(fold.train.labels, fold.train.n_classes)
                found[fold.repeat, fold.number] = asked, fold.classes[votes.argmax(axis=1)]
        return found

    @property
    def _most_rows(self) -> int:
        return MOST_ROWS if self.search.p in (1, 2) else MOST_ROWS_IF_SLOW

    @cached_property
    def _places(self) -> Integers:
        return Part(self.view, self.rows).positions

    @cached_property
    def _finished(self) -> list[Trial]:
        return [trial for trial in self.results.pipeline.trials if self.results.units_of(self.dataset, trial.title)]

    @cached_property
    def _lead(self) -> Trial:
        def unusual(trial: Trial) -> tuple[bool, int]:
            k = trial.point.get("n_neighbors", NEIGHBOURS)
            return not isinstance(trial.method, NeighbourSearch), abs(k - NEIGHBOURS)

        return min(self._finished, key=unusual)
