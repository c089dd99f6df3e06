"""The interface of an expert, and the examples that it learns from."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.seeds import generator
from imbfw.core.components.component import Component
from imbfw.core.data.splitting import inner_splits
from imbfw.core.data.task import LabelledPart
from imbfw.core.ensemble.representation import Representation, Rows

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Examples:
    """Training rows under an expert's representation. Every class has one."""

    rows: Rows
    representation: Representation
    labels: Integers
    n_classes: int
    seed: int
    sample_weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def x(self) -> Matrix:
        return self.rows[self.representation]

    @cached_property
    def class_sizes(self) -> Integers:
        return np.bincount(self.labels, minlength=self.n_classes)

    @cached_property
    def one_hot(self) -> Floats:
        return (self.labels[:, None] == np.arange(self.n_classes)).astype(np.float32)

    def balanced(self, power: float) -> Floats:
        """The sample weights over their class's total to this power, with a mean of 1."""
        weights = np.bincount(self.labels, self.sample_weights)[self.labels] ** -float(power)
        weights = weights if self.sample_weights is None else weights * self.sample_weights
        return weights / weights.mean()

    @cached_property
    def weights(self) -> Floats:
        """Halfway to balancing the classes."""
        return self.balanced(0.5)

    @cached_property
    def targets(self) -> Floats:
        """`one_hot`, centred."""
        return (self.one_hot - self.weights @ self.one_hot / len(self)).astype(np.float32)

    def correlation(self, scores: Floats) -> float:
        """Of [rows, classes] scores with the labels, under `weights`: a quick way to rank settings."""
        weights = self.weights.astype(np.float32)
        centred = scores - weights @ scores / len(self)
        centred -= centred.mean(axis=1, keepdims=True)
        spread = np.sqrt(weights @ np.einsum("ij,ij->i", centred, centred))
        return float(weights @ np.einsum("ij,ij->i", centred, self.targets) / spread) if spread else 0.0

    def splits(self, count: int, purpose: object = 0) -> list[tuple[Integers, Integers]]:
        """The rows to keep and to leave out in each inner fold. They respect time and groups."""
        part = LabelledPart(self.rows.view, self.rows.positions, self.labels, self.n_classes)
        return inner_splits(part, count, generator(self.seed, "folds", str(purpose)))

    def apart(self, kept: Integers | slice, left: Integers | slice) -> tuple["Examples", "Examples"]:
        """Both sides of a split, under representations that know no label of these rows but those that are kept."""
        if not any(one.reads_labels for one in self.representation.lineage):
            return self.take(kept), self.take(left)
        hidden = self.rows.view.ids[np.delete(self.rows.positions, kept)]
        unaware = replace(
            self, rows=Rows(self.rows.view, self.rows.positions, self.rows.context.without_labels_of(hidden))
        )
        return unaware.take(kept), unaware.take(left)

    def take(self, some: Integers | slice) -> "Examples":
        weights = None if self.sample_weights is None else self.sample_weights[some]
        return replace(self, rows=self.rows.take(some), labels=self.labels[some], sample_weights=weights)


class Member(NamedTuple):
    """A fitted expert."""

    expert: "Expert"
    """With any settings that it chose. Fitted again, it keeps them."""
    learnt: Arrays
    held_out: Floats
    """[outputs, first training rows, classes]: each row's scores, made without its label."""

    def predict(self, rows: Rows) -> Floats:
        """[outputs, rows, classes]."""
        scores = np.asarray(self.expert.predict(self.learnt, rows))
        shape = (len(rows), self.held_out.shape[2])
        if scores.shape[-2:] != shape or scores.ndim > 3 or not np.isfinite(scores).all():
            raise ImbfwError(f'the expert "{self.expert.use}" must give finite scores in the shape {shape}.')
        return scores if scores.ndim == 3 else scores[None]


class Expert(Component):
    """A model that takes part in `auto` and in the audit. Write `fit` and `scores`."""

    kind: ClassVar[str] = "expert"

    piloted: ClassVar[bool] = True
    """Whether a trial on a few rows may show that it is not worth fitting on many."""

    representation: Representation | None = None
    """What it learns from; by default, what suits the data."""
    most_rows: int = Field(default=100_000, ge=2)
    """The most rows to train on, which bounds its cost. Rare classes are kept whole."""

    @abstractmethod
    def fit(self, train: Examples) -> Arrays:
        """Learn from `train.x` and `train.labels`, and draw at random from `train.seed` alone."""

    @abstractmethod
    def scores(self, learnt: Arrays, x: Matrix) -> Floats:
        """[rows, classes], higher for likelier, on any scale. Several outputs are [outputs, rows, classes]."""

    def variants(self, offered: Sequence[Representation], rows: Rows) -> list[Self]:
        """Itself on each of the representations that it suits, if any. The first of `offered` is the plainest."""
        return [self.on(offered[0])]

    def predict(self, learnt: Arrays, rows: Rows) -> Floats:
        """`scores`, for an expert that needs more of the rows than their matrix."""
        return self.scores(learnt, rows[self.input])

    def cross_fit(self, train: Examples) -> Member:
        """`fit`, with held-out scores: out of fold, unless the expert has a quicker way."""
        member, splits = Member(self, self.fit(train), np.empty((0, 0, train.n_classes))), train.splits(FOLDS)
        held_out = np.zeros((len(member.predict(train.rows.take(slice(1)))), len(train), train.n_classes), np.float32)
        for kept, left in splits:
            held_out[:, left] = self._scores_apart(*train.apart(kept, left))
        return member._replace(held_out=held_out)

    def on(self, representation: Representation, **settings: Any) -> Self:
        """A copy on this representation, with these settings where the user gave none."""
        unset = {key: value for key, value in settings.items() if key not in self.model_fields_set}
        return self.model_copy(update={"representation": representation, **unset})

    @property
    def input(self) -> Representation:
        assert self.representation is not None, "`variants` gives it one"
        return self.representation

    @property
    def words(self) -> str:
        """What a sentence calls it."""
        return self.use

    @property
    def reads_edges(self) -> bool:
        """Whether `predict` works on every node, whichever are asked for."""
        return False

    @property
    def reads_predictions(self) -> bool:
        return any(one.reads_predictions for one in self.input.lineage)

    @property
    def reads_labels(self) -> bool:
        return any(one.reads_labels for one in self.input.lineage)

    def _scores_apart(self, train: Examples, left: Examples) -> Floats:
        """A class that these training rows lack gets each row's lowest score."""
        present, labels = np.unique(train.labels, return_inverse=True)
        if len(present) < 2:
            return np.zeros((1, len(left), train.n_classes))
        learnt = self.fit(replace(train, labels=labels, n_classes=len(present)))
        scores = Member(self, learnt, np.empty((0, 0, len(present)))).predict(left.rows)
        filled = np.repeat(scores.min(axis=2, keepdims=True), train.n_classes, axis=2)
        filled[:, :, present] = scores
        return filled


class CrossFitted(Expert):
    """An expert whose fit yields held-out scores by itself, as by a closed form. Write `cross_fit` and `scores`."""

    @abstractmethod
    def cross_fit(self, train: Examples) -> Member: ...

    def fit(self, train: Examples) -> Arrays:
        return self.cross_fit(train).learnt
