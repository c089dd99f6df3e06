from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Arrays, Floats, Integers, ratio
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.method import Method
from imbfw.core.components.sampler import Sampler
from imbfw.core.data.deferred import deferred
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.data.task import Fitted, LabelledPart, Part, Task, View
from imbfw.core.neighbours.given import StandIns
from imbfw.core.neighbours.occurrences import Occurrences
from imbfw.core.neighbours.settings import NeighbourSearch
from imbfw.core.neighbours.space import Space
from imbfw.core.neighbours.voter import Voter


@dataclass(frozen=True, kw_only=True)
class _FittedInMemory(Fitted):
    """Keeps the searches that other methods share."""

    space: Space
    learnt: Arrays
    prior: Floats


class KNN(NeighbourSearch, Method):
    """A vote among each row's nearest training rows, or among a node's labelled neighbours."""

    voter: Voter = Field(default="hiknn")  # type: ignore[assignment]
    """How neighbours vote."""
    class_weight: Literal["none", "balanced"] = "none"
    """With "balanced", each training row counts in inverse proportion to the size of its class."""
    sampler: Sampler | None = None
    """Each training row counts as this sampler's weight for it."""

    def model_post_init(self, context: Any) -> None:
        self.voter.check(self)

    def check(self, task: Task) -> None:
        self.check_search(task.train)

    def expect(self, train: Part) -> None:
        Space.expect(self, train, self.voter.longest_list)

    def fit(self, task: Task) -> Fitted:
        self.check(task)
        train = task.train
        if self.voter.longest_list:
            self.expect(train)
        space = Space.fit(self, train, task.device)
        k = self.n_neighbors
        occurrences = train.cached(
            (space, "occurrences", k), lambda: Occurrences(space.own.at(k), train.labels, train.n_classes)
        )
        if task.weights is not None or self.sampler or self.class_weight != "none":
            occurrences = replace(occurrences, weights=self._weights(train, occurrences, task.weights))
        info = {} if self.search.exact else {"recall": space.recall}
        learnt, prior = self.voter.learn(occurrences), occurrences.prior
        arrays = deferred(partial(_arrays, space, learnt, occurrences))
        return _FittedInMemory(arrays, info, space=space, learnt=learnt, prior=prior)

    def predict(self, fitted: Fitted, part: Part, device: str = "cpu") -> Floats:
        if not isinstance(fitted, _FittedInMemory) or fitted.space.points.device != device:
            arrays, space = fitted.arrays, Space.from_arrays(self, fitted.arrays, device)
            learnt = {name.removeprefix("voter."): arrays[name] for name in arrays if name.startswith("voter.")}
            fitted = _FittedInMemory(arrays, space=space, learnt=learnt, prior=arrays["prior"])
        shape = (len(part), len(fitted.prior))
        if not len(part):
            return np.empty(shape)
        if self.neighbours == "edges" and part.view.known_labels is not None:
            queries = fitted.space.along_known_labels(part, StandIns.from_arrays(fitted.arrays)).at(self.n_neighbors)
        else:
            queries = fitted.space.queries(part, self.n_neighbors)
        scores = np.asarray(self.voter.scores(fitted.learnt, queries))
        if scores.shape != shape or not 0 <= scores.min() <= scores.max() < np.inf:
            raise ImbfwError(f'the voter "{self.voter.use}" must give finite, non-negative scores in shape {shape}.')
        totals = np.einsum("ij->i", scores)[:, None]  # several times quicker than sum, over few classes
        if totals.all():
            return scores / totals
        return np.divide(scores, totals, out=np.tile(fitted.prior, (len(part), 1)), where=totals > 0)

    def _weights(self, train: LabelledPart, occurrences: Occurrences, given: Floats | None) -> Floats:
        weights = np.ones(len(train)) if given is None else given
        if self.class_weight == "balanced":
            weights = ratio(weights, np.bincount(train.labels, weights)[train.labels])
        if self.sampler:
            on_graph = train if train.view.graph is not None else _linked(train, occurrences.neighbours)
            weights = weights * self.sampler.checked_weights(on_graph)
        if not weights.any():
            raise ImbfwError("every training row has the weight 0. Give some class a weight above 0.")
        return weights / weights.mean()


def _arrays(space: Space, learnt: Arrays, train: Occurrences) -> Arrays:
    arrays = {**space.arrays, **{f"voter.{name}": array for name, array in learnt.items()}, "prior": train.prior}
    return arrays | StandIns.of(train).arrays if space.search.neighbours == "edges" else arrays


def _linked(train: LabelledPart, lists: Neighbourhood) -> LabelledPart:
    """A table's training rows as a graph, in which each row points at its nearest."""
    in_order: Integers = np.sort(lists.indices.reshape(len(lists), -1), axis=1)
    view = View(train.features, Neighbourhood.from_lists(in_order, None, len(lists)), train.view.ids[train.rows])
    return LabelledPart(view, np.arange(len(train)), train.labels, train.n_classes)
