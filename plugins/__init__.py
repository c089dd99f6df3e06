"""The built-in components. They register through the same hook as any plugin, and are imported on first use.

Each kind's folder lists its own in `COMPONENTS`, as name: "module:Class".
"""

from importlib import import_module
from typing import Any

from imbfw.core.components.registry import Registrar, hookimpl

_FOLDERS = {
    "dataset": "datasets",
    "backbone": "backbones",
    "sampler": "samplers",
    "loss": "losses",
    "augmenter": "augmenters",
    "voter": "voters",
    "reduction": "reductions",
    "search": "searches",
    "representation": "representations",
    "expert": "experts",
    "decision": "decisions",
    "method": "methods",
    "protocol": "protocols",
}
_TARGETS = {
    (kind, name): f"{__name__}.{folder}.{target}"
    for kind, folder in _FOLDERS.items()
    for name, target in import_module(f"{__name__}.{folder}").COMPONENTS.items()
}
_HOMES = {target.partition(":")[2]: target.partition(":")[0] for target in _TARGETS.values()}

__all__ = list(_HOMES)


@hookimpl
def imbfw_register(registry: Registrar) -> None:
    for (kind, name), target in _TARGETS.items():
        registry.add(kind, name, target)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
