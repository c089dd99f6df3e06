"""Fits one method on one fold, and predicts its test part."""

import json
import time

import numpy as np

from imbfw.core.base.errors import explained
from imbfw.core.components.method import Method
from imbfw.core.data.dataset import Data
from imbfw.core.data.task import Task
from imbfw.core.ensemble.decider import Decider
from imbfw.core.evaluation.folds import Fold
from imbfw.core.evaluation.unit import Failure, Key, Outcome, Unit


def run_unit(key: Key, method: Method, task: Task, fold: Fold, data: Data) -> Outcome:
    start = time.perf_counter()
    try:
        fitted = method.fit(task)
        found = method.checked_probabilities(fitted, fold.test, len(fold.classes), task.device)
        decider = Decider()
        if method.deciding:
            names = [data.classes[label] for label in fold.classes]
            positive = data.positive and fold.classes.tolist().index(data.positive)
            decider = Decider.fit(method, task, fitted, names, positive, len(fold.test))
        predicted = decider.labels(found)
        said = fitted.info | {"decision": decider.rule.info} if decider.rule.info else fitted.info
        # As it will be read back, so that a resumed unit equals a fresh one.
        info = json.loads(json.dumps(said, default=_json_value)) if said else {}
    except (Exception, SystemExit) as error:
        return Failure(key, explained(error))
    probabilities = found.astype(np.float32)
    if len(fold.classes) < len(data.classes):  # the method never heard of a class with no training row
        probabilities, predicted = np.zeros((len(found), len(data.classes)), np.float32), fold.classes[predicted]
        probabilities[:, fold.classes] = found
    seconds = time.perf_counter() - start
    return Unit(key, fold.test_rows, predicted, probabilities, len(fold.train), seconds, info)


def _json_value(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
