"""The data as the audit examines it: all numbers, and only the classes that have rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from imbfw.core.base import limits
from imbfw.core.base.arrays import Integers, Matrix, dense
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.dataset import UNLABELLED, Data
from imbfw.core.data.scaling import looks_like_counts
from imbfw.core.data.task import View
from imbfw.core.ensemble.fitting import check_classes
from imbfw.core.neighbours.degenerate import repeated_rows, zero_rows
from imbfw.core.reading.encoding import encoded_view

MOST_NODE_CLASS_PAIRS = 300_000_000


@dataclass(frozen=True, eq=False)
class Subject:
    data: Data
    view: View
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
        return cls(data, encoded_view(data, np.arange(len(data))), labels, tuple(data.classes[at] for at in present))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def features(self) -> Matrix:
        return self.view.features

    @property
    def unit(self) -> str:
        return "row" if self.data.graph is None else "node"

    @cached_property
    def sizes(self) -> Integers:
        return self.data.class_sizes[self.data.class_sizes > 0]

    @cached_property
    def zero_rows(self) -> Integers:
        """With text, those in which every cell is empty."""
        if self.view.blocks is None:
            return np.empty(0, np.int64) if self.data.structural_features else zero_rows(self.features)
        cells = self.data.features
        gaps = np.flatnonzero(np.isnan(dense(cells[:, [0]])))
        return gaps[np.isnan(dense(cells[gaps])).all(axis=1)]

    @cached_property
    def repeats(self) -> list[Integers]:
        """The groups of rows with the same cells, largest first. Features would not show a rare word that differs."""
        if self.data.structural_features:
            return []
        cells, ones = self.data.features, np.ones((len(self), 1))
        if not any(column.categories for column in self.data.columns or ()):
            return repeated_rows(cells)
        # The first category has the code 0, and yet its row is not empty.
        groups = repeated_rows(sparse.hstack([cells, ones]) if sparse.issparse(cells) else np.hstack([cells, ones]))
        is_zero = np.isin([group[0] for group in groups], self.zero_rows)
        return [group for group, zero in zip(groups, is_zero, strict=True) if not zero]

    @cached_property
    def conflicting(self) -> np.ndarray:
        """For each group of `repeats`, whether its labels differ."""
        known = (labels[labels != UNLABELLED] for labels in map(self.labels.take, self.repeats))
        return np.array([bool(len(labels)) and labels.min() < labels.max() for labels in known], bool)

    @cached_property
    def blank_rows(self) -> Integers:
        """Rows that nothing can be said of. Among counts a row of zeros is empty; among measurements it is a value."""
        if (
            self.data.graph is not None
            or not len(self.zero_rows)
            or not (self.view.blocks or looks_like_counts(self.features))
        ):
            return np.empty(0, np.int64)
        labels = self.labels[self.zero_rows]
        whole_class = np.bincount(labels[labels != UNLABELLED], minlength=len(self.sizes)) == self.sizes
        return self.zero_rows[(labels == UNLABELLED) | ~whole_class[labels]]
