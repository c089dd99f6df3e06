from dataclasses import replace
from typing import ClassVar

from pydantic import Field
from scipy import sparse

from imbfw.core.base.errors import ImbfwError
from imbfw.core.data.task import View
from imbfw.core.training.diffusion import diffuse
from imbfw.plugins.backbones.mlp import MLP
from imbfw.plugins.backbones.stack import Rate

MOST_FILLED_CELLS = 1_000_000_000


class Diffusion(MLP):
    """IceBerg's backbone (Li et al., 2025): a perceptron on features that were spread over the graph beforehand.

    They are H after `steps` rounds of H ← (1 − restart) Â H + restart · X, from H = X.
    """

    takes_edge_weights: ClassVar[bool] = True

    hidden: int = Field(default=128, ge=1, le=16_384)
    """The width of each hidden layer."""
    dropout: Rate = 0.5
    """The share of each hidden layer's values that is dropped in training."""
    input_dropout: Rate = 0.0
    """The same for the features."""
    steps: int = Field(default=20, ge=1, le=1000)
    """How far the features spread."""
    restart: float = Field(default=0.1, ge=0, le=1)
    """How much of its own features a node takes back in each round."""

    def check(self, view: View) -> None:
        rows, columns = view.features.shape
        if sparse.issparse(view.features) and rows * columns > MOST_FILLED_CELLS:
            raise ImbfwError(
                f"diffusion would fill in {rows:,} × {columns:,} sparse features, which takes "
                f'{rows * columns * 4e-9:,.0f} GB. Use the backbone "sgc" or "gcn", which keep them sparse.'
            )

    def input_view(self, view: View) -> View:
        return view.cached(
            ("diffused", self.steps, self.restart),
            lambda: replace(view, features=diffuse(view, view.features, self.restart, self.steps)),
        )
