import numpy as np
from pydantic import Field
from torch import Tensor

from imbfw.core.base.arrays import Floats
from imbfw.core.data.task import LabelledPart
from imbfw.core.training.batch import Batch, Output
from imbfw.core.training.diffusion import diffuse
from imbfw.core.training.loss import Loss, Wrapper
from imbfw.plugins.losses.focal import Focal


class ReNode(Wrapper):
    """ReNode (Chen et al., 2021): less weight for labels that lie near the labels of other classes.

    A node's conflict is the mass of other classes that reaches it by two rounds of personalised PageRank. Its weight
    falls with the rank of that, along a cosine from `highest` to `lowest`. An augmenter's nodes get their mean.
    """

    base: Loss = Focal(gamma=0)
    """The loss that is weighted; by default cross-entropy times the mean class size over the node's."""
    restart: float = Field(default=0.15, ge=0.01, lt=1)
    """PageRank's chance of restarting."""
    lowest: float = Field(default=0.5, ge=0)
    """The weight of the node of most conflict."""
    highest: float = Field(default=1.5, gt=0)
    """The weight of the node of least conflict."""

    def terms(self, output: Output, batch: Batch) -> Tensor:
        real = batch.real.train
        ranks = real.cached(("conflict ranks", self.restart), lambda: self._ranks(real))
        ranks = np.append(ranks, 0.5).take(batch.target_positions, mode="clip")
        weights = self.lowest + (self.highest - self.lowest) * (1 + np.cos(np.pi * ranks)) / 2
        return self.base.terms(output, batch) * batch.tensor(weights)

    def _ranks(self, train: LabelledPart) -> Floats:
        """From 0 to 1."""
        mass = np.zeros((len(train.view), train.n_classes), np.float32)
        mass[train.rows, train.labels] = 1 / train.class_sizes[train.labels]
        reached = diffuse(train.view, diffuse(train.view, mass, self.restart), self.restart)[train.rows]
        reached[np.arange(len(train)), train.labels] = 0
        return np.argsort(np.argsort(reached.sum(axis=1), kind="stable")) / (len(train) - 1)
