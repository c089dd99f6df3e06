from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator

from imbfw.core.base.arrays import Floats
from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.component import Component, NamedComponent, build
from imbfw.core.components.decision import Decision
from imbfw.core.data.task import Fitted, Part, Task


def _representations(given: Any) -> tuple[Component, ...] | None:
    listed = given if isinstance(given, list | tuple) else [given] * (given is not None)
    kind = "representation"
    return tuple(one if isinstance(one, Component) and one.kind == kind else build(kind, one) for one in listed) or None


def _with_representation(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Around every method's `fit` and `predict`, so that none has to know of the setting."""

    @wraps(function)
    def wrapped(self: "Method", *arguments: Any, **named: Any) -> Any:
        if not self.representation:
            return function(self, *arguments, **named)
        plain = self.model_copy(update={"representation": None})
        extended = self.representation[0].extended(plain, self.representation)
        return getattr(extended, name)(*arguments, **named)

    return wrapped


class Method(NamedComponent):
    """What is fitted and predicts. It keeps no state: all that it learns goes into `Fitted`."""

    kind: ClassVar[str] = "method"

    sets_validation_aside: ClassVar[bool] = False
    """Whether `fit` trains on `task.with_validation().train` alone, which leaves held-out rows at no cost."""

    decision: Decision | None = None
    """How probabilities become a class; `imbfw list decision` shows the ways. By default, the method's likeliest."""
    representation: Annotated[tuple[Any, ...] | None, BeforeValidator(_representations)] = None
    """One or several whose columns are added to the features, such as "edge-aggregates"."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in vars(cls).keys() & {"fit", "predict"}:
            setattr(cls, name, _with_representation(vars(cls)[name], name))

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

    @property
    def deciding(self) -> Decision | None:
        """The decision in force."""
        return self.decision

    def check_with_decision(self, task: Task) -> None:
        self.check(task)
        if self.deciding:
            self.deciding.check(task.train.n_classes)

    def checked_probabilities(self, fitted: Fitted, part: Part, n_classes: int, device: str = "cpu") -> Floats:
        """`predict`, checked."""
        found, shape = np.asarray(self.predict(fitted, part, device)), (len(part), n_classes)
        if found.shape != shape:
            raise ImbfwError(f"the method must predict probabilities in shape {shape}, got {found.shape}.")
        if not np.isfinite(found).all():
            raise ImbfwError("the method predicted probabilities that are NaN or infinite.")
        return found
