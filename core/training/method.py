"""The base of every method that trains a graph network."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import BeforeValidator, Field
from torch import Tensor

from imbfw.core.base.arrays import Arrays, Floats
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.method import Method
from imbfw.core.data.scaling import Scale, suited_scale
from imbfw.core.data.task import Fitted, LabelledPart, Part, Task
from imbfw.core.neighbours.search import DEFAULT_SEARCH, Search
from imbfw.core.neighbours.settings import identity
from imbfw.core.training.adjacency import adjacency_type
from imbfw.core.training.augmenter import Augmenter
from imbfw.core.training.backbone import Backbone
from imbfw.core.training.batch import Batch, Output, Weights
from imbfw.core.training.edge_weights import weighted, weights_of
from imbfw.core.training.loss import Loss, RowWeighted
from imbfw.core.training.plan import Plan, is_large, is_large_table
from imbfw.core.training.preparation import Preparation
from imbfw.core.training.subgraph import Subgraph
from imbfw.core.training.trainer import Trainer, as_weights, repeatable

WEIGHT = "weight."
FEW_ROWS = 0.001  # on a large graph, the share of the nodes past which their neighbourhoods cover most of it
MOST_BATCH_NODES = 2_000_000


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | Mapping | Augmenter) else value


Metrics = Annotated[
    tuple[
        Literal["accuracy", "balanced_accuracy", "macro_f1", "g_mean", "average_precision", "roc_auc", "log_loss"], ...
    ],
    Field(min_length=1),
    BeforeValidator(_listed),
]


class GraphMethod(Method):
    """A subclass writes `step`. One with more than a single backbone also writes `initial_weights` and `output`."""

    count_scale: ClassVar[Scale] = "row-sum"
    sets_validation_aside: ClassVar[bool] = True

    backbone: Backbone
    loss: Loss
    augmenters: Annotated[tuple[Augmenter, ...], BeforeValidator(_listed)] = ()
    """What adds nodes and edges before each step, in this order."""
    epochs: int | None = Field(default=None, ge=1)
    """The most epochs to train. By default 1,500 of a full batch, or as many of mini-batches as make 1,500 steps."""
    batch_size: int | None = Field(default=None, ge=0)
    """The most training nodes in a step; 0 takes all. By default all, or 1,024 on a large graph."""
    fan_out: int | None = Field(default=None, ge=0)
    """The neighbours drawn for each node and layer; 0 takes all. By default all, or in mini-batches up to 10."""
    patience: int = Field(default=0, ge=0)
    """Stop after this many epochs without a better validation score; 0 never stops early."""
    select: Metrics = ("accuracy",)
    """The validation score that picks the epoch; of a list, the mean."""
    learning_rate: float | None = Field(default=None, gt=0)
    """Adam's; the backbone's own by default."""
    weight_decay: float | None = Field(default=None, ge=0)
    """The L2 penalty; the backbone's own by default."""
    decayed_layers: int | None = Field(default=None, ge=0)
    """How many layers, from the first, take the L2 penalty; all by default."""
    schedule: Literal["constant", "plateau"] = "constant"
    """`plateau` halves the learning rate after 100 epochs without a lower validation cross-entropy."""
    scale: Literal["auto", Scale] = "auto"
    """`auto` divides counts and word weights by their row sums, and standardises other features."""
    n_neighbors: int = Field(default=10, ge=1)
    """On a table, the number of nearest training rows that each row is linked to."""
    search: Search = Field(default=DEFAULT_SEARCH)  # type: ignore[assignment]
    """On a table, how those rows are found: exactly, unless this names an approximate search."""
    backend: Literal["native", "torch-sparse"] = "native"
    """What propagates values along edges."""

    @abstractmethod
    def step(self, weights: Weights, batch: Batch) -> Tensor:
        """The number to minimise for this batch."""

    def initial_weights(self, n_features: int, n_classes: int, rng: np.random.Generator) -> Arrays:
        return self.backbone.initial_weights(n_features, n_classes, rng)

    def output(self, weights: Weights, batch: Batch) -> Output:
        """In validation and prediction, and wherever a loss or an augmenter asks the network about a node."""
        return self.backbone.forward(weights, batch)

    def terms(self, weights: Weights, batch: Batch) -> Tensor:
        """The loss of each target."""
        terms = self.loss.terms(self.backbone.forward(weights, batch), batch)
        if terms.shape != batch.target_labels.shape:
            raise ImbfwError(f'the loss "{self.loss.use}" must give a term per target, got {tuple(terms.shape)}.')
        return terms

    def check(self, task: Task) -> None:
        adjacency_type(self.backend)
        view, plan, layers = task.train.view, self.plan(task.train), self.backbone.layers
        self.backbone.check(view)
        if self.backbone.edge_weight is not None:
            weights_of(view, self.backbone.edge_weight)
        if self.augmenters and not plan.is_full_batch:
            raise ImbfwError(
                f"augmenters work on the whole graph in every step, and these {len(view):,} nodes train in "
                "mini-batches. Use a sampler or a loss instead, or set batch_size = 0 and no fan_out."
            )
        if plan.fan_out and self.backbone.uses_edges and self.fan_out is None:
            reach = len(task.train) // plan.batches * (plan.fan_out + 1) ** layers
            if min(reach, len(view)) >= MOST_BATCH_NODES:
                raise ImbfwError(
                    f"with {layers} layers, each step would read millions of nodes. Lower `layers` or `batch_size`, "
                    'or use the backbone "diffusion", which reaches far at no cost per step.'
                )

    def plan(self, train: LabelledPart) -> Plan:
        large = is_large(train.view) if train.view.graph is not None else is_large_table(len(train), self.n_neighbors)
        return Plan.of(len(train), large, self.backbone.layers, self.batch_size, self.fan_out, self.epochs)

    def trainer(self, task: Task) -> tuple[Preparation, Trainer]:
        self.check(task)
        task = task.with_validation()
        key = "preparation", self.scale, self.count_scale, self.n_neighbors, identity(self.search)
        preparation = task.train.cached(key, lambda: self._preparation(task.train))
        validation = None if task.validation is None else self._input(preparation.part(task.validation))
        task = replace(task, train=self._input(preparation.training_part(task.train)), validation=validation)
        if task.weights is None:
            return preparation, Trainer(self, task)
        # In the loss itself, the weights reach whatever `step` a subclass has written.
        loss = RowWeighted(base=self.loss, weights=task.weights / (task.weights.mean() or 1))
        return preparation, Trainer(self.model_copy(update={"loss": loss}), task)

    def fit(self, task: Task) -> Fitted:
        preparation, trainer = self.trainer(task)
        weights, info = trainer.run()
        arrays = {WEIGHT + name: array for name, array in weights.items()}
        arrays |= preparation.arrays | {"class_sizes": trainer.task.train.class_sizes}
        return Fitted(arrays, info | preparation.info)

    def predict(self, fitted: Fitted, part: Part, device: str = "cpu") -> Floats:
        arrays = {name.removeprefix(WEIGHT): array for name, array in fitted.arrays.items() if name.startswith(WEIGHT)}
        class_sizes = torch.tensor(fitted.arrays["class_sizes"], dtype=torch.float32, device=device)
        with repeatable():
            prepared = self._input(Preparation.from_fitted(fitted, self.search).part(part))
            logits = self.part_logits(as_weights(arrays, device), prepared, class_sizes, device)
            return logits.double().softmax(dim=1).cpu().numpy()

    def subgraph(self, part: Part, device: str) -> Subgraph:
        settings, linked = (self.backbone.layers, device, self.backend), self.backbone.uses_edges
        return part.cached(
            ("subgraph", *settings, linked), lambda: Subgraph(part.view, part.rows, *settings, linked=linked)
        )

    def part_logits(self, weights: Weights, part: Part, class_sizes: Tensor, device: str) -> Tensor:
        """Exact. On a large graph each layer runs once over all nodes, with no copy of the features."""
        batch = Batch(self.subgraph(part, device))
        if is_large(part.view) and self.backbone.uses_edges and len(part) > FEW_ROWS * len(part.view):
            batch = Batch(replace(batch.subgraph, outputs=np.arange(len(part.view))), part.rows)
        return self.loss.adjust(self.logits(weights, batch), class_sizes)

    def logits(self, weights: Weights, batch: Batch) -> Tensor:
        with torch.no_grad():
            return self.output(weights, batch).logits

    def _preparation(self, train: LabelledPart) -> Preparation:
        with_text = train.view.blocks is not None
        scale = (
            suited_scale(train.features, self.count_scale, with_text=with_text) if self.scale == "auto" else self.scale
        )
        return Preparation.fit(train, scale, self.n_neighbors, self.search)

    def _input[P: Part](self, part: P) -> P:
        name = self.backbone.edge_weight
        view = self.backbone.input_view(part.view if name is None else weighted(part.view, name))
        return part if view is part.view else part.cached(view, lambda: replace(part, view=view))
