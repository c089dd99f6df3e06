"""Which rows to keep when there are too many: the rare classes' all, and as many of the others as fit."""

from dataclasses import dataclass

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.stratify import shuffled_by_class


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows dealt out a row of each class in turn, so that any number of the first are a class-capped sample."""

    positions: Integers
    labels: Integers
    """In the order of `positions`."""

    @classmethod
    def draw(cls, labels: Integers, rng: np.random.Generator) -> "Sample":
        turns = np.empty(len(labels))
        for members in shuffled_by_class(labels, rng):
            turns[members] = np.arange(len(members)) + rng.random(len(members))
        positions = np.argsort(turns)
        return cls(positions, labels[positions])

    def __len__(self) -> int:
        return len(self.positions)

    def stands_for(self, count: int) -> Floats:
        """For each of the first `count` rows, the number of rows of its class that it stands for."""
        labels = self.labels[:count]
        return np.bincount(self.labels)[labels] / np.bincount(labels)[labels]
