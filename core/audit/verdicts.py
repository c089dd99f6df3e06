"""How far each row's label can be trusted, by the ensemble of experts that never saw it."""

from dataclasses import dataclass, replace

import numpy as np

from imbfw.core.audit.subject import Subject
from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.progress import listener
from imbfw.core.data.copies import with_copies_grouped
from imbfw.core.data.dataset import UNLABELLED
from imbfw.core.data.task import LabelledPart, Task
from imbfw.core.ensemble.fitting import Stacking
from imbfw.core.ensemble.method import EnsembleMethod
from imbfw.core.ensemble.stacker import Stacker
from imbfw.core.ops.threads import repeatable

FLAGGED_ABOVE = 0.5
USUAL_NOISE = 0.03  # assumed of any labels: a few wrong ones are too few for the stacker to measure
PRIOR_EXPONENT = 0.4  # rare classes get the benefit of the doubt: a correct row of theirs is the costliest to lose
LEAST_SHARE = 0.05  # of the stacker, for an expert to be asked about the rows beyond those that weighed it


@dataclass(frozen=True, eq=False)
class Verdicts:
    suspicion: Floats
    """Roughly the chance that the label is wrong; 0 where there is none."""
    suggested: Integers
    """The likeliest class, whatever the label."""
    confidence: Floats
    """The probability of that class."""
    stacker: Stacker

    @property
    def flagged(self) -> np.ndarray:
        return self.suspicion > FLAGGED_ABOVE


def judge(subject: Subject, method: EnsembleMethod, seed: int) -> Verdicts:
    labels = subject.labels.copy()
    labels[subject.blank_rows] = UNLABELLED
    labelled, weights = np.flatnonzero(labels != UNLABELLED), subject.data.weights
    # Later rows may speak for earlier ones here, but no row for its copy.
    view = with_copies_grouped(replace(subject.view, time=None), subject.data)
    train = LabelledPart(view, labelled, labels[labelled], len(subject.classes))
    task = Task(train, seed=seed, weights=None if weights is None else weights[labelled])
    stacking = Stacking(task, label_noise=method.label_noise)
    order = np.concatenate([stacking.rows.positions, np.flatnonzero(labels == UNLABELLED)])
    suspicion, confidence, suggested = np.zeros(len(order)), np.empty(len(order)), np.empty(len(order), np.int64)

    def record(some: slice, held_out: Floats) -> None:
        rows, probabilities = order[some], stacker.probabilities(held_out) * factors
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        suggested[rows], confidence[rows] = probabilities.argmax(axis=1), probabilities.max(axis=1)
        known = labels[rows] != UNLABELLED
        suspicion[rows[known]] = _chance_wrong(stacker, probabilities[known], labels[rows[known]], subject.sizes)

    with repeatable():
        with listener().track("Fitting models", None):
            ensemble, held_out = stacking.fit(method.candidates(stacking.rows, auditing=True))
        done, everyone = held_out.shape[1], stacking.rows.everyone.take(order)
        if len(order) > 2 * done:
            ensemble, kept = ensemble.pruned(LEAST_SHARE)
            ensemble = stacking.stack(ensemble.members, held_out := held_out[kept])
        stacker = ensemble.stacker
        factors = stacker.class_sizes(held_out, stacking.stacked[1]) ** -PRIOR_EXPONENT
        record(slice(0, done), held_out)
        with listener().track(f"Scoring each {subject.unit}", len(order) - done) as advance:
            for some in ensemble.blocks(everyone, done):
                record(some, stacking.held_out(ensemble.members, everyone, some))
                advance(some.stop - some.start)
    blank = subject.blank_rows[subject.labels[subject.blank_rows] != UNLABELLED]
    suggested[blank], confidence[blank] = subject.labels[blank], np.nan
    return Verdicts(suspicion, suggested, confidence, stacker)


def _chance_wrong(stacker: Stacker, probabilities: Floats, labels: Integers, sizes: Integers) -> Floats:
    own, usual = probabilities[np.arange(len(labels)), labels], USUAL_NOISE * sizes[labels] / sizes.sum()
    # The other rows of a tiny class cannot show all that it looks like, so being unlike them is weak evidence.
    unseen = 1 / (sizes.sum() * sizes[labels].astype(np.float64) ** 2)

    def chance(true: Floats, rate: Floats, total_rate: float | np.floating) -> Floats:
        return rate * (1 - true) / (rate + (1 - total_rate) * true + unseen)

    as_fitted = chance(own, np.maximum(stacker.noise_rates[labels], usual), stacker.noise_rates.sum())
    return (1 - stacker.overlap) * as_fitted + stacker.overlap * chance(
        stacker.as_labelled(own, labels), usual, USUAL_NOISE
    )
