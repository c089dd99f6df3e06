from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix
from imbfw.core.committee.representation import Kind
from imbfw.core.components.component import Settings


@dataclass(frozen=True, eq=False)
class Lesson:
    """Training rows under an expert's representation."""

    rows: Matrix
    labels: Integers
    n_classes: int
    seed: int

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def one_hot(self) -> Floats:
        return (self.labels[:, None] == np.arange(self.n_classes)).astype(np.float32)

    @cached_property
    def weights(self) -> Floats:
        """Of mean 1, and halfway to balancing the classes."""
        weights = np.bincount(self.labels)[self.labels] ** -0.5
        return weights / weights.mean()

    @cached_property
    def targets(self) -> Floats:
        """`one_hot`, centred."""
        return (self.one_hot - self.weights @ self.one_hot / len(self)).astype(np.float32)

    def merit(self, scores: Floats) -> float:
        """The weighted correlation of [rows, classes] scores with the labels: a quick way to rank settings."""
        weights = self.weights.astype(np.float32)
        centred = scores - weights @ scores / len(self)
        centred -= centred.mean(axis=1, keepdims=True)
        spread = np.sqrt(weights @ np.einsum("ij,ij->i", centred, centred))
        return float(weights @ np.einsum("ij,ij->i", centred, self.targets) / spread) if spread else 0.0


class Trained(NamedTuple):
    expert: "Expert"
    """With the settings that it chose. Fitted again, it keeps them."""
    learnt: Arrays
    scores: Floats
    """[opinions, training rows, classes], each row's made without its own label."""


class Expert(Settings):
    """A model with one or more opinions: scores for each class, higher for likelier, on any scale."""

    name: ClassVar[str]
    words: ClassVar[str]
    most_rows: ClassVar[int]

    representation: Kind

    @abstractmethod
    def fit(self, lesson: Lesson) -> Trained: ...

    @abstractmethod
    def scores(self, learnt: Arrays, rows: Matrix) -> Floats:
        """[opinions, rows, classes] for rows that it was not fitted on."""
