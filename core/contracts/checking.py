"""Runs the checks of a component's kind."""

from copy import deepcopy
from importlib import import_module
from importlib.metadata import entry_points

from imbfw.core.base.errors import ImbfwError, explained, suggestion
from imbfw.core.components.component import Component
from imbfw.core.components.registry import KINDS, Registry
from imbfw.core.contracts.common import FOR_ALL, Check, ContractError, sample_graph, with_split
from imbfw.core.data.dataset import Data

_HOMES = {
    "data": ("dataset", "protocol"),
    "methods": ("method", "sampler", "voter", "reduction", "search"),
    "ensemble": ("representation", "expert"),
    "decisions": ("decision",),
    "networks": ("backbone", "loss", "augmenter"),
}


def check_component(component: Component | type[Component], data: Data | None = None) -> None:
    """Raise `ContractError`, an `AssertionError` that lists every promise of its interface that a component breaks.

    A class is tried with its default settings. The checks use a small generated graph, or else `data`.
    """
    if isinstance(component, type) and issubclass(component, Component):
        component = component()
    if not isinstance(component, Component):
        raise ImbfwError(f"a component or its class is needed, such as an imbfw.Sampler, got {component!r}.")
    data = with_split(sample_graph() if data is None else data)
    broken: dict[str, Exception] = {}
    for check in checks_of(component.kind):
        try:
            check(component, deepcopy(data))
        except Exception as error:
            broken[check.__name__] = error
    if broken:
        lines = [
            f"  {name}: {error if isinstance(error, ContractError) else explained(error)}"
            for name, error in broken.items()
        ]
        article = "an" if component.kind[0] in "aeiou" else "a"
        title = f"{type(component).__name__} breaks the contract of {article} {component.kind}:"
        raise ContractError("\n".join([title, *lines])) from next(iter(broken.values()))


def checks_of(kind: str) -> list[Check]:
    [home] = [module for module, kinds in _HOMES.items() if kind in kinds]
    return [*FOR_ALL, *import_module(f"{__package__}.{home}").CHECKS[kind]]


def plugin_components(plugin: str) -> list[type[Component]]:
    """The classes that an installed plugin registers. `plugin` is the name of its entry point."""
    points, registry = entry_points(group="imbfw"), Registry()
    if plugin not in points.names:
        raise ImbfwError(f'no plugin "{plugin}" is installed. {suggestion(plugin, points.names)}')
    registry.install(points[plugin])
    if registry.problems:
        raise ImbfwError(" ".join(registry.problems))
    return [registry.entry(kind, name).load() for kind in KINDS for name in registry.names(kind)]
