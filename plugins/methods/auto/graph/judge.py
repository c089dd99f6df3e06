"""The only reader of validation labels. It scores finished candidates, and nothing is fitted on them."""

from collections.abc import Iterable

import numpy as np
from torch import Tensor

from imbfw.core.data.task import LabelledPart
from imbfw.core.evaluation import metrics
from imbfw.plugins.methods.auto.graph.candidates import Member
from imbfw.plugins.methods.auto.graph.ensemble import Ensemble
from imbfw.plugins.methods.auto.graph.nodes import for_validation
from imbfw.plugins.methods.auto.graph.representations import Representations

type Scored = list[tuple[float, Member]]

MOST_MEMBERS, LEAST_WEIGHT = 24, 0.05
DOUBT = 0.25


class Judge:
    """With no validation part, all candidates score alike."""

    def __init__(self, validation: LabelledPart | None, training: Representations) -> None:
        self.validation = validation
        self.nodes = training if validation is None else for_validation(validation, training)

    def score(self, probabilities: Tensor) -> float:
        if self.validation is None:
            return 0.0
        predicted = probabilities[self.nodes.positions(self.validation.rows)].argmax(dim=1).cpu().numpy()
        scores = metrics.scores(metrics.confusion(self.validation.labels, predicted, self.validation.n_classes))
        return (scores["balanced_accuracy"] + scores["macro_f1"]) / 2

    def scored(self, members: Iterable[Member], context: Tensor | None = None) -> Scored:
        return [(self.score(member.probabilities(self.nodes, context)), member) for member in members]

    def ensemble(self, scored: Scored, most: int = MOST_MEMBERS) -> Ensemble:
        """The best, with weights that fall off with the score, and more slowly the fewer labels back it."""
        best = sorted(scored, key=lambda pair: -pair[0])[:most]
        weights = np.exp([(score - best[0][0]) / self.doubt for score, _ in best])
        weights = weights[weights >= LEAST_WEIGHT]
        return Ensemble((weights / weights.sum()).tolist(), [member for _, member in best[: len(weights)]])

    @property
    def doubt(self) -> float:
        """A gap in score that may be chance. Scores are means over classes, so the small classes decide it."""
        if self.validation is None:
            return 1.0
        sizes = self.validation.class_sizes[self.validation.class_sizes > 0]
        return DOUBT * float((1 / sizes).sum() ** 0.5) / len(sizes)
