"""The experts that suit a table, fitted within a bounded time and memory."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, get_args

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Integers, Matrix, blocks
from imbfw.core.base.errors import ImbfwError
from imbfw.core.committee.blend import Blend
from imbfw.core.committee.experts import (
    EXPERTS,
    Bayes,
    Expert,
    ExpertName,
    Forest,
    KernelRidge,
    Lesson,
    LinearRidge,
    NeighbourVotes,
    Trained,
)
from imbfw.core.committee.representation import MOST_COLUMNS_TO_FILL, SPARSE, Kind, Representation, suitable
from imbfw.core.committee.sample import Sample

MOST_CLASSES = 2000
PILOT_ROWS = 1600  # a table of over `PILOT_MARGIN` times as many is tuned on these, and thinned of idle experts
PILOT_MARGIN = 1.5
LEAST_SHARE = 0.08  # of the pilot's blend, for an expert to be fitted in full
MOST_CELLS = 40_000_000  # an expert's rows × dense columns
MOST_SCORES = 8_000_000  # an expert's rows × classes
MOST_MANHATTAN_COLUMNS = 128
MOST_SPARSE_FOREST_ROWS = 5000  # such trees peel off a few rows at a time, so their cost is nearly quadratic
BLOCK = 2**23


@dataclass(frozen=True)
class Seating:
    """Who may sit on a panel."""

    experts: tuple[ExpertName, ...] = get_args(ExpertName)
    hubness: bool = True
    representations: tuple[Kind, ...] | None = None
    """By default, those that suit the table."""
    most_compared: int | None = None
    """A lower limit than their own on the training rows of experts that compare a row with each of those."""

    def candidates(self, features: Matrix, n_rows: int) -> list[Expert]:
        kinds = self.representations or suitable(features)
        seated: list[Expert] = []
        for kind in kinds:
            metric: Any = "manhattan" if kind == "rank" and features.shape[1] <= MOST_MANHATTAN_COLUMNS else "euclidean"
            seated.append(KernelRidge(representation=kind, metric=metric))
            seated.append(NeighbourVotes(representation=kind, metric=metric, hubness=self.hubness))
        seated.append(Forest(representation="rank" if "rank" in kinds else kinds[0]))
        if kinds[0] in ("centred", "standard"):
            seated.append(Bayes(representation=kinds[0]))
        if n_rows > self.most_rows(seated[0]) or "kernel" not in self.experts:
            seated.append(LinearRidge(representation=kinds[0]))
        if chosen := [expert for expert in seated if expert.name in self.experts]:
            return chosen
        raise ImbfwError(f"none of the experts {', '.join(self.experts)} suits this table. Allow another.")

    def most_rows(self, expert: Expert) -> int:
        if isinstance(expert, Forest) and expert.representation in SPARSE:
            return MOST_SPARSE_FOREST_ROWS
        compares = isinstance(expert, KernelRidge | NeighbourVotes)
        return min(expert.most_rows, self.most_compared) if compares and self.most_compared else expert.most_rows


@dataclass(frozen=True, eq=False)
class Panel:
    members: list[Trained]
    representations: dict[Kind, Representation]
    n_classes: int

    @staticmethod
    def check(n_classes: int) -> None:
        if n_classes > MOST_CLASSES:
            raise ImbfwError(
                f"there are {n_classes:,} classes, and the limit is {MOST_CLASSES:,}. "
                "Check that the label is a class, and not an id or a measurement."
            )

    @classmethod
    def fit(cls, features: Matrix, sample: Sample, seed: int, seating: Seating) -> "Panel":
        """Each expert learns from as many of the sample's first rows as it can take."""
        n_classes = sample.n_classes
        cls.check(n_classes)
        pilot_rows = max(PILOT_ROWS, 2 * n_classes)
        first = features[sample.rows[:pilot_rows]]
        experts = seating.candidates(first, len(sample))
        width = first.size // first.shape[0] + 1 if experts[0].representation in SPARSE else features.shape[1]
        room = max(min(MOST_CELLS // width, MOST_SCORES // n_classes), pilot_rows)

        def fitted(experts: list[Expert], n_rows: int) -> "Panel":
            sizes = [min(n_rows, room, seating.most_rows(expert)) for expert in experts]
            rows, kinds = features[sample.rows[: max(sizes)]], dict.fromkeys(one.representation for one in experts)
            representations = {kind: Representation.fit(kind, rows[: KernelRidge.most_rows]) for kind in kinds}

            @cache
            def lesson(kind: Kind, size: int) -> Lesson:
                return Lesson(representations[kind].apply(rows[:size]), sample.labels[:size], n_classes, seed)

            members = [one.fit(lesson(one.representation, size)) for one, size in zip(experts, sizes, strict=True)]
            return cls(
                [one._replace(scores=one.scores.astype(np.float32)) for one in members], representations, n_classes
            )

        if min(len(sample), room) > PILOT_MARGIN * pilot_rows:
            # A linear model is there for the rows that the others cannot take, which a pilot cannot show.
            linear = [expert for expert in experts if isinstance(expert, LinearRidge)]
            tried = [expert for expert in experts if expert not in linear]
            useful = fitted(tried, pilot_rows)._useful(features, sample, slice(0, pilot_rows)) if tried else []
            experts = useful + linear
        return fitted(experts, len(sample))

    def _useful(self, features: Matrix, sample: Sample, pilot: slice) -> list[Expert]:
        opinions, labels = self.left_out(features, sample.rows, pilot), sample.labels[pilot]
        shares = Blend.fit(opinions, labels, np.ones(len(labels))).shares
        shares[0] += 1  # the first expert gains most from more rows, so it always stays
        return [member.expert for member in self.heeded(shares, LEAST_SHARE)[0].members]

    @property
    def owners(self) -> np.ndarray:
        """For each opinion, the position of its member."""
        return np.repeat(np.arange(len(self.members)), [len(member.scores) for member in self.members])

    def shares(self, of_opinions: Floats) -> Floats:
        """Summed for each member."""
        return np.bincount(self.owners, of_opinions).astype(np.float64)

    def heeded(self, of_opinions: Floats, least: float = 0.0) -> tuple["Panel", np.ndarray]:
        """The members whose share is above `least`, or else the best alone, and which opinions remain."""
        shares = self.shares(of_opinions)
        kept = shares > least
        kept[shares.argmax()] = True
        members = [member for member, keep in zip(self.members, kept, strict=True) if keep]
        kinds = {member.expert.representation for member in members}
        representations = {kind: one for kind, one in self.representations.items() if kind in kinds}
        return replace(self, members=members, representations=representations), kept[self.owners]

    def blocks(self, features: Matrix, n_rows: int) -> list[slice]:
        """Runs of rows whose opinions take modest memory."""
        filled = not sparse.issparse(features) or features.shape[1] <= MOST_COLUMNS_TO_FILL
        return blocks(n_rows, 256 + features.shape[1] * filled + len(self.owners) * self.n_classes, BLOCK)

    def opinions(self, features: Matrix) -> Floats:
        """[opinions, rows, classes] for new rows."""
        rows = {kind: representation.apply(features) for kind, representation in self.representations.items()}
        return np.concatenate(
            [expert.scores(learnt, rows[expert.representation]) for expert, learnt, _ in self.members]
        )

    def left_out(self, features: Matrix, order: Integers, some: slice) -> Floats:
        """[opinions, rows, classes] for `order[some]`, made without their labels. `order` starts as the sample does."""

        @cache
        def rows(kind: Kind, start: int) -> Matrix:
            return self.representations[kind].apply(features[order[start : some.stop]])

        opinions = []
        for expert, learnt, scores in self.members:
            pieces, start = [scores[:, some]], max(some.start, scores.shape[1])
            if start < some.stop:
                pieces.append(expert.scores(learnt, rows(expert.representation, start)))
            opinions.append(np.concatenate(pieces, axis=1, dtype=np.float32))
        return np.concatenate(opinions)

    def saved(self) -> tuple[Arrays, dict[str, Any]]:
        """Arrays and JSON values. Rows that several experts hold are kept once."""
        arrays: Arrays = {}
        names: dict[int, str] = {}

        def keep(prefix: str, learnt: Arrays) -> dict[str, str]:
            places = {name: names.setdefault(id(array), f"{prefix}.{name}") for name, array in learnt.items()}
            arrays.update({places[name]: array for name, array in learnt.items()})
            return places

        members = [
            {
                "use": expert.name,
                "settings": expert.resolved(),
                "opinions": len(scores),
                "arrays": keep(str(at), learnt),
            }
            for at, (expert, learnt, scores) in enumerate(self.members)
        ]
        representations = {kind: keep(kind, one.arrays) for kind, one in self.representations.items()}
        return arrays, {"members": members, "representations": representations, "classes": int(self.n_classes)}

    @classmethod
    def restored(cls, arrays: Arrays, info: dict[str, Any]) -> "Panel":
        """Ready for `opinions`."""

        def found(places: dict[str, str]) -> Arrays:
            return {name: arrays[place] for name, place in places.items()}

        members = [
            Trained(EXPERTS[one["use"]](**one["settings"]), found(one["arrays"]), np.empty((one["opinions"], 0, 0)))
            for one in info["members"]
        ]
        representations = {kind: Representation(kind, found(at)) for kind, at in info["representations"].items()}
        return cls(members, representations, info["classes"])
