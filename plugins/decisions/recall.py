from collections.abc import Iterable
from functools import partial

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.data.held_out import HeldOut
from imbfw.core.data.task import Fitted
from imbfw.core.reading.source import quoted
from imbfw.plugins.decisions.flagging import flagged, flagging, positive_scores, threshold_at
from imbfw.plugins.decisions.promise import ROUNDING, Evidence, Promise, percent

MOST_ROUNDS, HALVINGS = 60, 7
NUDGE = 1e-4  # past a row's margin, by more than single precision could blur
CLASSES_NAMED = 5


class Recall(Promise):
    """Finds at least this share of the new positive rows, and flags as few as it can. Of more classes, of each.

    There, each class's probability is multiplied by the least factor with which all keep the promise.
    """

    at_least: float = Field(default=0.9, gt=0, lt=1)
    """The recall to promise."""

    def fit(self, held_out: HeldOut) -> Fitted:
        return self._of_each(held_out) if held_out.positive is None else self._of_one(held_out, held_out.positive)

    def decide(self, fitted: Fitted, probabilities: Floats) -> Integers:
        if "shifts" in fitted.arrays:
            return (_logs(probabilities) + fitted.arrays["shifts"]).argmax(axis=1)
        return flagged(fitted, probabilities)

    def _of_one(self, held_out: HeldOut, positive: int) -> Fitted:
        scores, rare = positive_scores(held_out), self.evidence(held_out, positive)
        name, wanted = quoted(held_out.classes[positive]), f"A recall of {percent(self.at_least)}"
        if not rare.count:
            return flagging(held_out, 0.5, f"{wanted} cannot be backed, since no held-out row is of {name}.")
        allowed = rare.errors_allowed(1 - self.at_least)
        lowest, shortfall = -rare.limit(-scores[rare.rows], max(allowed, 0)), None
        if lowest <= scores.min():
            most = 1 - rare.worst_rate(rare.errors(scores[rare.rows] <= lowest))
            shortfall = f"{wanted} is reached only by flagging every row. Short of that, {percent(most)} can be."
        elif allowed < 0:
            shortfall = (
                f"{wanted} cannot be backed by {len(rare.rows):,} held-out rows of {name}. The most that can be "
                f"promised is {percent(1 - rare.worst_rate(0))}, and that is used."
            )
        return flagging(held_out, threshold_at(held_out, lowest), shortfall)

    def _of_each(self, held_out: HeldOut) -> Fitted:
        logs = _logs(held_out.probabilities.astype(np.float64))
        classes = [self.evidence(held_out, label) for label in range(held_out.n_classes)]
        search = partial(_least_shifts, logs, held_out.labels, classes)
        if (shifts := search([self.at_least] * len(classes))) is None:
            # A class too small to back the promise must not cost the others theirs.
            large = np.array([one.errors_allowed(1 - self.at_least) >= 0 for one in classes])
            wanted = self.at_least * (large if large.sum() > 1 else np.ones(len(classes)))
            shifts = search(wanted)
        is_reached = shifts is not None
        if shifts is None:
            shifts, low, high = np.zeros(len(classes)), 0.0, 1.0
            for _ in range(HALVINGS):
                found, middle = search(wanted * (low + high) / 2), (low + high) / 2
                shifts, low, high = (shifts, low, middle) if found is None else (found, middle, high)
        wrong = (logs + shifts).argmax(axis=1) != held_out.labels
        backed = np.array([1 - one.worst_rate(one.errors(wrong[one.rows])) for one in classes])
        info = {"choice": f"The held-out rows back a recall of {percent(backed.min())} or more for each class."}
        if short := [label for label in np.argsort(backed).tolist() if backed[label] < self.at_least - ROUNDING]:
            named = ", ".join(
                f"{percent(backed[label])} for {quoted(held_out.classes[label])} ({_rows(classes[label])})"
                for label in short[:CLASSES_NAMED]
            )
            others = f", and too little for {len(short) - CLASSES_NAMED:,} more" * (len(short) > CLASSES_NAMED)
            cause = "backed for classes with so few held-out rows" if is_reached else "reached for all classes at once"
            info["shortfall"] = (
                f"A recall of {percent(self.at_least)} cannot be {cause}. What can be promised, and is used, is "
                f"{named}{others}."
            )
        return Fitted({"shifts": shifts}, info)


def _rows(evidence: Evidence) -> str:
    return f"{len(evidence.rows):,} row{'s' * (len(evidence.rows) != 1)}"


def _logs(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, 1e-30))


def _least_shifts(logs: Floats, labels: Integers, classes: list[Evidence], recalls: Iterable[float]) -> Floats | None:
    """Raises each class that misses too many rows, until none does. If all have had to rise, there is no answer.

    A class with too few rows to back the recall need only have it on those rows.
    """
    allowed = []
    for one, recall in zip(classes, recalls, strict=True):
        most = one.errors_allowed(1 - recall)
        allowed.append(most if most >= 0 else int((1 - recall) * one.count))
    own, shifts = (np.arange(len(labels)), labels), np.zeros(len(classes))
    for _ in range(MOST_ROUNDS):
        rivals = logs + shifts
        rivals[own] = -np.inf
        margins = rivals.max(axis=1) - logs[own]
        needed = np.array([one.limit(margins[one.rows], most) for one, most in zip(classes, allowed, strict=True)])
        if (shifts > needed + NUDGE / 2).all():
            return shifts
        if (shifts := np.maximum(shifts, needed + NUDGE)).all():
            break
    return None
