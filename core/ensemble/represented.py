"""Any method on the rows' own features with the columns of some representations beside them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from imbfw.core.base.arrays import Arrays, Floats, Matrix, compact, prefixed, unprefixed
from imbfw.core.components.method import Method
from imbfw.core.data.columns import Blocks
from imbfw.core.data.task import Fitted, Part, Task, View
from imbfw.core.ensemble.representation import Context, Representation

PREFIX, KNOWN = "representation.", "known."


@dataclass(frozen=True, eq=False)
class Represented:
    method: Method
    """Without representations of its own."""
    representations: tuple[Representation, ...]

    def fit(self, task: Task) -> Fitted:
        learnt = task.train.cached(("represented", repr(self.representations)), lambda: self._learnt(task))
        train = self._extended(task.train, learnt, task.device)
        validation = None if task.validation is None else self._extended(task.validation, learnt, task.device)
        fitted = self.method.fit(replace(task, train=train, validation=validation))
        return replace(fitted, arrays={**fitted.arrays, **prefixed(PREFIX, learnt)})

    def predict(self, fitted: Fitted, part: Part, device: str = "cpu") -> Floats:
        own = {name: array for name, array in fitted.arrays.items() if not name.startswith(PREFIX)}
        extended = self._extended(part, unprefixed(PREFIX, fitted.arrays), device)
        return self.method.predict(replace(fitted, arrays=own), extended, device)

    @property
    def _lineage(self) -> list[Representation]:
        return [one for representation in self.representations for one in representation.lineage]

    def _learnt(self, task: Task) -> Arrays:
        train, reads_labels = task.train, any(one.reads_labels for one in self._lineage)
        ids = train.view.ids[train.rows]
        context = Context(ids, train.labels, train.n_classes, task.device, train=train.unlabelled)
        learnt = {"classes": np.array([train.n_classes])}
        learnt |= prefixed(KNOWN, {"ids": ids, "labels": train.labels}) if reads_labels else {}
        for number, one in enumerate(self._lineage):
            learnt |= prefixed(f"{number}.", context.learnt_by(one))
        return learnt

    def _extended[P: Part](self, part: P, learnt: Arrays, device: str) -> P:
        """Parts of one view stay parts of one view. It keeps only its latest extension, so that memory stays flat."""
        latest: list = part.view.cached(("represented", repr(self.representations)), list)
        if not latest or not all(np.array_equal(latest[0].get(name), array) for name, array in learnt.items()):
            latest[:] = learnt, self._view(part.view, learnt, device)
        return part.cached(latest[1], lambda: replace(part, view=latest[1]))

    def _view(self, view: View, learnt: Arrays, device: str) -> View:
        known = unprefixed(KNOWN, learnt) or dict.fromkeys(("ids", "labels"), np.array([-1]))
        by_name = {repr(one): unprefixed(f"{number}.", learnt) for number, one in enumerate(self._lineage)}
        context = Context(known["ids"], known["labels"], int(learnt["classes"][0]), device, by_name)
        rows = context.rows(Part.whole(view)).everyone
        added = [rows[one] for one in self.representations]
        if view.blocks is None:
            return replace(view, features=_side_by_side([view.features, *added]))
        # Beside text they join the other columns, and together weigh as much as a row of n-grams.
        width, end = sum(matrix.shape[1] for matrix in added), view.blocks.columns.stop
        matrices = [view.features[:, :end], *(matrix * width**-0.5 for matrix in added), view.features[:, end:]]
        later = (slice(block.start + width, block.stop + width) for block in view.blocks[1:])
        return replace(view, features=_side_by_side(matrices), blocks=Blocks(slice(0, end + width), *later))


def _side_by_side(matrices: list[Matrix]) -> Matrix:
    if any(map(sparse.issparse, matrices)):
        return compact(sparse.hstack(list(map(sparse.csr_array, matrices)), format="csr"))
    return np.hstack(matrices)
