"""What backbones, losses, augmenters and a method's step work on."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from imbfw.core import ops
from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.sampler import Sampler
from imbfw.core.data.task import Cache, LabelledPart
from imbfw.core.training.addition import Addition, Mixup
from imbfw.core.training.adjacency import Adjacency
from imbfw.core.training.subgraph import Features, Subgraph

type Weights = dict[str, Tensor]

KEPT_CUTS = 4


class Output:
    """A row for each target of a batch."""

    def __init__(self, logits: Tensor, hidden: Callable[[], Tensor]) -> None:
        self.logits = logits
        self._hidden = hidden  # few losses want it, so it is gathered on demand

    @cached_property
    def hidden(self) -> Tensor:
        """The last layer's input, or the logits of a backbone that has no hidden values."""
        return self._hidden()


@dataclass(frozen=True, eq=False)
class TrainingState(Cache):
    """A training part, with a cache that lasts as long: for the whole run, or for one step if it was augmented."""

    train: LabelledPart
    rng: np.random.Generator
    epochs: int
    batches: int = 1
    """In an epoch."""

    def weights(self, sampler: Sampler) -> Floats:
        return self.cached(("weights", id(sampler)), lambda: sampler.checked_weights(self.train))


@dataclass(frozen=True, eq=False)
class StepState(Cache):
    """The network as it is during one step, and that step's batch before any augmenter."""

    network: Callable[["Batch"], Output]
    batch: "Batch"


