"""Backbones, losses and augmenters, each tried in the real trainer beside the plainest of the other parts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from imbfw.core.base.arrays import Arrays, Floats, dense
from imbfw.core.components.component import Component
from imbfw.core.contracts.common import Check, fold_of, require, steady
from imbfw.core.data.dataset import Data
from imbfw.core.data.task import Part, Task
from imbfw.core.evaluation.folds import Fold
from imbfw.core.training.augmenter import Augmenter
from imbfw.core.training.backbone import Backbone
from imbfw.core.training.batch import Batch, Features, Output, StepState, Weights
from imbfw.core.training.loss import Loss
from imbfw.core.training.method import GraphMethod

EPOCHS = 3
WIDTH = 8


class _PlainBackbone(Backbone):
    def initial_weights(self, n_features: int, n_classes: int, rng: np.random.Generator) -> Arrays:
        return {"0.weight": rng.normal(0, 0.3, (n_features, WIDTH)), "1.weight": rng.normal(0, 0.3, (WIDTH, n_classes))}

    def layer(self, index: int, weights: Weights, values: Features, batch: Batch) -> Tensor:
        return batch.adjacency[index].propagate(batch.linear(values, weights[f"{index}.weight"], relu=index > 0))


class _PlainLoss(Loss):
    def terms(self, output: Output, batch: Batch) -> Tensor:
        return torch.nn.functional.cross_entropy(output.logits, batch.target_labels, reduction="none")


class _Host(GraphMethod):
    backbone: Backbone = _PlainBackbone()
    loss: Loss = _PlainLoss()

    def step(self, weights: Weights, batch: Batch) -> Tensor:
        return self.terms(weights, batch).mean()


def _host(component: Component) -> _Host:
    return _Host(**{"augmenters" if isinstance(component, Augmenter) else component.kind: component, "epochs": EPOCHS})


def _first_step(component: Component, data: Data) -> tuple[_Host, Weights, Batch]:
    host, fold = _host(component), fold_of(data)
    _, trainer = host.trainer(Task(fold.train, fold.validation))
    batch = next(trainer.batches(1))
    return host, trainer.weights, replace(batch, step=StepState(partial(host.output, trainer.weights), batch))


def _train_and_predict(component: Component, fold: Fold) -> Iterator[Floats]:
    host = _host(component)
    yield host.predict(host.fit(Task(fold.train, fold.validation)), fold.test)


def trains_on_sparse_features(component: Component, data: Data) -> None:
    values = dense(data.features)
    fold = fold_of(replace(data, features=sparse.csr_array(values * (values > np.quantile(values, 0.7)))))
    [probabilities] = _train_and_predict(component, fold)
    require(probabilities.shape == (len(fold.test), len(fold.classes)), "the logits need a column for each class.")
    require(np.isfinite(probabilities).all(), "the logits are not finite.")


def gives_logits_that_every_weight_affects(backbone: Backbone, data: Data) -> None:
    host, weights, batch = _first_step(backbone, data)
    found, shape = tuple(backbone.forward(weights, batch).logits.shape), (len(batch.train), batch.train.n_classes)
    require(found == shape, f"the logits must have the shape {shape}, got {found}.")
    host.step(weights, batch).backward()
    idle = [name for name, weight in weights.items() if weight.grad is None or not weight.grad.isfinite().all()]
    require(not idle, f"these weights get no finite gradient: {', '.join(idle)}.")


def predicts_each_node_by_itself(backbone: Backbone, data: Data) -> None:
    host, fold = _host(backbone), fold_of(data)
    fitted = host.fit(Task(fold.train, fold.validation))
    of_all, of_some = (
        host.predict(fitted, Part(fold.test.view, rows)) for rows in (fold.test.rows, fold.test.rows[-7:])
    )
    advice = "Drop out only in training, and mix rows only along `batch.adjacency`."
    require(
        np.allclose(of_all[-7:], of_some, atol=1e-4), f"a node's output depends on which others are asked. {advice}"
    )


def gives_a_term_for_each_target(loss: Loss, data: Data) -> None:
    host, weights, batch = _first_step(loss, data)
    drawn = replace(batch, targets=np.arange(len(batch.train) // 2) // 2)  # as a sampler draws: some twice, some never
    for one in (batch, drawn):
        terms = host.terms(weights, one)
        require(terms.isfinite().all(), "a term is not finite.")
        require(terms.requires_grad, "the terms have no gradient. Compute them with torch from `output`.")


def adjusts_logits_in_their_shape(loss: Loss, data: Data) -> None:
    sizes = torch.tensor(fold_of(data).train.class_sizes, dtype=torch.float32)
    logits = torch.linspace(-3, 3, 4 * len(sizes)).reshape(4, -1)
    adjusted = loss.adjust(logits.clone(), sizes)
    require(adjusted.shape == logits.shape and adjusted.isfinite().all(), "`adjust` must give finite logits alike.")


def keeps_the_real_training_nodes(augmenter: Augmenter, data: Data) -> None:
    _, _, batch = _first_step(augmenter, data)
    labels = batch.train.labels.copy()
    augmented = augmenter.augment(batch)
    require(isinstance(augmented, Batch), f"`augment` must give a batch, got {type(augmented).__name__}.")
    same = augmented.training and np.array_equal(augmented.train.labels[: len(labels)], labels)
    require(same, "the real training nodes must stay first, with their labels.")


_TRAINING = [trains_on_sparse_features, *steady(_train_and_predict)]
CHECKS: dict[str, list[Check]] = {
    "backbone": [gives_logits_that_every_weight_affects, predicts_each_node_by_itself, *_TRAINING],
    "loss": [gives_a_term_for_each_target, adjusts_logits_in_their_shape, *_TRAINING],
    "augmenter": [keeps_the_real_training_nodes, *_TRAINING],
}
