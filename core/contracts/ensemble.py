"""Representations and experts."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from imbfw.core.base.arrays import Floats, dense
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.seeds import generator
from imbfw.core.contracts.common import Check, fold_of, is_numbers, require, steady
from imbfw.core.data.dataset import Data
from imbfw.core.data.stratify import stratified_folds
from imbfw.core.data.task import Fitted, Part, Task
from imbfw.core.ensemble.expert import Expert
from imbfw.core.ensemble.fitting import Stacking
from imbfw.core.ensemble.method import EnsembleMethod, ensemble_of
from imbfw.core.ensemble.representation import Context, Representation, Rows
from imbfw.core.evaluation.folds import Fold


def _context(fold: Fold, labels: Any = None) -> Context:
    def undecided(rows: Rows) -> Floats:
        return np.full((len(rows), len(fold.classes)), 1 / len(fold.classes))

    train, labels = fold.train, fold.train.labels if labels is None else labels
    return Context(train.view.ids[train.rows], labels, train.n_classes, train=train.unlabelled, first_round=undecided)


def _represent(representation: Representation, fold: Fold) -> Iterator[Floats]:
    context = _context(fold)
    return (dense(context.rows(part)[representation]) for part in (fold.train, fold.test))


def gives_finite_columns(representation: Representation, data: Data) -> None:
    train, test = _represent(representation, fold_of(data))
    require(train.shape[1] == test.shape[1] > 0, "all rows must get the same columns.")
    require(train.dtype.kind == "f" and np.isfinite(train).all(), "its values must be finite floating-point numbers.")


def needs_only_what_is_saved(representation: Representation, data: Data) -> None:
    """And no other row than the one that is asked for, apart from a graph's."""
    fold, fresh = fold_of(data), fold_of(data)
    expected = dense((context := _context(fold)).rows(fold.test)[representation])
    learnt = {repr(one): context.learnt_by(one) for one in representation.lineage}
    require(all(is_numbers(array) for one in learnt.values() for array in one.values()), "`fit` must give arrays.")
    alone = replace(_context(fresh), learnt=learnt, train=None).rows(Part(fresh.test.view, fresh.test.rows[:1]))
    same = np.allclose(dense(alone[representation]), expected[:1], atol=1e-4)
    require(same, "a row comes out otherwise alone, or from what `fit` gave. Hold what it builds on as a setting.")


def shows_no_row_its_own_label(representation: Representation, data: Data) -> None:
    expected, _ = _represent(representation, fold_of(data))
    for row in range(0, len(expected), len(expected) // 3):
        fold = fold_of(data)
        labels = fold.train.labels.copy()
        labels[row] = (labels[row] + 1) % len(fold.classes)
        found = dense(_context(fold, labels).rows(fold.train)[representation])
        require(np.allclose(found[row], expected[row], atol=1e-4), "a row's values depend on its own label.")
        require(
            any(one.reads_labels for one in representation.lineage) or np.allclose(found, expected, atol=1e-4),
            "it reads labels, so it must set `reads_labels`.",
        )


def _alone(expert: Expert) -> EnsembleMethod:
    """One that learns from others' predictions gets a quick one beside it."""
    taught = type(expert).reads_predictions is True or (expert.representation and expert.reads_predictions)
    return ensemble_of([expert, *["linear"] * bool(taught)])


def _fit_and_predict(expert: Expert, fold: Fold) -> Iterator[Floats]:
    method = _alone(expert)
    yield method.predict(method.fit(Task(fold.train, fold.validation, seed=1)), fold.test)


def learns_and_predicts_the_same_once_saved(expert: Expert, data: Data) -> None:
    fold, method = fold_of(data), _alone(expert)
    fitted = method.fit(Task(fold.train, fold.validation, seed=1))
    require(all(map(is_numbers, fitted.arrays.values())), "`fit` must give arrays of numbers.")
    saved = Fitted({name: array.copy() for name, array in fitted.arrays.items()}, json.loads(json.dumps(fitted.info)))
    some = Part((test := fold_of(data).test).view, test.rows[:3])
    same = np.allclose(method.predict(fitted, fold.test)[:3], method.predict(saved, some), atol=1e-4)
    require(same, "a row is scored otherwise alone, or from what `fit` gave.")


def held_out_scores_know_nothing_of_random_labels(expert: Expert, data: Data) -> None:
    fold = fold_of(data)
    labels = stratified_folds(fold.train.labels, len(fold.classes), generator("random labels"))  # unrelated to the true
    stacking = Stacking(Task(fold.train.unlabelled.with_labels(labels, fold.train.n_classes)))
    try:
        _, scores = stacking.fit(_alone(expert).candidates(stacking.rows, auditing=True))
    except ImbfwError:
        return  # it is scored on a validation part alone
    scores = scores - scores.mean(axis=1, keepdims=True)
    own = (scores - scores.mean(axis=2, keepdims=True))[:, np.arange(scores.shape[1]), stacking.stacked[0]]
    require(
        (own.mean(axis=1) * np.sqrt(own.shape[1]) <= 4 * own.std(axis=1) + 1e-6).all(),
        "its held-out scores favour each row's own label, even where labels are random.",
    )


CHECKS: dict[str, list[Check]] = {
    "representation": [gives_finite_columns, needs_only_what_is_saved, shows_no_row_its_own_label, *steady(_represent)],
    "expert": [
        learns_and_predicts_the_same_once_saved,
        held_out_scores_know_nothing_of_random_labels,
        *steady(_fit_and_predict),
    ],
}
