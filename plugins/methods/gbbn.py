from dataclasses import replace

import numpy as np
from pydantic import Field
from torch import Tensor

from imbfw.core.base.arrays import Arrays
from imbfw.core.components.sampler import Sampler
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.core.training.batch import Batch, Output, Weights
from imbfw.core.training.loss import Loss
from imbfw.plugins.losses.ifl import IFL
from imbfw.plugins.methods.gnn import GNN
from imbfw.plugins.samplers.weights import W1


class GBBN(GNN):
    """Graph bilateral-branch network (Wang et al., 2022): one branch on the graph, and one with its edges dropped.

    The upper branch takes the training nodes u, and the lower a sampler's draw r. With α = 1 − e / E, the logits are
    z = α upper[u] + (1 − α) lower[r], and the loss is α L(z, y_u) + (1 − α) L(z, y_r). Prediction averages the two.
    """

    loss: Loss = IFL()
    """L."""
    sampler: Sampler = W1()
    """The odds of each node's being drawn for the lower branch."""
    drop_edge: float = Field(default=1.0, ge=0, le=1)
    """The share of the edges that the lower branch loses: afresh in each epoch, and by one fixed draw in prediction."""

    def initial_weights(self, n_features: int, n_classes: int, rng: np.random.Generator) -> Arrays:
        return {
            f"{branch}.{name}": weight
            for branch in ("upper", "lower")
            for name, weight in self.backbone.initial_weights(n_features, n_classes, rng).items()
        }

    def step(self, weights: Weights, batch: Batch) -> Tensor:
        drawn = batch.drawn(self.sampler)
        upper, lower = self._branch("upper", weights, batch), self._branch("lower", weights, self._thinned(drawn))
        alpha = 1 - batch.progress
        mixed = Output(lower.logits.lerp(upper.logits, alpha), lambda: lower.hidden.lerp(upper.hidden, alpha))
        return self.loss.terms(mixed, drawn).lerp(self.loss.terms(mixed, batch), alpha).mean()

    def output(self, weights: Weights, batch: Batch) -> Output:
        upper, lower = self._branch("upper", weights, batch), self._branch("lower", weights, self._thinned(batch))
        return Output((upper.logits + lower.logits) / 2, lambda: (upper.hidden + lower.hidden) / 2)

    def _branch(self, branch: str, weights: Weights, batch: Batch) -> Output:
        own = {name.removeprefix(f"{branch}."): weight for name, weight in weights.items() if name.startswith(branch)}
        return self.backbone.forward(own, batch)

    def _thinned(self, batch: Batch) -> Batch:
        if self.drop_edge == 1:
            return replace(batch, subgraph=batch.subgraph.edge_free)
        subgraph, graph = batch.subgraph, batch.subgraph.view.edges
        if not batch.training:
            thinned = subgraph.view.cached(
                ("thinned", self.drop_edge), lambda: graph.thinned(self.drop_edge, np.random.default_rng(0))
            )
            return replace(batch, subgraph=subgraph.over(thinned))
        latest: dict[int, Neighbourhood] = batch.kept("thinned", dict)
        if batch.epoch not in latest:
            latest.clear()
            latest[batch.epoch] = graph.thinned(self.drop_edge, batch.rng)
        return replace(batch, subgraph=subgraph.over(latest[batch.epoch]))
