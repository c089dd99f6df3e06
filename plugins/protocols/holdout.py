import math
from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, field_validator

from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.protocol import Protocol
from imbfw.core.data.dataset import Data, Split


class Holdout(Protocol):
    """One division of the labelled rows into training, validation and test."""

    ratios: tuple[NonNegativeFloat, ...] = (0.65, 0.15, 0.2)
    """The shares of training, validation and test; or of training and test alone."""
    order: Literal["random", "given"] = "random"
    """A stratified draw, or consecutive blocks in file order. Rows that have a `time` go by that instead."""

    @field_validator("ratios")
    @classmethod
    def _are_shares(cls, ratios: tuple[float, ...]) -> tuple[float, ...]:
        if len(ratios) not in (2, 3) or not ratios[0] or not ratios[-1]:
            raise ImbfwError(f"needs shares for training, validation (may be 0) and test, got {list(ratios)}.")
        if not math.isclose(sum(ratios), 1, abs_tol=0.011):
            shares = [round(ratio / sum(ratios), 3) for ratio in ratios]
            raise ImbfwError(f"must sum to 1, got {list(ratios)}. Did you mean {shares}?")
        return ratios if len(ratios) == 3 else (ratios[0], 0.0, ratios[1])

    def splits(self, data: Data, rng: np.random.Generator) -> Iterator[Split]:
        rows, shares = data.labelled, np.divide(self.ratios, sum(self.ratios))
        splitter = self.splitter(data)
        if self.order == "given" and data.time is None:
            cuts = np.round(np.cumsum(shares)[:-1] * len(rows)).astype(np.int64)
            parts = splitter.separated(np.split(np.arange(len(rows)), cuts), rng)
        else:
            parts = splitter.parts(shares.tolist(), rng)
        yield Split(*(rows[part] for part in parts))
