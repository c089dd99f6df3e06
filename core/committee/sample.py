"""Which rows to keep when there are too many: the rare classes' all, and as many of the others as fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.stratify import shuffled_by_class

MOST_JUDGED_ROWS = 20_000
MOST_JUDGED_CELLS = 2_000_000  # rows × classes


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled rows, dealt out a row of each class in turn. Any number of the first are a sample of that size."""

    rows: Integers
    labels: Integers
    """In the order of `rows`."""
    n_classes: int

    @classmethod
    def draw(cls, labels: Integers, n_classes: int, rng: np.random.Generator) -> "Sample":
        """The label -1 is passed over. Every class must have a row."""
        labelled = np.flatnonzero(labels >= 0)
        turns = np.empty(len(labelled))
        for members in shuffled_by_class(labels[labelled], rng):
            turns[members] = np.arange(len(members)) + rng.random(len(members))
        rows = labelled[np.argsort(turns)]
        return cls(rows, labels[rows], n_classes)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def judged(self) -> slice:
        """The rows by which the experts are weighed."""
        return slice(0, min(len(self), MOST_JUDGED_ROWS, max(MOST_JUDGED_CELLS // self.n_classes, 2 * self.n_classes)))

    def stands_for(self, first: slice) -> Floats:
        """For each of the first rows, the number of rows of its class that it stands for."""
        labels = self.labels[first]
        return np.bincount(self.labels)[labels] / np.bincount(labels)[labels]