@dataclass(frozen=True, eq=False)
class Batch:
    """Target nodes with all that their outputs depend on. In full-batch training there is one."""

    subgraph: Subgraph
    targets: Integers | None = None
    """Positions among the subgraph's outputs, perhaps repeated; None for each in turn."""
    state: TrainingState | None = None
    """None in validation and prediction."""
    epoch: int = 0
    """Counted from 1."""
    number: int = 1
    """Within the epoch, counted from 1."""
    step: StepState | None = None
    mixups: tuple[tuple[int, Mixup], ...] = ()
    """Each with the position of its first node among the outputs."""
    penalty: Tensor | None = None
    """An augmenter's own loss, which the trainer adds."""
    on_gradient: Callable[[Tensor, Tensor], None] | None = None
    """Called with G and W for each product of the features with a weight W. The features' gradient is Σ G · Wᵀ."""
    products: Cache | None = None
    """Lets a step's probes of the same rows share their costliest product, that of features without dropout."""

    @property
    def adjacency(self) -> tuple[Adjacency, ...]:
        """One for each layer."""
        return self.subgraph.adjacency

    @property
    def features(self) -> Features:
        return self.subgraph.features

    @property
    def ids(self) -> Integers:
        """Each node's position in the data set, or -1 for one that an augmenter made."""
        return self.subgraph.view.ids[self.subgraph.nodes]

    @property
    def training(self) -> bool:
        return self.state is not None

    @property
    def train(self) -> LabelledPart:
        return self._state.train

    @property
    def is_full(self) -> bool:
        """Whether the outputs are the whole training part, in its order, and hear all their neighbours."""
        return len(self.subgraph.outputs) == len(self.train) and self.subgraph.fan_out is None

    @property
    def real(self) -> "Batch":
        """As it was before any augmenter or draw."""
        return self if self.step is None else self.step.batch

    @property
    def steps(self) -> int:
        """How many have begun, this one included."""
        return (self.epoch - 1) * self._state.batches + self.number

    @property
    def progress(self) -> float:
        """e / E, which rises within an epoch of several batches."""
        return self.steps / (self._state.epochs * self._state.batches)

    @property
    def rng(self) -> np.random.Generator:
        """The source of every random draw in training."""
        return self._state.rng

    @property
    def labels(self) -> Integers:
        """Each node's visible label, or -1."""
        return self.train.visible_labels[self.subgraph.nodes]

    @property
    def target_rows(self) -> Integers:
        """The targets' rows in the view."""
        return self.subgraph.outputs if self.targets is None else self.subgraph.outputs[self.targets]

    @property
    def target_positions(self) -> Integers:
        """The targets' positions in `train`, for looking up a value per training row."""
        return self.train.positions[self.target_rows]

    @cached_property
    def target_labels(self) -> Tensor:
        return self.tensor(self.train.visible_labels[self.target_rows])

    def kept[T](self, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`, computed once for as long as `train` lasts."""
        return self._state.cached(key, make)

    def once[T](self, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`, computed once in this step, though a method may ask a loss for its terms several times."""
        return make() if self.step is None else self.step.cached(key, make)

    def tensor(self, array: np.ndarray) -> Tensor:
        """On the batch's device, with floats as float32."""
        return torch.from_numpy(array.astype(np.float32) if array.dtype.kind == "f" else array).to(self.subgraph.device)

    def fresh_seed(self) -> int:
        return self.rng.bit_generator.random_raw() >> 1

    def noise(self, dropout: float) -> tuple[float, int]:
        """A dropout rate, which is 0 outside training, and a fresh seed for its mask."""
        return (dropout, self.fresh_seed()) if self.training and dropout else (0.0, 0)

    def linear(
        self, values: Features, weight: Tensor, bias: Tensor | None = None, *, relu: bool = False, dropout: float = 0.0
    ) -> Tensor:
        """dropout(relu(values)) @ weight + bias, fused, for dense or sparse values."""
        rate, seed = self.noise(dropout)
        make = partial(ops.linear, values, weight, bias, relu=relu, dropout=rate, seed=seed)
        if (self.products is None and self.on_gradient is None) or values is not self.features:
            return make()
        if self.products is not None and not rate:
            with torch.enable_grad():
                return self.products.cached((id(weight), id(bias), relu), lambda: (make(), weight, bias))[0]
        product = make()
        if (listen := self.on_gradient) and product.requires_grad:
            product.register_hook(lambda gradient: listen(gradient, weight.detach()))
        return product

    def with_mixups(self, hidden: Tensor) -> Tensor:
        """The last layer's input, with the rows that augmenters make there."""
        for first, mixup in self.mixups:
            starts, ends = (hidden.index_select(0, self.tensor(rows)) for rows in (mixup.starts, mixup.ends))
            made = starts.lerp(ends, self.tensor(mixup.shares)[:, None])
            hidden = torch.cat([hidden[:first], made, hidden[first + len(made) :]])
        return hidden

    def output(self, logits: Tensor, hidden: Tensor | None) -> Output:
        """Pick the targets' rows out of a backbone's values."""
        logits = self.of_targets(logits)
        return Output(logits, lambda: logits if hidden is None else self.of_targets(hidden))

    def of_targets(self, values: Tensor) -> Tensor:
        """Out of a row for each output, and perhaps more."""
        if self.targets is not None:
            return values.index_select(0, self.tensor(self.targets))
        return values if len(values) == len(self.subgraph.outputs) else values[: len(self.subgraph.outputs)]

    def weights(self, sampler: Sampler) -> Tensor:
        """The sampler's weight of each target."""
        return self.tensor(self._state.weights(sampler)[self.target_positions])

    def drawn(self, sampler: Sampler) -> "Batch":
        """As many targets again, drawn from the whole training part with replacement, by the sampler's weights."""
        cumulative = self.kept(("cumulative", id(sampler)), lambda: np.cumsum(self._state.weights(sampler)))
        draws = np.searchsorted(cumulative, self.rng.random(len(self.target_rows)) * cumulative[-1], side="right")
        if len(self.subgraph.outputs) == len(self.train):
            return replace(self, targets=draws)
        distinct, targets = np.unique(draws, return_inverse=True)
        return replace(self, subgraph=replace(self.subgraph, outputs=self.train.rows[distinct]), targets=targets)

    def extended(self, addition: Addition) -> "Batch":
        """With new nodes, which join the graph, `train` and the targets."""
        if not len(addition.labels):
            return self
        train, subgraph = addition.onto(self.train, self.subgraph)
        mixups = self.mixups if addition.mixup is None else (*self.mixups, (len(self.train), addition.mixup))
        return replace(self, subgraph=subgraph, state=replace(self._state, train=train), mixups=mixups)

    def probe(self, rows: Integers, *, noisy: bool = False) -> Output:
        """The network's output for any rows of the real graph; `noisy` as in training, or else as in prediction."""
        step, real, key = self.step, self.real, rows.astype(np.int64, copy=False).tobytes()
        if step is None:
            raise ImbfwError("only a batch from the trainer can ask the network about other nodes.")
        cut: Callable[[bytes], Subgraph] = partial(_cut, real.subgraph)
        if real.is_full:
            cut = real.kept("cuts", lambda: lru_cache(KEPT_CUTS)(cut))
        batch = step.cached(key, lambda: replace(real, subgraph=cut(key), products=Cache()))
        return step.cached(
            (key, noisy, torch.is_grad_enabled()), lambda: step.network(batch if noisy else replace(batch, state=None))
        )

    def beliefs(self, rows: Integers, *, noisy: bool = False) -> Tensor:
        """The logits of `probe`, with no gradient."""
        with torch.no_grad():
            return self.probe(rows, noisy=noisy).logits.detach()

    @property
    def _state(self) -> TrainingState:
        if self.state is None:
            raise ImbfwError("labels and random draws exist only in training; check `batch.training` first.")
        return self.state


def _cut(like: Subgraph, rows: bytes) -> Subgraph:
    return replace(like, outputs=np.frombuffer(rows, np.int64).copy())
