"""Scores a network on the validation part, or on a sample of it where the graph is large."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from imbfw.core.base.arrays import Floats, ratio
from imbfw.core.base.seeds import generator
from imbfw.core.data.sampling import Sample
from imbfw.core.data.task import LabelledPart
from imbfw.core.evaluation import metrics
from imbfw.core.evaluation.probability_metrics import probability_scores

SAMPLE = 4000


@dataclass(frozen=True, eq=False)
class Validation:
    part: LabelledPart
    stands_for: Floats
    """For each class, how many validation rows one row of `part` stands for."""

    @classmethod
    def whole(cls, part: LabelledPart) -> "Validation":
        return cls(part, np.ones(part.n_classes))

    @classmethod
    def sample(cls, part: LabelledPart, seed: int) -> "Validation":
        """Rare classes get more than their share of the rows, and count for as much less."""
        drawn = Sample.draw(part.labels, generator(seed, "validation sample"))
        sample = part.take(np.sort(drawn.positions[:SAMPLE]))
        return cls(sample, ratio(part.class_sizes, sample.class_sizes))

    def score(self, logits: Tensor, names: tuple[str, ...]) -> float:
        """The mean of the named scores, with log loss as its negative. Of two classes, the rarer is ranked."""
        predicted = logits.cpu().numpy().argmax(axis=1)
        counts = metrics.confusion(self.part.labels, predicted, self.part.n_classes) * self.stands_for[:, None]
        if names == ("accuracy",):
            return float(counts.trace() / counts.sum())
        scores = metrics.scores(counts.round().astype(np.int64))
        if not scores.keys() >= set(names):
            positive = int(counts[1].sum() <= counts[0].sum()) if len(counts) == 2 else None
            probabilities = logits.double().softmax(dim=1).cpu().numpy()
            found = probability_scores(self.part.labels, probabilities, positive, self.stands_for)
            # Rows of a single class have no ranking, and their loss is all that tells the epochs apart.
            scores |= {name: -found["log_loss"] if np.isnan(value) else value for name, value in found.items()}
        return sum(metrics.gain(name, scores[name]) for name in names) / len(names)

    def cross_entropy(self, logits: Tensor) -> float:
        labels = self.part.labels
        own = logits.T[None].log_softmax(dim=1)[0].cpu().numpy()[labels, np.arange(len(labels))]
        shares = self.stands_for[labels]
        return float(-(own * shares).sum() / shares.sum())
