"""Weighted means of trained candidates, and their stored form."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from imbfw.core.base.arrays import Arrays, Integers
from imbfw.core.training.batch import Weights
from imbfw.plugins.methods.auto.graph.candidates import Candidate, Member
from imbfw.plugins.methods.auto.graph.representations import CONTEXT, Representations


class Ensemble(NamedTuple):
    """The best member first. Without `teachers`, no member reads the context."""

    weights: list[float]
    members: list[Member]
    teachers: "Teachers | None" = None

    @property
    def representations(self) -> set[str]:
        own = {member.candidate.representation for member in self.members}
        return own | self.teachers.ensemble.representations if self.teachers and CONTEXT in own else own

    def probabilities(self, nodes: Representations) -> Tensor:
        context = self.teachers.context(nodes) if self.teachers and CONTEXT in self.representations else None
        total = self.weights[0] * self.members[0].probabilities(nodes, context)
        for weight, member in zip(self.weights[1:], self.members[1:], strict=True):
            total.add_(member.probabilities(nodes, context), alpha=weight)
        return total

    def stored(self, name: str) -> tuple[Arrays, list[dict[str, Any]]]:
        arrays: Arrays = {}
        entries = []
        for index, (weight, (candidate, head)) in enumerate(zip(self.weights, self.members, strict=True)):
            for depth, layer in enumerate(head):
                for part, values in zip(("weight", "bias"), layer, strict=True):
                    arrays[f"{name}.{index}.{depth}.{part}"] = values.cpu().numpy()
            settings = candidate._asdict() | {"setting": list(candidate.setting)}
            entries.append({"weight": weight, "layers": len(head), "candidate": settings})
        return arrays, entries

    @classmethod
    def restored(cls, name: str, weights: Weights, entries: list[dict[str, Any]]) -> "Ensemble":
        members = []
        for index, entry in enumerate(entries):
            layers = [f"{name}.{index}.{depth}" for depth in range(entry["layers"])]
            head = [(weights[f"{layer}.weight"], weights[f"{layer}.bias"]) for layer in layers]
            members.append(Member(Candidate(**entry["candidate"]), head))
        return cls([entry["weight"] for entry in entries], members)


class Teachers(NamedTuple):
    """The first round's ensemble, with the training nodes' ids and labels."""

    ensemble: Ensemble
    ids: Integers
    labels: Integers

    def context(self, nodes: Representations) -> Tensor:
        """Each node beside its neighbours' classes: known where they are training nodes, and predicted elsewhere."""
        classes = self.ensemble.probabilities(nodes)
        _, rows, known = np.intersect1d(nodes.view.ids, self.ids, return_indices=True)
        classes[rows] = one_hot(torch.from_numpy(self.labels[known]), classes.shape[1]).to(classes)
        return nodes.beside_neighbours(classes)
