"""The base of a method that is an ensemble. The audit builds on one too."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter

from imbfw.core.components.component import component_class
from imbfw.core.components.method import Method
from imbfw.core.ensemble.expert import Expert
from imbfw.core.ensemble.representation import Rows

DEFAULT = "default"


def _expert(value: Any) -> Any:
    return value if value == DEFAULT else TypeAdapter(Expert).validate_python(value)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict | Expert) else value


class EnsembleMethod(Method):
    experts: Annotated[
        tuple[Annotated[Expert | Literal["default"], PlainValidator(_expert)], ...],
        BeforeValidator(_listed),
        Field(min_length=1),
    ] = ("default",)
    """Those that may take part; `imbfw list expert` shows them. "default" stands for the usual ones for the data."""
    label_noise: bool = True
    """Estimate the share of wrong labels, and discount them in weighing the experts."""

    @abstractmethod
    def candidates(self, rows: Rows, *, auditing: bool = False) -> list[Expert]:
        """The experts for these training rows, each with its representation. An audit must score every such row."""


def ensemble_of(experts: Any = None) -> EnsembleMethod:
    """`auto`, with these experts or its usual ones."""
    method = component_class("method", "auto")(**{"experts": experts} if experts else {})
    assert isinstance(method, EnsembleMethod)
    return method
