from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.protocol import Protocol
from imbfw.core.data.dataset import Data, Split
from imbfw.core.data.neighbourhood import Neighbourhood
from imbfw.plugins.protocols.given import Given
from imbfw.plugins.protocols.holdout import Holdout
from imbfw.plugins.protocols.quotas import HALVES, by_class, firsts, halved_rest, joined, pools, whole

BUDGET = 0.1
REMOVAL_ROUNDS = 10


class LongTail(Protocol):
    """Training labels that fall geometrically from the largest class to the smallest. Three protocols share the name.

    `few-labels` (Liu et al., 2024) gives the classes `ratio` labels down to 1, and halves the rest into validation and
    test. `fixed-budget` (IGL-Bench) trains on a tenth of the rows and validates on another tenth, equally many a class.
    `node-removal` (Park et al., 2022) trains on all outside the data's validation and test parts, less the nodes of
    lowest degree, which lose their edges too.
    """

    ratio: float = Field(default=100.0, ge=1)
    """The labels of the largest class over those of the smallest."""
    form: Literal["few-labels", "fixed-budget", "node-removal"] = "few-labels"
    """Which of the three."""

    def splits(self, data: Data, rng: np.random.Generator) -> Iterator[Split]:
        if self.form == "node-removal":
            yield self._after_removal(data, rng)
            return
        pool = pools(data, HALVES, rng)
        classes, shares = self._ranked(data, pool.train if pool else data.labelled, rng)
        if self.form == "few-labels":
            quotas = whole(self.ratio * shares)
            yield replace(pool, train=firsts(classes, quotas)) if pool else halved_rest(classes, quotas)
            return
        budget = BUDGET * len(data.labelled)
        quotas = whole(np.round(budget * shares / shares.sum()))
        if pool:
            held = by_class(data, pool.validation, rng)
            validation = firsts(held, np.full(len(held), round(budget / len(classes))))
            yield Split(firsts(classes, quotas), validation, pool.test)
            return
        pieces = []
        for rows, quota in zip(classes, quotas, strict=True):
            trained = max(1, min(quota, len(rows) - 2))
            validated = min(round(budget / len(classes)), (len(rows) - trained) // 2)
            pieces.append(np.split(rows, [trained, trained + validated]))
        yield Split(*(joined(list(part)) for part in zip(*pieces, strict=True)))

    def edges(self, graph: Neighbourhood, data: Data, split: Split) -> Neighbourhood:
        if self.form != "node-removal":
            return graph
        kept = data.labels < 0
        kept[np.concatenate([split.train, split.validation, split.test])] = True
        return graph.keeping(kept[graph.owners] & kept[graph.indices])

    def _ranked(self, data: Data, rows: Integers, rng: np.random.Generator) -> tuple[list[Integers], Floats]:
        """The classes from the largest, and each one's labels as a share of the largest's."""
        classes = sorted(by_class(data, rows, rng), key=len, reverse=True)
        return classes, np.geomspace(1, 1 / self.ratio, len(classes))

    def _after_removal(self, data: Data, rng: np.random.Generator) -> Split:
        if data.graph is None:
            raise ImbfwError('form = "node-removal" removes nodes by their degree, and this is a table.')
        base = Holdout(ratios=(0.4, 0.2, 0.4), copies=self.copies) if data.split is None else Given()
        (split,) = base.splits(data, rng)
        others = np.setdiff1d(data.labelled, np.r_[split.validation, split.test])
        classes, shares = self._ranked(data, others if data.time is None and data.groups is None else split.train, rng)
        adjacency, present = data.graph.matrix(), np.ones(len(data), np.float32)
        for rows, quota in zip(classes, whole(len(classes[0]) * shares), strict=True):
            edges = adjacency[rows]
            for done in range(1, REMOVAL_ROUNDS + 1):
                degrees = np.where(present[rows], edges @ present, -1)
                count = done * max(len(rows) - quota, 0) // REMOVAL_ROUNDS
                present[rows[np.argsort(degrees, kind="stable")[:count]]] = 0
        return replace(split, train=joined([rows[present[rows] > 0] for rows in classes]))
