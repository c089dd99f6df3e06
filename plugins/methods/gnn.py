from torch import Tensor

from imbfw.core.training.backbone import Backbone
from imbfw.core.training.batch import Batch, Weights
from imbfw.core.training.loss import Loss
from imbfw.core.training.method import GraphMethod
from imbfw.plugins.backbones.gcn import GCN
from imbfw.plugins.losses.cross_entropy import CrossEntropy


class GNN(GraphMethod):
    """A graph network, trained on the mean loss over the training nodes."""

    backbone: Backbone = GCN()
    """The network."""
    loss: Loss = CrossEntropy()
    """What training minimises."""

    def step(self, weights: Weights, batch: Batch) -> Tensor:
        return self.terms(weights, batch).mean()
