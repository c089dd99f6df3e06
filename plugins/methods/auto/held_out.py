"""The ensemble's held-out probabilities, for its decision."""

from dataclasses import replace
from functools import partial

import numpy as np

from imbfw.core.base.arrays import Floats
from imbfw.core.data.held_out import HeldOut, most_rows
from imbfw.core.ensemble.ensemble import Ensemble
from imbfw.core.ensemble.fitting import Stacking
from imbfw.core.ops.threads import repeatable


def held_out_of(stacking: Stacking, ensemble: Ensemble, scores: Floats) -> HeldOut:
    """Of the rows that weighed the experts."""
    stacker, (labels, stands_for) = ensemble.stacker, stacking.stacked
    probabilities = stacker.as_labelled(stacker.left_out(scores, labels, stands_for))
    found = HeldOut(probabilities, labels, stands_for, stacker.noise_rates, stacker.overlap)
    count = min(len(stacking.sample), most_rows(found.n_classes))
    if stacking.validation or count <= len(found):
        return found
    return replace(found, fuller=partial(_extended, found, stacking, ensemble, count))


def _extended(found: HeldOut, stacking: Stacking, ensemble: Ensemble, count: int) -> HeldOut:
    """A few false alarms decide a promise, and in a sample each would stand for several."""
    sample, stacker, rows = stacking.sample, ensemble.stacker, stacking.rows.take(slice(count))
    with repeatable():
        further = [
            stacker.as_labelled(stacker.probabilities(stacking.held_out(ensemble.members, rows, some)))
            for some in ensemble.blocks(rows, len(found))
        ]
    given = 1 if stacking.task.weights is None else stacking.task.weights[sample.positions[:count]]
    probabilities, weights = np.concatenate([found.probabilities, *further]), sample.stands_for(count) * given
    return replace(found, probabilities=probabilities, labels=sample.labels[:count], weights=weights)
