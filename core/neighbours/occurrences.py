"""How often each training row is a neighbour of each class: what voters learn from."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from imbfw.core import ops
from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.neighbourhood import Neighbourhood

if TYPE_CHECKING:
    from imbfw.core.neighbours.lookup import Lookup, Queries

FEWEST_FOR_THREADS = 50_000  # entries of the lists


@dataclass(frozen=True, eq=False)
class Occurrences:
    """With `weights`, a row counts as its weight in everything but `total`. Voters share the arrays: change none."""

    lists: "Neighbourhood | Queries"
    """Each training row's neighbours among the other training rows, or the search that will find them."""
    labels: Integers
    n_classes: int
    weights: Floats | None = None
    recall: float | None = None
    """Where the lists come from an approximate search, the share of the true neighbours in a sample of them."""

    @property
    def neighbours(self) -> Neighbourhood:
        return self.lists if isinstance(self.lists, Neighbourhood) else self.lists.neighbours

    @property
    def lookup(self) -> "Lookup":
        """For lists of another length, and for distances beyond the lists."""
        if isinstance(self.lists, Neighbourhood):
            raise ImbfwError("this voter searches beyond the neighbour lists, and was given those alone.")
        return self.lists.lookup

    @cached_property
    def by_class(self) -> Floats:
        """[rows, classes] N_c: the number of rows of each class that have this row as a neighbour."""
        indices, shape = self.neighbours.indices, (len(self.labels), self.n_classes)
        if self.weights is None and len(indices) >= FEWEST_FOR_THREADS:
            return ops.occurrence_counts(indices[:, None], self._owner_labels, shape[1], shape[0]).astype(np.float64)
        return self._tally(indices * self.n_classes + self._owner_labels, shape)

    @cached_property
    def total(self) -> Integers:
        """N: the number of lists that a row is in."""
        return np.bincount(self.neighbours.indices, minlength=len(self.labels))

    @cached_property
    def good(self) -> Floats:
        """Occurrences in the lists of the row's own class."""
        return self.by_class.take(self._own_cells)

    @cached_property
    def bad(self) -> Floats:
        """Occurrences in the lists of other classes' rows."""
        return self._weighted_total - self.good

    @cached_property
    def own(self) -> Floats:
        """[rows, classes]: 1 under each row's label."""
        return self.under_own_label(1.0 if self.weights is None else self.weights)

    def with_self(self) -> Floats:
        """A new [rows, classes] array of N⁺: `by_class`, with each row counted as its own neighbour too."""
        return self.add_under_own_label(self.by_class.copy(), 1.0 if self.weights is None else self.weights)

    @cached_property
    def total_with_self(self) -> Floats:
        """The row sums of `with_self`."""
        return self._weighted_total + (1.0 if self.weights is None else self.weights)

    @cached_property
    def class_sizes(self) -> Floats:
        return np.bincount(self.labels, self.weights, self.n_classes).astype(np.float64)

    @cached_property
    def prior(self) -> Floats:
        return self.class_sizes / self.class_sizes.sum()

    @cached_property
    def class_to_class(self) -> Floats:
        """T[a, b]: how often a row of class a is a neighbour of a row of class b."""
        cells = (self.labels * self.n_classes).take(self.neighbours.indices)
        cells += self._owner_labels
        return self._tally(cells, (self.n_classes, self.n_classes))

    def under_own_label(self, values: float | Floats) -> Floats:
        """[rows, classes] of zeros, but for each row's value under its label."""
        table = np.zeros(len(self.labels) * self.n_classes)
        table[self._own_cells] = values
        return table.reshape(-1, self.n_classes)

    def add_under_own_label(self, table: Floats, values: float | Floats) -> Floats:
        """Changes the table, which must be contiguous, in place, and returns it."""
        table.reshape(-1)[self._own_cells] += values
        return table

    @cached_property
    def _own_cells(self) -> Integers:
        return np.arange(0, len(self.labels) * self.n_classes, self.n_classes) + self.labels

    @cached_property
    def _owner_labels(self) -> Integers:
        return np.repeat(self.labels, self.neighbours.degrees)

    @cached_property
    def _weighted_total(self) -> Floats:
        return self.total.astype(np.float64) if self.weights is None else self.by_class.sum(axis=1)

    def _tally(self, cells: Integers, shape: tuple[int, int]) -> Floats:
        """Adds each entry of the lists to its cell of a table, at the weight of the list's owner."""
        weights = None if self.weights is None else np.repeat(self.weights, self.neighbours.degrees)
        return np.bincount(cells, weights, shape[0] * shape[1]).astype(np.float64, copy=False).reshape(shape)
