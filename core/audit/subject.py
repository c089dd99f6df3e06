"""The data as the audit examines it: all numbers, and only the classes that have rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imbfw.core.base import limits
from imbfw.core.base.arrays import Integers, Matrix, compact
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import UNLABELLED, Data
from imbfw.core.data.scaling import looks_like_counts
from imbfw.core.ensemble.fitting import check_classes
from imbfw.core.neighbours.degenerate import repeated_rows, zero_rows
from imbfw.core.reading.encoding import Encoding, needs_encoding

MOST_NODE_CLASS_PAIRS = 300_000_000


@dataclass(frozen=True, eq=False)
class Subject:
    data: Data
    features: Matrix
    labels: Integers
    classes: tuple[str, ...]

    @classmethod
    def of(cls, data: Data, name: str) -> "Subject":
        present = np.flatnonzero(data.class_sizes)
        if len(present) < 2:
            found = f'a single class, "{data.classes[present[0]]}"' if len(present) else "no labelled row"
            raise ImbfwError(f"{name} has {found}. An audit needs at least two classes.")
        check_classes(len(present))
        if data.graph is not None:
            limits.check_count(name, len(data) * len(present), MOST_NODE_CLASS_PAIRS, "nodes × classes")
        labels = np.where(data.labels == UNLABELLED, UNLABELLED, np.searchsorted(present, data.labels))
        features = data.features
        if needs_encoding(data):
            features = compact(Encoding.fit(data, np.arange(len(data))).apply(data))
        return cls(data, features, labels, tuple(data.classes[at] for at in present))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def unit(self) -> str:
        return "row" if self.data.graph is None else "node"

    @cached_property
    def sizes(self) -> Integers:
        return self.data.class_sizes[self.data.class_sizes > 0]

    @cached_property
    def zero_rows(self) -> Integers:
        return np.empty(0, np.int64) if self.data.structural_features else zero_rows(self.features)

    @cached_property
    def repeats(self) -> list[Integers]:
        """The groups of rows with the same features, largest first."""
        return [] if self.data.structural_features else repeated_rows(self.features)

    @cached_property
    def conflicting(self) -> np.ndarray:
        """For each group of `repeats`, whether its labels differ."""
        known = (labels[labels != UNLABELLED] for labels in map(self.labels.take, self.repeats))
        return np.array([bool(len(labels)) and labels.min() < labels.max() for labels in known], bool)

    @cached_property
    def blank_rows(self) -> Integers:
        """Rows that nothing can be said of. Among counts a row of zeros is empty; among measurements it is a value."""
        if self.data.graph is not None or not len(self.zero_rows) or not looks_like_counts(self.features):
            return np.empty(0, np.int64)
        labels = self.labels[self.zero_rows]
        whole_class = np.bincount(labels[labels != UNLABELLED], minlength=len(self.sizes)) == self.sizes
        return self.zero_rows[(labels == UNLABELLED) | ~whole_class[labels]]
