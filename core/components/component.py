"""The one model behind TOML and Python: a component's fields are its settings, checks and documentation."""

import inspect
from collections.abc import Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from imbfw.core.base.errors import Fault, ImbfwError, PipelineError, suggestion
from imbfw.core.components.faults import faults_of
from imbfw.core.components.registry import installed

PIPELINE_FOLDER: ContextVar[Path | None] = ContextVar("pipeline_folder", default=None)


def _existing_file(path: Path) -> Path:
    path = ((PIPELINE_FOLDER.get() or Path()) / path.expanduser()).resolve()
    if not path.is_file():
        siblings = sorted(other.name for other in path.parent.glob("*") if other.is_file())
        advice = suggestion(path.name, siblings) if siblings else "Paths are relative to the pipeline file."
        raise ImbfwError(f"there is no file {path}. {advice}")
    return path


InputFile = Annotated[Path, AfterValidator(_existing_file)]
"""The type of a setting that names a file: relative to the pipeline file, and checked to exist."""


class Settings(BaseModel):
    """Frozen, checked fields. Faulty ones raise a `PipelineError` that lists them all."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        use_attribute_docstrings=True,
        validate_default=True,
        defer_build=True,
    )

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            keys = [field.alias or key for key, field in type(self).model_fields.items()]
            raise PipelineError(type(self).__name__, list(faults_of(error, keys))) from None

    def resolved(self) -> dict[str, Any]:
        """Every setting, defaults included, as a pipeline file would give it."""
        values = {field.alias or key: getattr(self, key) for key, field in type(self).model_fields.items()}
        return {key: _plain(value) for key, value in values.items() if value is not None}


class Component(Settings):
    """Something that a pipeline chooses by name. A setting of such a type takes an object, a name or a table."""

    kind: ClassVar[str]

    @property
    def use(self) -> str:
        """The name under which the class is registered."""
        return installed().name_of(self.kind, type(self))

    def resolved(self) -> dict[str, Any]:
        return {"use": self.use, **super().resolved()}

    @model_validator(mode="wrap")
    @classmethod
    def _from_name(cls, value: Any, handler: Any) -> Any:
        is_interface = "kind" in vars(cls)
        return build(cls.kind, value) if is_interface and not isinstance(value, cls) else handler(value)


class NamedComponent(Component):
    name: str | None = None
    """What the results call it; the value of `use` by default. Seeds derive from it."""

    @property
    def title(self) -> str:
        return self.name or self.use

    def resolved(self) -> dict[str, Any]:
        return {"name": self.title, **super().resolved()}


def component_class(kind: str, name: str) -> type[Component]:
    entry = installed().entry(kind, name)
    found = entry.load()
    if inspect.isabstract(found):
        raise entry.broken(f"it does not implement {', '.join(sorted(vars(found)['__abstractmethods__']))}")
    return found


def build(kind: str, value: object) -> Component:
    if isinstance(value, str):
        return component_class(kind, value)()
    if not isinstance(value, Mapping):
        found = f"the class {value.__name__}; call it" if isinstance(value, type) else type(value).__name__
        raise ImbfwError(f"must be a {kind}: its name, a table with `use`, or an object. Got {found}.")
    settings = dict(value)
    try:
        if "use" not in settings:
            raise ImbfwError(f'is missing. Add use = "..."; `imbfw list {kind}` shows the names.')
        chosen = component_class(kind, str(settings.pop("use")))
    except ImbfwError as error:
        raise PipelineError(kind, [Fault("use", str(error))]) from error
    return chosen(**settings)


def _plain(value: Any) -> Any:
    if isinstance(value, Settings):
        return value.resolved()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int | float) else str(value)
