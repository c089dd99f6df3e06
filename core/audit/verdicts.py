"""How far each row's label can be trusted, by the blend of experts that never saw it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from imbfw.core.audit.edges import EdgeEvidence
from imbfw.core.audit.subject import Subject
from imbfw.core.base.arrays import Floats, Integers, Matrix
from imbfw.core.base.progress import listener
from imbfw.core.base.seeds import generator
from imbfw.core.committee import Blend, Panel, Sample, Seating, repeatable
from imbfw.core.data.dataset import UNLABELLED

FLAGGED_ABOVE = 0.5
USUAL_NOISE = 0.03  # assumed of any labels: a few wrong ones are too few for the blend to measure
PRIOR_EXPONENT = 0.4  # rare classes get the benefit of the doubt: a correct row of theirs is the costliest to lose
MOST_COMPARISONS = 1_000_000_000  # rows × the training rows that an expert compares each with
FEWEST_COMPARED = 1000
MOST_ROWS_FOR_NEIGHBOURS = 200_000
LEAST_SHARE = 0.05  # of the blend, for an expert to be asked about the rows beyond those that weighed it


@dataclass(frozen=True, eq=False)
class Verdicts:
    suspicion: Floats
    """Roughly the chance that the label is wrong; 0 where there is none."""
    suggested: Integers
    """The likeliest class, whatever the label."""
    confidence: Floats
    """The probability of that class."""
    blend: Blend

    @property
    def flagged(self) -> np.ndarray:
        return self.suspicion > FLAGGED_ABOVE


def judge(subject: Subject, seed: int) -> Verdicts:
    labels = subject.labels.copy()
    labels[subject.blank_rows] = UNLABELLED
    sample = Sample.draw(labels, len(subject.classes), generator(seed, "sample"))
    order = np.concatenate([sample.rows, np.flatnonzero(labels == UNLABELLED)])
    suspicion, confidence, suggested = np.zeros(len(order)), np.empty(len(order)), np.empty(len(order), np.int64)

    def record(some: slice, opinions: Floats) -> None:
        rows, probabilities = order[some], blend.probabilities(opinions, tilt)
        suggested[rows], confidence[rows] = probabilities.argmax(axis=1), probabilities.max(axis=1)
        known = labels[rows] != UNLABELLED
        suspicion[rows[known]] = _chance_wrong(blend, probabilities[known], labels[rows[known]], subject.sizes)

    with repeatable():
        with listener().track("Fitting models", None):
            witnesses = _Witnesses.call(subject, labels, sample, order, seed)
            opinions = witnesses.opinions(sample.judged)
        judged = sample.labels[sample.judged], sample.stands_for(sample.judged)
        blend = Blend.fit(opinions, *judged)
        if len(order) > 2 * sample.judged.stop:
            witnesses, kept = witnesses.thinned(blend.shares)
            opinions = opinions[kept]
            blend = Blend.fit(opinions, *judged)
        tilt = -PRIOR_EXPONENT * np.log(blend.class_sizes(opinions, judged[1]))
        record(sample.judged, opinions)
        with listener().track(f"Scoring each {subject.unit}", len(order) - sample.judged.stop) as advance:
            for some in witnesses.blocks(sample.judged.stop):
                record(some, witnesses.opinions(some))
                advance(some.stop - some.start)
    blank = subject.blank_rows[subject.labels[subject.blank_rows] != UNLABELLED]
    suggested[blank], confidence[blank] = subject.labels[blank], np.nan
    return Verdicts(suspicion, suggested, confidence, blend)


def _chance_wrong(blend: Blend, probabilities: Floats, labels: Integers, sizes: Integers) -> Floats:
    own, usual = probabilities[np.arange(len(labels)), labels], USUAL_NOISE * sizes[labels] / sizes.sum()
    # The other rows of a tiny class cannot show all that it looks like, so being unlike them is weak evidence.
    unseen = 1 / (sizes.sum() * sizes[labels].astype(np.float64) ** 2)

    def chance(true: Floats, stray: Floats, straying: float) -> Floats:
        return stray * (1 - true) / (stray + (1 - straying) * true + unseen)

    as_fitted = chance(own, np.maximum(blend.strays[labels], usual), blend.strays.sum())
    return (1 - blend.doubt) * as_fitted + blend.doubt * chance(blend.as_labelled(own, labels), usual, USUAL_NOISE)


@dataclass(frozen=True, eq=False)
class _Witnesses:
    """Panels, each with the features that it reads, and on a graph the labels of the neighbours."""

    order: Integers
    panels: list[tuple[Panel, Matrix]]
    along_edges: Callable[[Integers], Floats] | None = None

    @classmethod
    def call(cls, subject: Subject, labels: Integers, sample: Sample, order: Integers, seed: int) -> "_Witnesses":
        seating, graph = Seating(most_compared=max(MOST_COMPARISONS // len(order), FEWEST_COMPARED)), subject.data.graph
        if len(order) > MOST_ROWS_FOR_NEIGHBOURS:
            seating = replace(seating, experts=("kernel", "forest", "bayes", "linear"))
        panels = [(Panel.fit(subject.features, sample, seed, seating), subject.features)]
        if graph is None:
            return cls(order, panels)
        evidence = EdgeEvidence(graph, labels, sample.n_classes, generator(seed, "edges"))
        smooth = evidence.smoothed(subject.features)
        experts = tuple(name for name in seating.experts if name != "forest")
        seating = replace(seating, experts=experts, representations=("centred",))
        return cls(order, [*panels, (Panel.fit(smooth, sample, seed, seating), smooth)], evidence.opinions)

    def opinions(self, some: slice) -> Floats:
        found = [panel.left_out(features, self.order, some) for panel, features in self.panels]
        return np.concatenate([*found, self.along_edges(self.order[some])] if self.along_edges else found)

    def thinned(self, shares: Floats) -> tuple["_Witnesses", np.ndarray]:
        """Without the experts that add little, and which opinions remain."""
        panels, kept, start = [], np.ones(len(shares), bool), 0
        for panel, features in self.panels:
            own = slice(start, start := start + len(panel.owners))
            fewer, kept[own] = panel.heeded(shares[own], LEAST_SHARE)
            panels.append((fewer, features))
        return replace(self, panels=panels), kept

    def blocks(self, start: int) -> list[slice]:
        panel, features = self.panels[0]
        runs = panel.blocks(features, len(self.order) - start)
        return [slice(start + some.start, start + some.stop) for some in runs]
