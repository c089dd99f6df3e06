"""A method's settings as JSON, and back. They name registered components, and never a file or a module."""

import json
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from pydantic import TypeAdapter, ValidationError

from imbfw.core.base.errors import ImbfwError
from imbfw.core.components.component import Component, Settings
from imbfw.core.components.faults import faults_of
from imbfw.core.components.method import Method


def method_settings(method: Method) -> dict[str, Any]:
    """Refuses a method that its settings, as JSON, would not give back."""
    refusal = f'the method "{method.title}" cannot be saved, since'
    advice = "A model file holds only the names of installed components, and plain values."
    settings: dict[str, Any] = json.loads(json.dumps(method.resolved()))
    try:
        same = _values(method_of(settings)) == _values(method)
    except ImbfwError as error:
        raise ImbfwError(f"{refusal} it could not be loaded again: {error} {advice}") from error
    if not same:
        raise ImbfwError(f"{refusal} one of its settings is an object. {advice}")
    return settings


def method_of(settings: Mapping[str, Any]) -> Method:
    method = component_of(Method, settings)
    _values(method)
    return method


def component_of[C: Component](kind: type[C], given: Any) -> C:
    """From its name, a table of its settings, or itself."""
    try:
        return TypeAdapter(kind).validate_python(given)
    except ValidationError as error:
        faults = faults_of(error)
        raise ImbfwError(" ".join(f"{key or kind.kind}: {message}" for key, message in faults)) from None


def _values(value: Any) -> Any:
    if isinstance(value, PurePath):
        raise ImbfwError(f"a setting names the file {value}.")
    if isinstance(value, Settings):
        return type(value), {key: _values(getattr(value, key)) for key in type(value).model_fields if key != "name"}
    if isinstance(value, Mapping):
        return {key: _values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_values(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else object()  # equal to nothing
