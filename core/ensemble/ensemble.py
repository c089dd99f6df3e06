"""Fitted experts under a stacker: what they predict, and their stored form."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, blocks
from imbfw.core.components.component import Component
from imbfw.core.data.task import Part
from imbfw.core.ensemble.expert import Expert, Member
from imbfw.core.ensemble.representation import Context, Representation, Rows
from imbfw.core.ensemble.stacker import Stacker

MOST_COLUMNS_TO_FILL = 1000  # a representation may make a sparse table dense up to this width
BLOCK = 2**23


@dataclass(frozen=True, eq=False)
class Ensemble:
    members: list[Member]
    stacker: Stacker
    first_round: "Ensemble | None" = None
    """The ensemble whose predictions some members read."""

    @property
    def owners(self) -> np.ndarray:
        """For each output, the position of its member."""
        return np.repeat(np.arange(len(self.members)), [len(member.held_out) for member in self.members])

    @property
    def shares(self) -> Floats:
        """Each member's part in the stack."""
        return np.bincount(self.owners, self.stacker.shares).astype(np.float64)

    def pruned(self, least: float = 0.0) -> tuple["Ensemble", np.ndarray]:
        """The members whose share is above `least`, or else the best alone, and which outputs remain."""
        kept = self.shares > least
        kept[self.shares.argmax()] = True
        members = [member for member, keep in zip(self.members, kept, strict=True) if keep]
        return replace(self, members=members, stacker=self.stacker.only(kept[self.owners])), kept[self.owners]

    def blocks(self, rows: Rows, start: int = 0) -> list[slice]:
        """Runs of rows whose scores take modest memory."""
        if any(member.expert.reads_edges for member in self.members):
            return [slice(start, len(rows))] * (start < len(rows))
        features = rows.view.features
        filled = not sparse.issparse(features) or features.shape[1] <= MOST_COLUMNS_TO_FILL
        size = 256 + features.shape[1] * filled + len(self.owners) * rows.context.n_classes
        return [slice(start + some.start, start + some.stop) for some in blocks(len(rows) - start, size, BLOCK)]

    def probabilities(self, rows: Rows) -> Floats:
        """[rows, classes] for the true class."""
        found = np.empty((len(rows), rows.context.n_classes))
        for some in self.blocks(rows):
            found[some] = self.stacker.probabilities(scores_of(self.members, rows.take(some)))
        return found

    def saved(self, context: Context) -> tuple[Arrays, dict[str, Any]]:
        """Arrays and JSON values. An array that several members hold is kept once."""
        arrays: Arrays = {}
        names: dict[int, str] = {}

        def keep(learnt: Arrays) -> dict[str, str]:
            places = {name: names.setdefault(id(array), f"{len(names)}.{name}") for name, array in learnt.items()}
            arrays.update({places[name]: array for name, array in learnt.items()})
            return places

        def described(ensemble: Ensemble) -> dict[str, Any]:
            members = [
                {"settings": expert.resolved(), "outputs": len(held_out), "arrays": keep(learnt)}
                for expert, learnt, held_out in ensemble.members
            ]
            return {"members": members, "stacker": keep(ensemble.stacker.arrays)}

        used = {repr(one): one for one in self._representations()}
        info = described(self) | {"classes": int(context.n_classes)}
        info["representations"] = [
            {"settings": one.resolved(), "arrays": keep(context.learnt_by(one))} for one in used.values()
        ]
        if self.first_round and any(one.reads_predictions for one in used.values()):
            info["first_round"] = described(self.first_round)
        on_graph = context.train is not None and context.train.view.graph is not None  # a table's rows are all new
        if on_graph and any(one.reads_labels for one in used.values()):
            info["known"] = keep({"ids": context.known_ids, "labels": context.known_labels})
        return arrays, info

    @classmethod
    def restored(
        cls, arrays: Arrays, info: dict[str, Any], part: Part, device: str, unregistered: Mapping[str, type[Component]]
    ) -> tuple["Ensemble", Rows]:
        """Also the part's rows, ready for it. `unregistered` are classes that have no name but their own."""

        def found(places: dict[str, str]) -> Arrays:
            return {name: arrays[place] for name, place in places.items()}

        def built(settings: Any) -> Any:
            if isinstance(settings, list):
                return [built(one) for one in settings]
            if not isinstance(settings, dict):
                return settings
            inner = {key: built(value) for key, value in settings.items()}
            return unregistered[inner.pop("use")](**inner) if inner.get("use") in unregistered else inner

        def ensemble(saved: dict[str, Any]) -> Ensemble:
            experts = TypeAdapter(list[Expert]).validate_python(built([one["settings"] for one in saved["members"]]))
            members = [
                Member(expert, found(one["arrays"]), np.empty((one["outputs"], 0, info["classes"])))
                for expert, one in zip(experts, saved["members"], strict=True)
            ]
            first_round = ensemble(saved["first_round"]) if "first_round" in saved else None
            return cls(members, Stacker.from_arrays(found(saved["stacker"])), first_round)

        whole, saved = ensemble(info), info["representations"]
        kinds = TypeAdapter(list[Representation]).validate_python(built([one["settings"] for one in saved]))
        learnt = {repr(kind): found(one["arrays"]) for kind, one in zip(kinds, saved, strict=True)}
        known = found(info["known"]) if "known" in info else dict.fromkeys(("ids", "labels"), np.array([-1]))
        first_round = whole.first_round.probabilities if whole.first_round else None
        context = Context(known["ids"], known["labels"], info["classes"], device, learnt, None, first_round)
        return whole, context.rows(part)

    def _representations(self) -> Iterator[Representation]:
        own = [one for member in self.members for one in member.expert.input.lineage]
        yield from own
        if self.first_round and any(one.reads_predictions for one in own):
            yield from self.first_round._representations()


def scores_of(members: list[Member], rows: Rows) -> Floats:
    """[outputs, rows, classes] for rows that the members were not fitted on."""
    return np.concatenate([member.predict(rows) for member in members])
