from typing import ClassVar

from pydantic import Field

from imbfw.core.data.scaling import Scale
from imbfw.core.training.backbone import Backbone
from imbfw.core.training.loss import Loss
from imbfw.core.training.method import Metrics
from imbfw.plugins.backbones.diffusion import Diffusion
from imbfw.plugins.losses.double_balancing import DoubleBalancing
from imbfw.plugins.methods.gnn import GNN


class IceBerg(GNN):
    """IceBerg (Li et al., 2025): double balancing on a perceptron over diffused features, with the paper's settings.

    `scale = "auto"` leaves counts and word weights as they are, which its strong weight decay needs.
    """

    count_scale: ClassVar[Scale] = "none"

    backbone: Backbone = Diffusion()
    """The network."""
    loss: Loss = DoubleBalancing()
    """What training minimises."""
    select: Metrics = ("accuracy", "macro_f1")
    """The validation score that picks the epoch; of a list, the mean."""
    learning_rate: float = Field(default=0.1, gt=0)
    """Adam's."""
    weight_decay: float = Field(default=5e-3, ge=0)
    """The L2 penalty."""
    decayed_layers: int = Field(default=1, ge=0)
    """How many layers, from the first, take the L2 penalty."""
