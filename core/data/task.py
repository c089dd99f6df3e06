"""All that a method is given. Nothing here holds a test label or refers to an object that does."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, compact
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.seeds import generator
from imbfw.core.data.columns import Blocks, Cells
from imbfw.core.data.edges import Edges
from imbfw.core.data.held_out import HeldOut
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.splitting import Splitter

VALIDATION_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Cache:
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def cached[T](self, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`, computed once for this object. The key must cover everything else that it depends on."""
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]


@dataclass(frozen=True, eq=False)
class View(Cache):
    """The rows that a setting exposes, without labels. Splits share it, so its cache must stay label-free."""

    features: Matrix
    graph: Neighbourhood | None
    ids: Integers
    """Each row's position in the data set."""
    cells: Cells | None = None
    """The typed columns behind `features`, gaps and all, but for text. A category that training lacks is a gap."""
    time: Floats | None = None
    groups: Integers | None = None
    edge_list: Edges | None = None
    known_labels: Integers | None = None
    """Only when a saved model predicts: the labels that it kept or the new data brought, or -1. A method may read a
    node's neighbours' labels here, and never the node's own."""
    blocks: Blocks | None = None
    """None unless the data has text."""

    @classmethod
    def of(cls, features: Any, graph: Neighbourhood | None = None) -> "View":
        features = compact(features)
        return cls(features, graph, np.arange(features.shape[0]))

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def edges(self) -> Neighbourhood:
        """The graph, for code that cannot do without one."""
        if self.graph is None:
            raise ImbfwError("this component needs a graph, and the data is a table.")
        return self.graph

    def restricted(self, rows: Integers) -> "View":
        """Only `rows`, and the edges among them."""
        graph = None if self.graph is None else self.graph.induced(rows)
        features, edge_list = compact(self.features[rows]), self.edge_list and self.edge_list.among(rows, len(self))
        as_given = self.cells and self.cells.values is self.features
        cells = self.cells and (Cells(features, self.cells.columns) if as_given else self.cells[rows])
        time, groups, known = (_of(rows, values) for values in (self.time, self.groups, self.known_labels))
        return View(features, graph, self.ids[rows], cells, time, groups, edge_list, known, self.blocks)

    def until(self, moment: float) -> "View":
        """Without the rows and the edges that are dated later."""
        view = self
        if self.time is not None and (later := self.time > moment).any():
            view = self.restricted(np.flatnonzero(~later))
        edges = view.edge_list
        if edges is None or edges.time is None or not (later := edges.time > moment).any():
            return view
        edges = edges[np.flatnonzero(~later)]
        return replace(view, graph=Neighbourhood.from_edges(edges.ends, len(view)), edge_list=edges)

    def on_graph(self, graph: Neighbourhood) -> "View":
        """With this graph, and those of the listed edges that it still has."""
        edges = self.edge_list
        if edges is not None and edges.ends.size:
            edges = edges[np.flatnonzero(graph.matrix()[edges.ends[0], edges.ends[1]])]
        return replace(self, graph=graph, edge_list=edges)


@dataclass(frozen=True, eq=False)
class Part(Cache):
    """Some rows of a view. The methods of one split share it, and its cache."""

    view: View
    rows: Integers

    @classmethod
    def whole(cls, view: View) -> "Part":
        return cls(view, np.arange(len(view)))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def positions(self) -> Integers:
        """For each row of the view, its position in this part, or -1."""
        positions = np.full(len(self.view), -1)
        positions[self.rows] = np.arange(len(self))
        return positions

    @cached_property
    def features(self) -> Matrix:
        return compact(self.view.features[self.rows])

    def in_its_time(self) -> Self:
        """The same rows, in a view of nothing later than the last of them."""
        time = self.view.time
        if time is None or (view := self.view.until(moment := float(time[self.rows].max()))) is self.view:
            return self
        return replace(self, view=view, rows=(np.cumsum(~(time > moment)) - 1)[self.rows])

    def with_labels(self, labels: Integers, n_classes: int) -> "LabelledPart":
        labelled = LabelledPart(self.view, self.rows, labels, n_classes)
        labelled.cached("unlabelled", lambda: self)
        return labelled


@dataclass(frozen=True, eq=False)
class LabelledPart(Part):
    """Rows with their labels, numbered from 0. In a training part, every class has at least one row."""

    labels: Integers
    n_classes: int

    @property
    def unlabelled(self) -> Part:
        """The same rows. Other labellings of them share this, so label-free work belongs in its cache."""
        return self.cached("unlabelled", lambda: Part(self.view, self.rows))

    @cached_property
    def features(self) -> Matrix:
        return self.unlabelled.features

    @cached_property
    def class_sizes(self) -> Integers:
        return np.bincount(self.labels, minlength=self.n_classes)

    @cached_property
    def visible_labels(self) -> Integers:
        """A label for each row of the view: this part's, and -1 elsewhere."""
        labels = np.full(len(self.view), -1, np.int64)
        labels[self.rows] = self.labels
        return labels

    @property
    def splitter(self) -> Splitter:
        return Splitter(self.labels, _of(self.rows, self.view.time), _of(self.rows, self.view.groups))

    def take(self, positions: Integers) -> "LabelledPart":
        return LabelledPart(self.view, self.rows[positions], self.labels[positions], self.n_classes)


@dataclass(frozen=True)
class Task:
    train: LabelledPart
    validation: LabelledPart | None = None
    seed: int = 0
    device: str = "cpu"
    weights: Floats | None = None
    """How much each training row counts, if the data says so."""

    def with_validation(self) -> "Task":
        """Where there is no validation part, set aside 20% of training, if that is any row at all.

        It is stratified, holds whole groups, and is the latest where the rows have times.
        """
        if self.validation is not None:
            return self
        shares = (1 - VALIDATION_SHARE, VALIDATION_SHARE)
        return self._holding_out(*self.train.splitter.parts(shares, generator(self.seed, "validation"))) or self

    def folds(self, count: int) -> Iterator["Task"]:
        """At most `count` tasks, each validated on other training rows: `self.train.positions[task.validation.rows]`.

        They respect time and groups, and each trains on every class. So some rows may be held out in none.
        """
        pairs = self.train.splitter.folds(count, generator(self.seed, "folds"))
        return filter(None, (self._holding_out(kept, left) for kept, left in pairs))

    def _holding_out(self, kept: Integers, left: Integers) -> "Task | None":
        kept, left = self.train.splitter.with_every_class(kept, left)
        if not len(left):
            return None
        train = self.train.take(kept).in_its_time()
        return replace(self, train=train, validation=self.train.take(left), weights=_of(kept, self.weights))


@dataclass(frozen=True)
class Fitted:
    """What a method has learnt. With the method's settings, it is all that prediction needs."""

    arrays: Arrays
    info: dict[str, Any] = field(default_factory=dict)
    """JSON values."""
    held_out: HeldOut | None = field(default=None, kw_only=True)
    """From a method whose probabilities are calibrated already. It spares the fits that would make them."""


def _of(rows: Integers, values: Any) -> Any:
    return None if values is None else values[rows]
