import math

from pydantic import Field
from torch import Tensor

from imbfw.core.training.batch import Batch, Weights
from imbfw.core.training.loss import Loss
from imbfw.plugins.losses.ifl import IFL
from imbfw.plugins.losses.triplet import TripletMining
from imbfw.plugins.methods.gnn import GNN


class GML(TripletMining, GNN):
    """Graph metric learning (Wang et al., 2022): the loss plus a triplet penalty that fades out.

    The penalty's weight is ½ cos(π e / E) + ½ + ε while e < ρ E, and ε afterwards.
    """

    loss: Loss = IFL()
    """The classification loss."""
    rho: float = Field(default=0.3, ge=0, le=1)
    """The share of the epochs in which the triplets weigh much."""
    epsilon: float = Field(default=0.001, ge=0)
    """Their weight afterwards."""

    def triplet_weight(self, progress: float) -> float:
        return self.epsilon + (math.cos(math.pi * progress) / 2 + 0.5 if progress < self.rho else 0)

    def step(self, weights: Weights, batch: Batch) -> Tensor:
        output = self.backbone.forward(weights, batch)
        return self.loss.terms(output, batch).mean() + self.triplet_weight(batch.progress) * self.penalty(output, batch)
