"""Decisions, on two classes and on all of the sample data's."""

import json
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.decision import Decision
from imbfw.core.contracts.common import Check, equal, require
from imbfw.core.contracts.methods import saved_copy
from imbfw.core.data.dataset import Data
from imbfw.core.data.held_out import HeldOut
from imbfw.core.data.task import Fitted

SEPARATION = 2.0


def _held_out(data: Data, n_classes: int) -> HeldOut:
    """The data's labels, with the true probabilities of scores that are drawn about them."""
    labels = np.unique(data.labels[data.labelled], return_inverse=True)[1].clip(max=n_classes - 1)
    scores = np.random.default_rng(0).normal(SEPARATION * np.eye(n_classes)[labels])
    odds = np.exp(SEPARATION * scores) * np.bincount(labels)
    probabilities = (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
    held_out = HeldOut(probabilities, labels, np.ones(len(labels)), np.zeros(n_classes), new_rows=len(labels))
    return replace(held_out, positive=1 if n_classes == 2 else None, classes=tuple(map(str, range(n_classes))))


def _where_it_applies(check: Callable[[Decision, HeldOut], None]) -> Check:
    """A decision may refuse two classes or more in its `check`, but not both."""

    def checked(decision: Decision, data: Data) -> None:
        counts, refusals = {2, int(np.count_nonzero(data.class_sizes))}, []
        for n_classes in counts:
            try:
                decision.check(n_classes)
            except ImbfwError as error:
                refusals.append(error)
            else:
                check(decision, _held_out(data, n_classes))
        if len(refusals) == len(counts):
            raise refusals[0]

    checked.__name__ = check.__name__
    return checked


def _decided(decision: Decision, fitted: Fitted, held_out: HeldOut, some: slice = slice(None)) -> np.ndarray:
    return np.asarray(decision.decide(fitted, held_out.probabilities[some].astype(np.float64)))


def gives_each_row_a_class(decision: Decision, held_out: HeldOut) -> None:
    found = _decided(decision, decision.fit(held_out), held_out)
    require(found.shape == (len(held_out),) and found.dtype.kind in "biu", "it must give a whole number for each row.")
    require(0 <= found.min() <= found.max() < held_out.n_classes, "a number that it gives is no class's.")


def decides_each_row_by_itself_once_saved(decision: Decision, held_out: HeldOut) -> None:
    fitted = decision.fit(held_out)
    saved = Fitted(saved_copy(fitted.arrays), json.loads(json.dumps(fitted.info)))
    alone = [_decided(decision, saved, held_out, slice(row, row + 1))[0] for row in range(len(held_out))]
    same = np.array_equal(_decided(decision, fitted, held_out), alone)
    require(same, "a row's class depends on the other rows, or on something that `fit` does not give.")


def repeats_itself(decision: Decision, held_out: HeldOut) -> None:
    first, second = (_decided(decision, decision.fit(held_out), held_out) for _ in range(2))
    require(np.array_equal(first, second), "two equal uses differ. Seed whatever it draws.")


def leaves_its_input_alone(decision: Decision, held_out: HeldOut) -> None:
    arrays = [*held_out.arrays.values(), new := held_out.probabilities.astype(np.float64)]
    before = list(map(np.copy, arrays))
    decision.decide(decision.fit(held_out), new)
    require(equal(before, arrays), "it changed the probabilities or the held-out rows. Work on a copy.")


_CHECKS = [gives_each_row_a_class, decides_each_row_by_itself_once_saved, repeats_itself, leaves_its_input_alone]
CHECKS: dict[str, list[Check]] = {"decision": list(map(_where_it_applies, _CHECKS))}
