"""Expands a pipeline's methods over the values of its sweep."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from imbfw.core.base.errors import Fault, PipelineError, suggestion
from imbfw.core.components.component import Component
from imbfw.core.components.method import Method
from imbfw.core.components.protocol import Protocol

MOST_POINTS = 10_000


@dataclass(frozen=True, eq=False)
class Trial:
    """A method and a protocol at one point of the sweep."""

    method: Method
    protocol: Protocol
    point: dict[str, Any]
    """The swept settings that this method or the protocol has."""

    @cached_property
    def name(self) -> str:
        """The method's, which all its points share."""
        return self.method.title

    @cached_property
    def title(self) -> str:
        return self.title_without("")

    def title_without(self, key: str) -> str:
        point = point_text({other: value for other, value in self.point.items() if other != key})
        return f"{self.name} [{point}]" if point else self.name


def point_text(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value_text(value)}" for key, value in point.items())


def value_text(value: Any) -> str:
    if isinstance(value, Component):
        value = {"use": value.use, **{key: getattr(value, key) for key in sorted(value.model_fields_set)}}
    if isinstance(value, Mapping):
        rest = {key: item for key, item in value.items() if key != "use"}
        return f"{value.get('use', '')}({point_text(rest)})" if rest else str(value.get("use"))
    return str(value).lower() if isinstance(value, bool) else str(value)


def flattened(sweep: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `backbone.layers = [...]` as a table within a table."""
    flat: dict[str, Any] = {}
    for key, values in sweep.items():
        flat |= flattened(values, f"{prefix}{key}.") if isinstance(values, Mapping) else {f"{prefix}{key}": values}
    return flat


def trials(methods: Sequence[Method], protocol: Protocol, sweep: Mapping[str, Sequence[Any]]) -> list[Trial]:
    """Every combination of the swept values. A method is left alone by a key that it does not have."""
    of_protocol = set(_keys(protocol))
    known = sorted(of_protocol.union(*map(_keys, methods)))
    faults = [Fault(key, f"is no method's setting. {suggestion(key, known)}") for key in sweep if key not in known]
    faults += [Fault(key, "repeats a value.") for key, values in sweep.items() if _repeats(values)]
    if math.prod(map(len, sweep.values())) > MOST_POINTS:
        raise PipelineError("sweep", [Fault("", f"has more than {MOST_POINTS:,} combinations of values.")])
    found = []
    for method in methods:
        keys = [key for key in sweep if key in of_protocol or key in set(_keys(method))]
        for values in product(*(sweep[key] for key in keys)):
            point = dict(zip(keys, values, strict=True))
            own = {key: value for key, value in point.items() if key not in of_protocol}
            shared = {key: value for key, value in point.items() if key in of_protocol}
            try:
                found.append(Trial(_varied(method, own), _varied(protocol, shared), point))
            except PipelineError as error:
                faults += error.faults
    if faults:
        raise PipelineError("sweep", list(dict.fromkeys(faults)))
    return found


def _repeats(values: Sequence[Any]) -> bool:
    return len(set(map(value_text, values))) < len(values)


def _keys(component: Component) -> Iterator[str]:
    for key, value in component:
        if key != "name":
            yield key
        if isinstance(value, Component):
            yield from (f"{key}.{inner}" for inner in _keys(value))


def _varied[C: Component](component: C, changes: Mapping[str, Any]) -> C:
    if not changes:
        return component
    settings = {key: getattr(component, key) for key in component.model_fields_set}
    varied = type(component)(**settings | {key: value for key, value in changes.items() if "." not in key})
    for head in {key.partition(".")[0] for key in changes if "." in key}:
        inner = {key.partition(".")[2]: value for key, value in changes.items() if key.startswith(f"{head}.")}
        try:
            varied = _varied(varied, {head: _varied(getattr(varied, head), inner)})
        except PipelineError as error:
            raise PipelineError("sweep", [Fault(f"{head}.{key}", text) for key, text in error.faults]) from None
    return varied
