"""Decisions that follow from calibrated probabilities alone."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from imbfw.core.base.arrays import Floats, Integers
from imbfw.core.components.decision import Decision
from imbfw.core.data.held_out import HeldOut
from imbfw.core.data.task import Fitted
from imbfw.plugins.decisions.flagging import flagging_sentence


class MostLikely(Decision):
    """The class of the highest probability, which makes the fewest mistakes and may never be a rare one."""

    def decide(self, fitted: Fitted, probabilities: Floats) -> Integers:
        return probabilities.argmax(axis=1)


class Costs(Decision):
    """The least expected cost (Elkan, 2001). A row is flagged from a probability of false_alarm / (that + missed).

    Of more than two classes, the largest is the usual one, and a row of any other can be missed.
    """

    counts_errors: ClassVar[bool] = False

    missed: float = Field(default=1.0, gt=0)
    """The cost of getting a row of the positive class wrong."""
    false_alarm: float = Field(default=1.0, gt=0)
    """The cost of getting a row of the usual class wrong."""

    def fit(self, held_out: HeldOut) -> Fitted:
        costs, info = np.full(held_out.n_classes, self.missed), {}
        costs[held_out.shares.argmax() if held_out.positive is None else 1 - held_out.positive] = self.false_alarm
        if held_out.positive is not None:
            info["choice"] = flagging_sentence(held_out, self.false_alarm / (self.false_alarm + self.missed))
        return Fitted({"costs": costs}, info)

    def decide(self, fitted: Fitted, probabilities: Floats) -> Integers:
        return (probabilities * fitted.arrays["costs"]).argmax(axis=1)
