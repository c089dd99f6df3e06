from abc import abstractmethod
from typing import ClassVar

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.components.component import Component
from imbfw.core.data.held_out import HeldOut
from imbfw.core.data.task import Fitted


class DecisionWarning(UserWarning):
    """A decision cannot keep its promise on this data. The message says what it can keep."""


class Decision(Component):
    """Turns probabilities into a class, and never changes them. Write `decide`, and `fit` if it learns anything."""

    kind: ClassVar[str] = "decision"

    counts_errors: ClassVar[bool] = True
    """Whether it gains from every held-out row that can be had. If not, a sample of the large classes will do."""

    def check(self, n_classes: int) -> None:
        """Raise `ImbfwError` if it cannot decide among this many classes. Runs before any training."""

    def fit(self, held_out: HeldOut) -> Fitted:
        """Learn from calibrated probabilities that were made without their rows' labels.

        In `info`, "choice" is a sentence on what it will do, and "shortfall" one on a promise that it cannot keep.
        """
        return Fitted({})

    @abstractmethod
    def decide(self, fitted: Fitted, probabilities: Floats) -> Integers:
        """A class for each row of [rows, classes] of probabilities, from that row alone."""

    @property
    def learns(self) -> bool:
        """Whether it needs held-out probabilities."""
        return type(self).fit is not Decision.fit
