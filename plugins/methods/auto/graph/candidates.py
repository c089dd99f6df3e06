"""The candidates of the recipe: which there are, how they are trained, and what each predicts."""

from collections.abc import Callable, Collection, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from imbfw.core.base.seeds import generator
from imbfw.plugins.methods.auto.graph import heads
from imbfw.plugins.methods.auto.graph.heads import Examples, Head
from imbfw.plugins.methods.auto.graph.representations import CONTEXT, HOPS, PLAIN, SMOOTHING, Representations

INFOMAX = [(0.3, 4.0), (1.0, 4.0), (0.3, 8.0), (1.0, 8.0), (3.0, 8.0)]
INFOMAX_ON = ["own", "near", "near-twice", "two-steps", "far-white", "linked", "linked-narrow"]
INFOMAX_ON += ["contrast", "contrast-narrow"]
NETWORKS = [(PLAIN, 0.5), (HOPS, 0.5), (HOPS, 0.2)]
PRIORS = [0.0, 0.5, 1.0]
RIDGE = [0.1, 0.5, 3.0]
RIDGE_ON = ["own-full", "near-full", "two-steps", "linked-full"]
EDGE_FREE = {"own", "own-full", PLAIN}
ON_LARGE_GRAPHS = {*EDGE_FREE, HOPS, "two-steps"}

HEAD_WORDS = {"infomax": "information maximisation", "network": "a network", "ridge": "ridge regression"}
INPUT_WORDS = {
    "own": "the nodes' own features",
    "near": "features spread along the edges",
    "two": "features averaged over two steps",
    "far": "features spread far along the edges",
    "linked": "features spread along the edges and among similar nodes",
    "contrast": "features that neighbourhoods share",
    PLAIN: "the nodes' own features",
    HOPS: "the features of nodes and of their neighbours",
    CONTEXT: "the nodes' features and their neighbours' classes",
}


class Candidate(NamedTuple):
    """Candidates that differ only in `smoothed` or `prior` share one head."""

    head: str
    representation: str
    setting: tuple[float, ...]
    smoothed: bool
    prior: float = 0.0
    """The power of the training classes' sizes that multiplies its probabilities."""
    taught: bool = False
    """Whether it belongs to the second round."""

    def __str__(self) -> str:
        return f"{HEAD_WORDS[self.head]} on {INPUT_WORDS[self.representation.partition('-')[0]]}"


def first_round(whole: bool, without: Collection[str]) -> list[Candidate]:
    """They learn from the training labels. `whole` says that every node is represented, as smoothing needs."""
    found = [Candidate("infomax", name, setting, name not in EDGE_FREE) for name in INFOMAX_ON for setting in INFOMAX]
    found += [
        Candidate("network", name, (dropout,), smoothed, prior)
        for name, dropout in NETWORKS
        for smoothed in (False, True)
        for prior in PRIORS
    ]
    found += [Candidate("ridge", name, (penalty,), False) for name in (HOPS, "two-steps") for penalty in (1.0, 10.0)]
    return _allowed(found, whole, without)


def second_round(whole: bool, without: Collection[str]) -> list[Candidate]:
    """They learn from the first round too: from its surest predictions, or from what it says of the neighbours."""
    found = [Candidate("ridge", name, (penalty,), True) for name in RIDGE_ON for penalty in RIDGE]
    found += [Candidate("ridge", "own-full", (penalty,), False) for penalty in RIDGE]
    found += [Candidate("network", "near-full", (0.5,), True, prior) for prior in (0.0, 1.0)]
    found += [Candidate("infomax", name, (0.0, 16.0), True) for name in ("near-full", "linked-full")]
    found += [Candidate("network", CONTEXT, (0.3,), False, prior) for prior in PRIORS]
    found += [Candidate("ridge", CONTEXT, (penalty,), False) for penalty in (0.1, 3.0)]
    return _allowed([one._replace(taught=True) for one in found], whole, without)


def _allowed(found: list[Candidate], whole: bool, without: Collection[str]) -> list[Candidate]:
    def is_allowed(one: Candidate) -> bool:
        parts = {
            one.head: True,
            "edge-free": one.representation in EDGE_FREE and not one.smoothed,
            "feature-links": one.representation.startswith("linked"),
            "contrast": one.representation.startswith("contrast"),
            "context": one.representation == CONTEXT,
            "self-training": one.taught and one.representation != CONTEXT,
        }
        return not any(parts.get(part) for part in without) and (whole or one.representation in ON_LARGE_GRAPHS)

    found = list(filter(is_allowed, found))
    if not whole or "smoothing" in without:
        found = [one._replace(smoothed=False) for one in found]
    return list(dict.fromkeys(found))


class Member(NamedTuple):
    """A trained candidate."""

    candidate: Candidate
    head: Head

    def probabilities(self, nodes: Representations, context: Tensor | None) -> Tensor:
        name = self.candidate.representation
        values = context if name == CONTEXT and context is not None else nodes[name]
        found = heads.logits(self.head, values).T.softmax(dim=0).T
        if self.candidate.smoothed:
            found = nodes.spread(found.contiguous(), SMOOTHING)
        return found / found.sum(dim=1, keepdim=True)


def trained(
    candidates: list[Candidate], represent: Callable[[str], Tensor], train: Examples, seed: int
) -> Iterator[Member]:
    for (kind, name), group in groupby(candidates, key=lambda one: one[:2]):
        alike = list(group)
        settings = list(dict.fromkeys(one.setting for one in alike))
        rng, values = generator(seed, kind, name), represent(name)
        with torch.enable_grad():
            if kind == "infomax":
                made = heads.infomax(values, train, settings, rng)
            elif kind == "network":
                made = [heads.network(values, train, dropout, rng) for (dropout,) in settings]
            else:
                made = heads.ridge(values, train, [penalty for (penalty,) in settings], rng)
        log_sizes = values.new_tensor(np.log(train.class_sizes))
        for one in alike:
            *hidden, (weight, bias) = made[settings.index(one.setting)]
            yield Member(one, [*hidden, (weight, bias + one.prior * log_sizes)])
