"""Who each row's neighbours are, and what their labels do to it: LDI and hubness, on edges or on nearest rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imbfw.core.audit.subject import Subject
from imbfw.core.base.arrays import Floats, Integers, ratio
from imbfw.core.data.dataset import UNLABELLED
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.task import View
from imbfw.core.neighbours import measures
from imbfw.core.neighbours.ldi import ldi
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.survey import NEIGHBOURS, Survey, clear_bad_hubs, suited_searches

MOST_ROWS = 30_000  # of a table; beyond, a random sample is studied
MOST_CELLS = 20_000_000
TRIAL_ROWS = 1500
CLEAR_GAIN = 0.005  # in LDI, for a later search to be preferred


@dataclass(frozen=True, eq=False)
class Surroundings:
    """All arrays have an entry for each of `rows`."""

    rows: Integers
    """A graph's nodes; or a table's labelled rows, without those that are all zero or repeat an earlier one."""
    labels: Integers
    lists: Neighbourhood
    around: Integers
    """[rows, classes]: a row's neighbours."""
    listed_by: Integers | Floats
    """[rows, classes]: the rows whose neighbour it is."""
    search: NeighbourSearch | None = None
    """How a table's neighbours were found."""
    sampled: bool = False

    @classmethod
    def of(cls, subject: Subject, rng: np.random.Generator) -> "Surroundings | None":
        """None if a table has too few distinct rows to have neighbours."""
        graph, n_classes = subject.data.graph, len(subject.classes)
        if graph is not None:
            around = graph.label_histogram(subject.labels, n_classes)
            return cls(np.arange(len(subject)), subject.labels, graph, around, around)
        distinct = subject.labels != UNLABELLED
        distinct[np.concatenate([subject.zero_rows, *(group[1:] for group in subject.repeats)])] = False
        width = subject.features.size // len(subject) + 1
        most = max(min(MOST_ROWS, MOST_CELLS // max(width, n_classes)), TRIAL_ROWS)
        shuffled = rng.permutation(np.flatnonzero(distinct))
        if len(shuffled) <= 2 * NEIGHBOURS:
            return None
        search, rows = _best_search(subject, np.sort(shuffled[:TRIAL_ROWS])), np.sort(shuffled[:most])
        found = _survey(subject, rows, search).occurrences
        around = found.neighbours.label_histogram(found.labels, n_classes)
        return cls(rows, found.labels, found.neighbours, around, found.by_class, search, len(shuffled) > most)

    @cached_property
    def labelled(self) -> Integers:
        return np.flatnonzero(self.labels != UNLABELLED)

    @cached_property
    def ldi(self) -> Floats:
        return ldi(self.lists, self.labels)

    @cached_property
    def occurrences(self) -> Integers:
        return self.lists.degrees if self.search is None else self.listed_by.sum(axis=1).astype(np.int64)

    @cached_property
    def bad_occurrences(self) -> Integers:
        """In the lists of rows with another label; 0 for an unlabelled node."""
        bad = self.listed_by.sum(axis=1) - self.listed_by[np.arange(len(self.rows)), self.labels]
        return np.where(self.labels == UNLABELLED, 0, bad).astype(np.int64)

    @cached_property
    def bad_hubs(self) -> Integers:
        """Positions in `rows`, worst first."""
        return self.labelled[clear_bad_hubs(self.bad_occurrences[self.labelled])]

    @cached_property
    def skewness(self) -> float:
        return measures.skewness(self.occurrences)

    @cached_property
    def between(self) -> Floats:
        """[a, b]: how many of the neighbours of class a are of class b."""
        return self._sum_by_class(self.around, self.labelled)

    @cached_property
    def bad_hub_shares(self) -> Floats:
        """For each class, the share of its neighbours that are other classes' bad hubs."""
        taken = self._sum_by_class(self.listed_by, self.bad_hubs)
        return ratio(taken.sum(axis=0) - taken.diagonal(), self.between.sum(axis=1))

    def class_means(self, values: Floats | Integers) -> Floats:
        """NaN for a class that is not among the rows."""
        return _class_means(values[self.labelled], self.labels[self.labelled], self.around.shape[1])

    def _sum_by_class(self, table: Integers | Floats, rows: Integers) -> Floats:
        labels = self.labels[rows]
        return np.stack([np.bincount(labels, column[rows], table.shape[1]) for column in table.T], axis=1)


def _best_search(subject: Subject, rows: Integers) -> NeighbourSearch:
    """The scaling and metric under which the classes, counted alike, have the purest neighbours."""
    searches, labels = suited_searches(subject.view), subject.labels[rows]
    lists = (_survey(subject, rows, search).occurrences.neighbours for search in searches)
    impurities = [np.nanmean(_class_means(ldi(one, labels), labels, len(subject.classes))) for one in lists]
    return searches[int(np.argmin(impurities + CLEAR_GAIN * np.arange(len(searches))))]


def _survey(subject: Subject, rows: Integers, search: NeighbourSearch) -> Survey:
    view = View(subject.features, None, np.arange(len(subject)), blocks=subject.view.blocks)
    return Survey.of(view, subject.labels, len(subject.classes), rows, search)


def _class_means(values: Floats | Integers, labels: Integers, n_classes: int) -> Floats:
    sizes = np.bincount(labels, minlength=n_classes)
    return np.bincount(labels, values, n_classes) / np.where(sizes, sizes, np.nan)
