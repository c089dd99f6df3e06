"""From a fitted method's probabilities to classes: held-out probabilities, their calibration, and a decision."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from imbfw.core.base.arrays import Arrays, Floats, Integers, prefixed, unprefixed
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.progress import Listener, listener, listening
from imbfw.core.components.decision import Decision, DecisionWarning
from imbfw.core.components.method import Method
from imbfw.core.data.dataset import spelled
from imbfw.core.data.held_out import HeldOut
from imbfw.core.data.task import Fitted, Task
from imbfw.core.ensemble.calibration import calibrated, calibration
from imbfw.core.ensemble.stacker import Stacker

FOLDS = 5
ENOUGH_OF_A_CLASS = 500  # held-out rows, after which no further fold is fitted
ENOUGH_TO_CALIBRATE = 20_000  # the same, of all classes together, where no decision needs them

RULE, CALIBRATION, HELD_OUT = "decision.", "calibration.", "held_out."
NOTHING = Fitted({})


@dataclass(frozen=True, eq=False)
class Decider:
    decision: Decision | None = None
    """With none, the class is the one that the method itself scores highest."""
    rule: Fitted = NOTHING
    """What the decision has learnt."""
    calibration: Stacker | None = None
    held_out: HeldOut | None = None

    @classmethod
    def fit(
        cls,
        method: Method,
        task: Task,
        fitted: Fitted,
        classes: Sequence[object],
        positive: int | None = None,
        new_rows: int | None = None,
        *,
        calibrate: bool = False,
    ) -> "Decider":
        """Held-out probabilities may cost further fits, so they are made only to `calibrate`, or for the decision."""
        decision = method.deciding
        needed = decision is not None and decision.learns
        if not needed and not calibrate:
            return cls(decision)
        try:
            held_out = fitted.held_out or _held_out(method, task, fitted, needed)
        except ImbfwError as error:
            if needed:
                raise ImbfwError(f"its decision needs held-out rows, and on a part of the rows: {error}") from error
            listener().note(f"The probabilities are not calibrated, since on a part of the rows: {error}")
            return cls(decision)
        if held_out.fuller and (calibrate or (decision and decision.counts_errors)):
            held_out = held_out.fuller()
        held_out = replace(held_out, fuller=None).bounded(task.seed)
        stacker, probabilities = (None, held_out.probabilities) if fitted.held_out else calibration(held_out)
        sizes = task.train.class_sizes
        held_out = replace(
            held_out,
            probabilities=probabilities.astype(np.float32),
            new_rows=new_rows or max(len(task.train) // 2, 1),
            positive=int(sizes[1] <= sizes[0]) if positive is None and len(sizes) == 2 else positive,
            classes=tuple(map(spelled, classes)),
        )
        return cls(calibration=stacker, held_out=held_out).under(decision)

    def under(self, decision: Decision | None) -> "Decider":
        """With another decision, fitted on the same held-out probabilities."""
        if decision is None or not decision.learns:
            return replace(self, decision=decision, rule=NOTHING)
        if self.held_out is None:
            raise ImbfwError(
                f'the decision "{decision.use}" needs held-out probabilities, and this model holds none. Fit it again.'
            )
        decision.check(self.held_out.n_classes)
        return replace(self, decision=decision, rule=decision.fit(self.held_out))

    def warn_of_shortfall(self) -> None:
        """At the line of the user's own call, two calls up."""
        if shortfall := self.rule.info.get("shortfall"):
            warnings.warn(shortfall, DecisionWarning, stacklevel=3)

    def probabilities(self, scores: Floats) -> Floats:
        """Calibrated, from the method's own."""
        return calibrated(self.calibration, scores)

    def labels(self, scores: Floats) -> Integers:
        """A class for each row of the method's own probabilities."""
        if self.decision is None:
            return scores.argmax(axis=1)
        probabilities = self.probabilities(scores).astype(np.float64)  # a copy, which a decision cannot harm
        labels = np.asarray(self.decision.decide(self.rule, probabilities))
        is_class = labels.dtype.kind in "biu" and ((labels >= 0) & (labels < scores.shape[1])).all()
        if labels.shape != (len(scores),) or not is_class:
            raise ImbfwError(f'the decision "{self.decision.use}" must give the number of a class for each row.')
        return labels.astype(np.int64)

    @property
    def arrays(self) -> Arrays:
        arrays = prefixed(RULE, self.rule.arrays)
        for prefix, part in ((CALIBRATION, self.calibration), (HELD_OUT, self.held_out)):
            arrays |= {} if part is None else prefixed(prefix, part.arrays)
        return arrays

    @classmethod
    def restored(
        cls, decision: Decision | None, info: dict[str, Any], arrays: Arrays, classes: Sequence[object]
    ) -> "Decider":
        """`info` is the rule's."""
        rule, stacker, held_out = (unprefixed(prefix, arrays) for prefix in (RULE, CALIBRATION, HELD_OUT))
        return cls(
            decision,
            Fitted(rule, info),
            Stacker.from_arrays(stacker) if stacker else None,
            HeldOut.from_arrays(held_out, tuple(map(spelled, classes))) if held_out else None,
        )


def _held_out(method: Method, task: Task, fitted: Fitted, deciding: bool) -> HeldOut:
    """The method's own probabilities, which are yet to be calibrated."""
    train, found, sizes = task.train, [], np.zeros(task.train.n_classes, np.int64)
    for inner, learnt in _inner_fits(method, task, fitted):
        if (part := inner.validation) is None:
            continue
        weights: Floats = np.ones(len(part))
        if task.weights is not None and task.validation is None:
            weights = task.weights[train.positions[part.rows]]
        elif task.weights is not None:  # validation rows have none, and weigh as their class does
            weights = (np.bincount(train.labels, task.weights) / train.class_sizes)[part.labels]
        probabilities = method.checked_probabilities(learnt, part.unlabelled, train.n_classes, task.device)
        found.append([values[weights > 0] for values in (probabilities, part.labels, weights)])
        sizes += part.class_sizes
        if sizes.min() >= ENOUGH_OF_A_CLASS or (not deciding and sizes.all() and sizes.sum() >= ENOUGH_TO_CALIBRATE):
            break
    if not any(len(labels) for _, labels, _ in found):
        raise ImbfwError("no row can be spared. Each class needs more than one.")
    probabilities, labels, weights = map(np.concatenate, zip(*found, strict=True))
    return HeldOut(probabilities, labels, weights, np.zeros(train.n_classes))


def _inner_fits(method: Method, task: Task, fitted: Fitted) -> Iterator[tuple[Task, Fitted]]:
    """Fits that did not train on their task's validation part."""
    if task.validation is not None or method.sets_validation_aside:
        yield task.with_validation(), fitted
        return
    for inner in task.folds(FOLDS):
        with listening(Listener()):  # the main fit has said it all
            learnt = method.fit(replace(inner, validation=None))
        yield inner, learnt
