"""One method on one fold of one data set: the grain of seeding and of resuming."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from imbfw.core.base.arrays import Floats, Integers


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
    """What the method said of its fit, and under "decision" what its decision said."""


@dataclass(frozen=True)
class Failure:
    key: Key
    message: str

    def __str__(self) -> str:
        dataset, method, repeat, fold = self.key
        return f"{method} failed on {dataset} (repeat {repeat}, fold {fold}): {self.message}"


type Outcome = Unit | Failure
