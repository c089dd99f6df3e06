"""The weighting strategies of Wang et al. (2022)."""

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Floats
from imbfw.core.components.sampler import Sampler
from imbfw.core.data.task import LabelledPart
from imbfw.core.neighbours.ldi import training_ldi


class Uniform(Sampler):
    """Every row counts the same."""

    def weights(self, train: LabelledPart) -> Floats:
        return np.ones(len(train))


class W1(Sampler):
    """N / N_c: every class counts the same."""

    def weights(self, train: LabelledPart) -> Floats:
        return len(train) / train.class_sizes[train.labels]


class W2(Sampler):
    """exp(LDI): nodes among other classes count for more."""

    hops: int = Field(default=1, ge=1, le=16)
    """How far the neighbourhood of the LDI reaches."""

    def weights(self, train: LabelledPart) -> Floats:
        return np.exp(training_ldi(train, self.hops))


class W3(W2):
    """W1 · W2: rare classes and nodes among other classes count for more."""

    def weights(self, train: LabelledPart) -> Floats:
        return W1().weights(train) * super().weights(train)
