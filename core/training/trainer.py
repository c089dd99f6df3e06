"""The training loop. A method supplies only its step."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from imbfw.core.base.arrays import Arrays
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.progress import listener
from imbfw.core.data.task import LabelledPart, Task
from imbfw.core.ops.torch_threads import one_torch_thread
from imbfw.core.training.batch import Batch, StepState, TrainingState, Weights
from imbfw.core.training.optimiser import Optimiser
from imbfw.core.training.plan import is_large, usual_fan_out
from imbfw.core.training.validation import Validation

if TYPE_CHECKING:
    from imbfw.core.training.method import GraphMethod

LARGE_VALIDATIONS = 50  # the most in one run on a large graph, where each costs several steps


@contextmanager
def repeatable(seed: int = 0) -> Iterator[None]:
    """torch's sums depend on its thread count, so it gets one thread; the native kernels use all, and do not.

    torch's own generator is seeded for plugins that draw from it, and restored afterwards.
    """
    with one_torch_thread(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def as_weights(arrays: Arrays, device: str) -> Weights:
    return {name: torch.tensor(array, dtype=torch.float32, device=device) for name, array in arrays.items()}


class Trainer:
    """Takes a task whose parts are prepared."""

    def __init__(self, method: "GraphMethod", task: Task) -> None:
        self.method, self.task, self.plan = method, task, method.plan(task.train)
        self.state = TrainingState(task.train, np.random.default_rng(task.seed), self.plan.epochs, self.plan.batches)
        initial = method.initial_weights(task.train.view.features.shape[1], task.train.n_classes, self.state.rng)
        self.weights = {name: weight.requires_grad_() for name, weight in as_weights(initial, task.device).items()}
        usual_rate, usual_decay = method.backbone.rate_and_decay
        rate = method.learning_rate or usual_rate
        decay = usual_decay if method.weight_decay is None else method.weight_decay
        self.optimiser = Optimiser(self.weights, rate, decay, method.decayed_layers)
        self.class_sizes = torch.tensor(task.train.class_sizes, dtype=torch.float32, device=task.device)
        self.epoch = 0

    def run(self) -> tuple[Arrays, dict[str, Any]]:
        """The weights of the first epoch with the best validation score, or of the last if nothing validates."""
        method, validation, epochs = self.method, self.task.validation, self.plan.epochs
        every = math.ceil(epochs / LARGE_VALIDATIONS) if validation is not None and is_large(validation.view) else 1
        best, best_score, best_epoch = self.weights, -math.inf, epochs
        with repeatable(self.task.seed), listener().track(method.title, epochs) as advance:
            for epoch in range(1, epochs + 1):
                self.train_epoch(epoch)
                advance(1)
                if validation is None or (epochs - epoch) % every:
                    continue
                if (score := self.score(validation)) > best_score:
                    best = {name: weight.detach().clone() for name, weight in self.weights.items()}
                    best_score, best_epoch = score, epoch
                if method.patience and epoch - best_epoch >= method.patience:
                    break
        info: dict[str, Any] = {"epoch": best_epoch, "validation_score": None if validation is None else best_score}
        if not self.plan.is_full_batch:
            info["choice"] = str(self.plan)
        return {name: weight.detach().cpu().numpy() for name, weight in best.items()}, info

    def train_epoch(self, epoch: int) -> None:
        self.epoch = epoch
        for real in self.batches(epoch):
            batch = replace(real, step=StepState(partial(self.method.output, self.weights), real))
            for augmenter in self.method.augmenters:
                batch = augmenter.augment(batch)
            loss = self.method.step(self.weights, batch)
            if batch.penalty is not None:
                loss = loss + batch.penalty
            if not math.isfinite(value := loss.item()):
                raise ImbfwError(
                    f"the loss became {'NaN' if math.isnan(value) else 'infinite'} in epoch {epoch}. "
                    "Lower `learning_rate`, or check the features and their `scale`."
                )
            loss.backward()
            self.optimiser.step()

    def batches(self, epoch: int) -> Iterator[Batch]:
        """Every training row once. A batch's subgraph is cut when it is first used."""
        train, plan = self.task.train, self.plan
        full = Batch(self.method.subgraph(train, self.task.device), state=self.state, epoch=epoch)
        if plan.is_full_batch:
            yield full
            return
        for number, positions in enumerate(np.array_split(full.rng.permutation(len(train)), plan.batches), 1):
            rows = train.rows[np.sort(positions)]
            subgraph = replace(full.subgraph, outputs=rows, fan_out=plan.fan_out, seed=full.fresh_seed())
            yield replace(full, subgraph=subgraph, number=number)

    def score(self, part: LabelledPart) -> float:
        """The score by which epochs are selected. The learning rate follows its schedule from here."""
        validation, batch = self.state.cached(("validation", id(part)), lambda: self._validation(part))
        logits = self.method.loss.adjust(self.method.logits(self.weights, batch), self.class_sizes)
        if self.method.schedule == "plateau":
            self.optimiser.halve_on_plateau(validation.cross_entropy(logits), self.epoch)
        return validation.score(logits, self.method.select)

    def _validation(self, part: LabelledPart) -> tuple[Validation, Batch]:
        method, device = self.method, self.task.device
        if not is_large(part.view):
            return Validation.whole(part), Batch(method.subgraph(part, device))
        sample = Validation.sample(part, self.task.seed)
        fan_out = usual_fan_out(method.backbone.layers) if method.fan_out is None else method.fan_out or None
        return sample, Batch(replace(method.subgraph(sample.part, device), fan_out=fan_out, seed=self.task.seed))
