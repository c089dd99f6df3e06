"""`imbfw list`."""

import inspect
import json
from collections.abc import Iterator
from types import UnionType
from typing import TYPE_CHECKING, Any, Literal, Union, get_args, get_origin

from imbfw.cli.terminal import complain, plain, say, show_table, warn_of_broken_plugins
from imbfw.core.base.errors import ImbfwError, suggestion
from imbfw.core.components.registry import KINDS, installed

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from imbfw.core.components.component import Component


def show_components(kind: str | None) -> None:
    """Names alone import no component."""
    if kind is None:
        rows = [(plain(each, "bold"), ", ".join(installed().names(each))) for each in KINDS]
        show_table("Components", ["", ""], rows, text_columns=2)
        say("\n`imbfw list KIND` says what each does, and gives its settings with their defaults.")
    elif kind in KINDS:
        for name, found in _components(kind):
            fields = found.model_fields.items()
            settings = [(f"  {key}", _default(field), _meaning(field)) for key, field in fields if key != "name"]
            show_table(f"{name}: {_summary(found)}", ["", "", ""], settings, text_columns=3)
    else:
        raise ImbfwError(f'There is no kind "{kind}". {suggestion(kind, KINDS)}')
    warn_of_broken_plugins()


def _components(kind: str) -> Iterator[tuple[str, "type[Component]"]]:
    from imbfw.core.components.component import component_class

    for name in installed().names(kind):
        try:
            yield name, component_class(kind, name)
        except ImbfwError as error:
            if str(error) not in installed().problems:
                complain(f"Warning: {error}", "yellow")


def _summary(component: "type[Component]") -> str:
    return " ".join(inspect.cleandoc(component.__doc__ or "").split("\n\n")[0].split())


def _default(field: "FieldInfo") -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    return "–" if default is None else json.dumps(default, default=lambda value: getattr(value, "use", str(value)))


def _meaning(field: "FieldInfo") -> str:
    meaning, choices = " ".join((field.description or "").split()), ", ".join(_choices(field.annotation))
    return f"{meaning} One of: {choices}." if choices else meaning


def _choices(annotation: Any) -> list[str]:
    """The values of a setting that takes only certain ones."""
    if get_origin(annotation) in (Union, UnionType):
        parts = [_choices(part) for part in get_args(annotation) if part is not type(None)]
        return [choice for part in parts for choice in part] if all(parts) else []
    return list(map(str, get_args(annotation))) if get_origin(annotation) is Literal else []
