from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, cast

from numpy.typing import NDArray

from imbfw.core.base.arrays import Arrays


def deferred(gather: Callable[[], Arrays]) -> Arrays:
    """Arrays for a `Fitted` that are gathered only if something reads them: in a run, no model is saved."""
    return cast("Arrays", _Deferred(gather))


class _Deferred(Mapping[str, NDArray[Any]]):
    def __init__(self, gather: Callable[[], Arrays]) -> None:
        self._gather = gather

    @cached_property
    def _arrays(self) -> Arrays:
        return self._gather()

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)
