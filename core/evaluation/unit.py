"""One method on one fold of one data set: the grain of seeding and of resuming."""

import json
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.base.errors import ImbfwError, explained
from imbfw.core.components.method import Method
from imbfw.core.data.task import Task
from imbfw.core.evaluation.folds import Fold


class Key(NamedTuple):
    dataset: str
    method: str
    repeat: int
    fold: int


@dataclass(frozen=True, eq=False)
class Unit:
    key: Key
    rows: Integers
    """The test rows, as positions in the data set."""
    predicted: Integers
    probabilities: Floats
    """[test rows, all classes of the data set]."""
    n_train: int
    seconds: float
    info: dict[str, Any] = field(default_factory=dict)
    """What the method said of its fit."""


@dataclass(frozen=True)
class Failure:
    key: Key
    message: str

    def __str__(self) -> str:
        dataset, method, repeat, fold = self.key
        return f"{method} failed on {dataset} (repeat {repeat}, fold {fold}): {self.message}"


type Outcome = Unit | Failure


def run_unit(key: Key, method: Method, task: Task, fold: Fold, n_classes: int) -> Outcome:
    start = time.perf_counter()
    try:
        fitted = method.fit(task)
        found = np.asarray(method.predict(fitted, fold.test, task.device))
        shape = (len(fold.test), len(fold.classes))
        if found.shape != shape:
            raise ImbfwError(f"the method must predict probabilities in shape {shape}, got {found.shape}.")
        if not np.isfinite(found).all():
            raise ImbfwError("the method predicted probabilities that are NaN or infinite.")
        # As it will be read back, so that a resumed unit equals a fresh one.
        info = json.loads(json.dumps(fitted.info, default=_json_value)) if fitted.info else {}
    except (Exception, SystemExit) as error:
        return Failure(key, explained(error))
    probabilities, predicted = found.astype(np.float32), found.argmax(axis=1)
    if len(fold.classes) < n_classes:  # the method never heard of a class with no training row
        probabilities, predicted = np.zeros((len(found), n_classes), np.float32), fold.classes[predicted]
        probabilities[:, fold.classes] = found
    seconds = time.perf_counter() - start
    return Unit(key, fold.test_rows, predicted, probabilities, len(fold.train), seconds, info)


def _json_value(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
