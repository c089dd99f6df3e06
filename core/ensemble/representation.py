"""The interface of a representation, and the rows that it is made from."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.component import Component
from imbfw.core.components.method import Method
from imbfw.core.data.task import Cache, Part, View

MOST_KEPT_ROWS = 100_000  # a larger view keeps only the matrices that need every node


class Representation(Component):
    """Turns rows into the matrix that an expert learns from. One that builds on another holds that as a setting."""

    kind: ClassVar[str] = "representation"

    transductive: ClassVar[bool] = False
    """`fit` gets every row of the view, and not the training rows alone. All splits of a graph then share the work."""
    reads_edges: ClassVar[bool] = False
    """`transform` gets every node at once."""
    reads_labels: ClassVar[bool] = False
    """It reads `rows.known_labels`. No row's values may depend on its own label."""
    reads_predictions: ClassVar[bool] = False
    """It reads `rows.probabilities`."""

    def fit(self, rows: "Rows") -> Arrays:
        """All that `transform` needs. It is saved with a model."""
        return {}

    @abstractmethod
    def transform(self, learnt: Arrays, rows: "Rows") -> Matrix:
        """[rows, columns], dense or CSR, from `rows.features`, `rows.view`, or `rows[another representation]`."""

    @property
    def words(self) -> str:
        """What a sentence calls it."""
        return self.use

    @property
    def lineage(self) -> Iterator["Representation"]:
        """Itself, and all that it builds on."""
        yield self
        for _, value in self:
            for one in value if isinstance(value, tuple) else [value]:
                yield from one.lineage if isinstance(one, Representation) else ()

    @staticmethod
    def extended(method: Method, representations: tuple["Representation", ...]) -> Any:
        """What fits and predicts for a method with the setting `representation`."""
        from imbfw.core.ensemble.represented import Represented

        return Represented(method, representations)


@dataclass(frozen=True, eq=False)
class Context(Cache):
    """What the representations of one ensemble share."""

    known_ids: Integers
    known_labels: Integers
    """The labels that representations may read, beside their rows' ids."""
    n_classes: int
    device: str = "cpu"
    learnt: dict[str, Arrays] = field(default_factory=dict)
    """By the `repr` of each representation."""
    train: Part | None = None
    """What a representation is fitted on at its first use; None in prediction."""
    first_round: Callable[["Rows"], Floats] | None = None

    def rows(self, part: Part) -> "Rows":
        return Rows(part.view, part.rows, self)

    def without_labels_of(self, ids: Integers) -> "Context":
        """And without what was learnt from them."""
        kept = ~np.isin(self.known_ids, ids)
        learnt = {
            key: arrays for key, arrays in self.learnt.items() if key not in self.cached("label readers", set[str])
        }
        return replace(self, known_ids=self.known_ids[kept], known_labels=self.known_labels[kept], learnt=learnt)

    def learnt_by(self, representation: Representation) -> Arrays:
        key, train = repr(representation), self.train
        if key not in self.learnt and train is not None:
            if _is_shared(representation):
                for source in list(representation.lineage)[1:]:
                    self.learnt_by(source)
                everyone = self.rows(train).everyone
                self.learnt[key] = train.view.cached(("learnt", key), lambda: representation.fit(everyone))
            else:
                rows = self.rows(train)
                self.learnt[key] = representation.fit(rows.everyone if representation.transductive else rows)
            if _is_labelled(representation):
                self.cached("label readers", set[str]).add(key)
        return self.learnt.get(key, {})


@dataclass(frozen=True, eq=False)
class Rows(Cache):
    """Some rows of a view. `rows[representation]` is their matrix; do not change it."""

    view: View
    positions: Integers
    context: Context
    _within: "tuple[Rows, Integers | slice] | None" = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, representation: Representation) -> Matrix:
        return self.cached(repr(representation), lambda: self._matrix(representation))

    @property
    def features(self) -> Matrix:
        return self.view.features if self is self.everyone else self.view.features[self.positions]

    @property
    def everyone(self) -> "Rows":
        """All rows of the view."""
        return self.context.cached(self.view, lambda: Rows(self.view, np.arange(len(self.view)), self.context))

    @cached_property
    def known_labels(self) -> Integers:
        """Each row's label if the ensemble may know it, or else -1."""
        view, context = self.view, self.context
        if view.known_labels is not None:
            return view.known_labels[self.positions]
        order, ids = np.argsort(context.known_ids), view.ids[self.positions]
        places = order[np.searchsorted(context.known_ids, ids, sorter=order).clip(max=len(order) - 1)]
        return np.where(context.known_ids[places] == ids, context.known_labels[places], -1)

    @cached_property
    def probabilities(self) -> Floats:
        """[rows, classes], by the ensemble of the experts that read neither these nor any labels."""
        if self.context.first_round is None:
            raise ImbfwError("an expert that learns from the predictions of others needs another expert beside it.")
        return self.context.first_round(self)

    def take(self, some: Integers | slice) -> "Rows":
        """They inherit the matrices that have been made."""
        return Rows(self.view, self.positions[some], self.context, (self, some))

    def _matrix(self, representation: Representation) -> Matrix:
        if self._within and repr(representation) in self._within[0]._kept:
            return self._within[0][representation][self._within[1]]
        if self is not self.everyone:
            if representation.reads_edges or (_is_shared(representation) and len(self.view) <= MOST_KEPT_ROWS):
                return self.everyone[representation][self.positions]
        elif _is_shared(representation):
            learnt = [array for one in representation.lineage for array in self.context.learnt_by(one).values()]
            latest: list = self.view.cached(("matrix", repr(representation)), list)
            if not latest or len(learnt) != len(latest[0]) or not all(map(np.array_equal, learnt, latest[0])):
                latest[:] = learnt, self._made(representation)
            return latest[1]
        return self._made(representation)

    def _made(self, representation: Representation) -> Matrix:
        matrix = representation.transform(self.context.learnt_by(representation), self)
        if np.ndim(matrix) != 2 or matrix.shape[0] != len(self):
            raise ImbfwError(
                f'the representation "{representation.use}" must give a matrix of {len(self)} rows, '
                f"got the shape {np.shape(matrix)}."
            )
        return matrix


def _is_labelled(representation: Representation) -> bool:
    return any(one.reads_labels or one.reads_predictions for one in representation.lineage)


def _is_shared(representation: Representation) -> bool:
    """Whether it is the same in every split of a view."""
    return all(one.transductive for one in representation.lineage) and not _is_labelled(representation)
