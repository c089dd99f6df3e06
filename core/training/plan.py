"""How a graph of a given size is trained."""

import math
from dataclasses import dataclass

from imbfw.core.data.task import View

LARGE = 2_000_000  # nodes and edge ends, past which 1,500 full batches cost more than as many sampled ones
STEPS = 1500
LEAST_EPOCHS = 3
BATCH_SIZE = 1024
FAN_OUT = 10
REACH = 256  # the most nodes behind one target, by which a deep network's fan-out shrinks


def is_large(view: View) -> bool:
    return len(view) + len(view.edges.indices) > LARGE


def is_large_table(rows: int, n_neighbors: int) -> bool:
    """Whether its neighbour graph will be."""
    return rows * (1 + n_neighbors) > LARGE


def usual_fan_out(layers: int) -> int:
    return max(1, min(FAN_OUT, int(REACH ** (1 / layers)) - 1))


@dataclass(frozen=True)
class Plan:
    batches: int
    """In an epoch."""
    fan_out: int | None
    epochs: int

    @classmethod
    def of(
        cls, n_train: int, large: bool, layers: int, batch_size: int | None, fan_out: int | None, epochs: int | None
    ) -> "Plan":
        """From a method's settings, where None leaves the choice open and 0 sets no limit."""
        if batch_size is None:
            batch_size = BATCH_SIZE if large else 0
        if fan_out is None:
            fan_out = usual_fan_out(layers) if batch_size else 0
        batches = math.ceil(n_train / batch_size) if batch_size else 1
        return cls(batches, fan_out or None, epochs or max(LEAST_EPOCHS, math.ceil(STEPS / batches)))

    @property
    def is_full_batch(self) -> bool:
        return self.batches == 1 and self.fan_out is None

    def __str__(self) -> str:
        heard = "all neighbours" if self.fan_out is None else f"up to {self.fan_out} neighbours a node"
        return f"at most {self.epochs:,} epochs of {self.batches:,} mini-batches, with {heard}"
