"""Rewrites what a file of an earlier format holds into the current form. Nothing else knows of those forms."""

from collections.abc import Callable
from typing import Any

from imbfw.core.base.arrays import Arrays
from imbfw.core.storage.model.migrations import auto, decisions, nodes, source

_STEPS: dict[int, list[Callable[[dict[str, Any], Arrays], None]]] = {
    1: [source.from_format_1, nodes.from_format_1, auto.from_format_1, decisions.from_format_1]
}


def migrate(version: int, facts: dict[str, Any], arrays: Arrays) -> None:
    """Changes `facts` and `arrays` in place."""
    for since, steps in _STEPS.items():
        for step in steps if since >= version else ():
            step(facts, arrays)
