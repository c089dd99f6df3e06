from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Arrays, Floats, Matrix
from imbfw.core.base.seeds import generator
from imbfw.core.data.sampling import Sample
from imbfw.core.ensemble.expert import Examples, Expert
from imbfw.core.ensemble.representation import Representation, Rows
from imbfw.plugins.experts.linear import Ridge

MOST_UNLABELLED = 100_000


class SelfTraining(Expert):
    """On a graph, another expert that also learns from the surest predictions of the rest of the ensemble."""

    reads_predictions: ClassVar[bool] = True

    student: Expert = Ridge()
    """The expert that learns."""
    share: float = Field(default=0.6, gt=0, le=1)
    """Of the nodes that are predicted as each class, the surest share that it takes."""

    @property
    def words(self) -> str:
        return f"self-trained {self.student.words.removeprefix('a ')}"

    @property
    def reads_edges(self) -> bool:
        return self.student.reads_edges

    def variants(self, offered: Sequence[Representation], rows: Rows) -> list[Self]:
        return [] if rows.view.graph is None else [self.on(self.student.representation or offered[0])]

    def fit(self, train: Examples) -> Arrays:
        pool = train.rows.everyone.cached(("pool", train.seed), lambda: _pool(train))
        predicted, ranked = pool.probabilities.argmax(axis=1), np.sort(pool.probabilities, axis=1)
        order = np.argsort(ranked[:, -2] - ranked[:, -1], kind="stable")
        order = order[pool.known_labels[order] < 0]
        by_class = [order[predicted[order] == label] for label in range(train.n_classes)]
        surest = np.concatenate([members[: round(self.share * len(members))] for members in by_class])
        positions = np.append(train.rows.positions, pool.positions[surest])
        labels = np.append(train.labels, predicted[surest])
        weights = train.sample_weights
        weights = None if weights is None else np.append(weights, np.full(len(surest), weights.mean()))
        extended = replace(train, rows=pool.everyone.take(positions), labels=labels, sample_weights=weights)
        kept = Sample.draw(labels, generator(train.seed, "students")).positions[: self.student.most_rows]
        return self.student.on(self.input).fit(extended.take(kept))

    def scores(self, learnt: Arrays, x: Matrix) -> Floats:
        return self.student.scores(learnt, x)

    def predict(self, learnt: Arrays, rows: Rows) -> Floats:
        return self.student.on(self.input).predict(learnt, rows)


def _pool(train: Examples) -> Rows:
    everyone = train.rows.everyone
    if len(everyone) <= MOST_UNLABELLED:
        return everyone
    return everyone.take(np.sort(generator(train.seed, "unlabelled").permutation(len(everyone))[:MOST_UNLABELLED]))
