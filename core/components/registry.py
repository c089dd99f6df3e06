"""Names of components, gathered from the plugins under the entry-point group `imbfw`."""

import sys
from dataclasses import dataclass
from functools import cache, reduce
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points

import pluggy

from imbfw.core.base.errors import ImbfwError, suggestion

KINDS: tuple[str, ...] = ("dataset", "backbone", "sampler", "loss", "augmenter", "voter", "reduction", "search")
KINDS += ("representation", "expert", "decision", "method", "protocol")

hookimpl = pluggy.HookimplMarker("imbfw")


class _Hooks:
    @pluggy.HookspecMarker("imbfw")
    def imbfw_register(self, registry: "Registrar") -> None:
        """Called once for each plugin, when a name is first looked up. Call `registry.add` for each component."""


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    target: str
    owner: str

    def load(self) -> type:
        module, _, attribute = self.target.partition(":")
        try:
            found = reduce(getattr, attribute.split("."), import_module(module))
        except (Exception, SystemExit) as error:
            raise self.broken(f"{type(error).__name__}: {error}") from error
        if not isinstance(found, type) or getattr(found, "kind", None) != self.kind:
            raise self.broken(f"{self.target} is not a subclass of imbfw.{self.kind.capitalize()}")
        return found

    def broken(self, cause: str) -> ImbfwError:
        return ImbfwError(f'the {self.kind} "{self.name}" of plugin {self.owner} is broken: {cause}')


class Registrar:
    """What a plugin's `imbfw_register` hook receives."""

    def __init__(self, owner: str) -> None:
        self.owner = owner
        self.entries: list[Entry] = []

    def add(self, kind: str, name: str, target: str) -> None:
        """Offer the class at `target`, written "module:Class", under `name`. It is imported on first use."""
        if kind not in KINDS:
            raise ImbfwError(f'there is no kind "{kind}". {suggestion(kind, KINDS)}')
        if not isinstance(name, str) or not isinstance(target, str) or ":" not in target:
            raise ImbfwError(f'a component needs a name and a target written "module:Class", got {name!r}, {target!r}')
        self.entries.append(Entry(kind, name, target, self.owner))


class Registry:
    def __init__(self) -> None:
        self._entries: dict[str, dict[str, list[Entry]]] = {kind: {} for kind in KINDS}
        self._broken_plugins: list[str] = []

    def install(self, point: EntryPoint) -> None:
        """Take all of a plugin's names, or none and a note of why."""
        package = point.dist.name if point.dist else point.module
        registrar = Registrar(f'"{point.name}"' + (f" (package {package})" if package != point.name else ""))
        # A manager for each plugin, so that one that fails cannot cut short the hook call of the others.
        manager = pluggy.PluginManager("imbfw")
        manager.add_hookspecs(_Hooks)
        try:
            manager.register(point.load())
            if not manager.hook.imbfw_register.get_hookimpls():
                raise ImbfwError("it has no function `imbfw_register` marked with `@imbfw.hookimpl`")
            manager.hook.imbfw_register(registry=registrar)
        except (Exception, SystemExit) as error:
            self._broken_plugins.append(f"plugin {registrar.owner} is broken: {type(error).__name__}: {error}")
            return
        for entry in registrar.entries:
            self._entries[entry.kind].setdefault(entry.name, []).append(entry)

    @property
    def problems(self) -> list[str]:
        """Plugins that failed to load, and names that were claimed twice."""
        claims = (entries for names in self._entries.values() for entries in names.values())
        return self._broken_plugins + [_clash(entries) for entries in claims if len(entries) > 1]

    def names(self, kind: str) -> list[str]:
        """In the order of registration, built-ins first."""
        return list(self._entries[kind])

    def entry(self, kind: str, name: str) -> Entry:
        entries = self._entries[kind].get(name)
        if not entries:
            advice = f"{suggestion(name, self.names(kind))} `imbfw list {kind}` shows them all."
            causes = "".join(f" It may be missing because {problem}" for problem in self._broken_plugins)
            raise ImbfwError(f'no {kind} is called "{name}". {advice}{causes}')
        if len(entries) > 1:
            raise ImbfwError(_clash(entries))
        return entries[0]

    def name_of(self, kind: str, component: type) -> str:
        """The registered name of a class, or else its own. Imports nothing."""
        for name, entries in self._entries[kind].items():
            for entry in entries:
                module, _, attribute = entry.target.partition(":")
                if getattr(sys.modules.get(module), "__dict__", {}).get(attribute) is component:
                    return name
        return component.__name__


def _clash(entries: list[Entry]) -> str:
    owners = " and ".join(f"plugin {entry.owner}" for entry in entries)
    return f'the {entries[0].kind} name "{entries[0].name}" is refused: {owners} claim it. Rename or uninstall one.'


@cache
def installed() -> Registry:
    """The registry of all installed plugins."""
    registry = Registry()
    for point in sorted(entry_points(group="imbfw"), key=lambda point: (point.name != "imbfw", point.name)):
        registry.install(point)
    return registry
