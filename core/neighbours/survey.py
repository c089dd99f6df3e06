"""The hubness of a table's labelled rows, as both the audit and a run's report give it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.scaling import suited_distances
from imbfw.core.data.task import LabelledPart, View
from imbfw.core.neighbours import measures
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.space import Space

NEIGHBOURS = 5
LOW_SKEWNESS, HIGH_SKEWNESS = 1.3, 3.5


@dataclass(frozen=True, eq=False)
class Survey:
    part: LabelledPart
    search: NeighbourSearch

    @classmethod
    def of(cls, view: View, labels: Integers, n_classes: int, rows: Integers, search: NeighbourSearch) -> "Survey":
        """Of `rows` alone, which must rise. `labels` are those of the whole view."""
        if search.metric == "precomputed":  # the columns stand for the view's rows
            return cls(LabelledPart(view, rows, labels[rows], n_classes), search)
        return cls(LabelledPart(view.restricted(rows), np.arange(len(rows)), labels[rows], n_classes), search)

    @cached_property
    def occurrences(self) -> Occurrences:
        Space.expect(self.search, self.part, NEIGHBOURS)
        lists = Space.fit(self.search, self.part).own.at(self.search.n_neighbors)
        return Occurrences(lists, self.part.labels, self.part.n_classes)


def suited_searches(view: View, k: int = NEIGHBOURS) -> list[NeighbourSearch]:
    """The plainest choice first."""
    distances = suited_distances(view.features, with_text=view.blocks is not None)
    return [NeighbourSearch(n_neighbors=k, scale=scale, metric=metric) for scale, metric in distances]


def hubness_level(skewness: float) -> str:
    return "high" if skewness >= HIGH_SKEWNESS else "low" if skewness <= LOW_SKEWNESS else "moderate"


def clear_bad_hubs(bad_occurrences: Floats | Integers) -> Integers:
    """Worst first. Where all is well, a row or two of another class make no hub."""
    found = measures.hubs(bad_occurrences)
    return found[bad_occurrences[found] >= NEIGHBOURS]
