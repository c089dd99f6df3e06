from abc import abstractmethod
from typing import ClassVar

from imbfw.core.base.arrays import Floats
from imbfw.core.components.component import NamedComponent
from imbfw.core.data.task import Fitted, Part, Task


class Method(NamedComponent):
    """What is fitted and predicts. It keeps no state: all that it learns goes into `Fitted`."""

    kind: ClassVar[str] = "method"

    def check(self, task: Task) -> None:
        """Raise `ImbfwError` if this task cannot be done. Runs before any training, so it must be quick."""

    def expect(self, train: Part) -> None:
        """Called for each method of a fold before any is fitted on it, so that shared work can be sized once."""

    @abstractmethod
    def fit(self, task: Task) -> Fitted:
        """Learn from `task.train`, select on `task.validation`, and draw at random from `task.seed` alone."""

    @abstractmethod
    def predict(self, fitted: Fitted, part: Part, device: str = "cpu") -> Floats:
        """[rows of the part, classes] of probabilities."""
