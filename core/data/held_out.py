"""Labelled rows with the probabilities that a method gave them without knowing their labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from imbfw.core.base.arrays import Arrays, Floats, Integers, ratio
from imbfw.core.base.seeds import generator
from imbfw.core.data.sampling import Sample

MOST_ROWS, MOST_CELLS = 100_000, 1_000_000


def most_rows(n_classes: int) -> int:
    return min(MOST_ROWS, max(MOST_CELLS // n_classes, 2 * n_classes))


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What a decision is fitted on. The probabilities are calibrated, and a class may have no row."""

    probabilities: Floats
    """[rows, classes], of being labelled so."""
    labels: Integers
    weights: Floats
    """How many rows each stands for. Large classes are sampled, so their rows may stand for several."""
    noise_rates: Floats
    """The chance that a label is replaced by each class, whatever the row; 0 unless the method estimates it."""
    overlap: float = 0.0
    """The chance that this noise is an illusion, which classes that overlap can give."""
    new_rows: int = 0
    """How many rows will be decided on: a run's test rows, or else half as many as were fitted on."""
    positive: int | None = None
    """Of two classes, the one that matters."""
    classes: tuple[str, ...] = ()
    """Their names, for messages."""
    fuller: Callable[[], "HeldOut"] | None = None
    """From a method that has scored only a sample: the same for more rows, at a cost."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return self.probabilities.shape[1]

    @cached_property
    def shares(self) -> Floats:
        """Of each class among the rows that these stand for."""
        return np.bincount(self.labels, self.weights, self.n_classes) / self.weights.sum()

    @cached_property
    def true_probabilities(self) -> Floats:
        """Of being of each class, which differs from being labelled so where labels are wrong."""
        cleared = np.maximum(self.probabilities - self.noise_rates, 0)
        return ratio(cleared, cleared.sum(axis=1, keepdims=True))

    def bounded(self, seed: int) -> "HeldOut":
        """In single precision, and with only as many rows of the large classes as a model file should hold."""
        count = most_rows(self.n_classes)
        if len(self) <= count:
            return replace(self, probabilities=self.probabilities.astype(np.float32))
        sample = Sample.draw(self.labels, generator(seed, "held out"))
        kept = sample.positions[:count]
        probabilities, weights = self.probabilities[kept].astype(np.float32), self.weights[kept]
        return replace(
            self, probabilities=probabilities, labels=self.labels[kept], weights=weights * sample.stands_for(count)
        )

    @property
    def arrays(self) -> Arrays:
        """All but the classes' names."""
        known = {name: getattr(self, name) for name in (*_ARRAYS, *_NUMBERS) if getattr(self, name) is not None}
        return {name: np.atleast_1d(value) for name, value in known.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, classes: tuple[str, ...]) -> "HeldOut":
        known: dict[str, Any] = {name: arrays[name].item() for name in _NUMBERS if name in arrays}
        known.update((name, arrays[name]) for name in _ARRAYS)
        return cls(**known, classes=classes)


_ARRAYS, _NUMBERS = ("probabilities", "labels", "weights", "noise_rates"), ("overlap", "new_rows", "positive")
