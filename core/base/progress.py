"""How long work tells of itself. Silent, unless the command line listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Listener:
    def note(self, text: str) -> None:
        """A line for the user."""

    @contextmanager
    def track(self, description: str, total: float | None) -> Iterator[Callable[[float], None]]:
        """Long work; yields a function that takes the amount just done."""
        yield lambda amount: None


_LISTENER: ContextVar[Listener] = ContextVar("listener")


def listener() -> Listener:
    return _LISTENER.get(Listener())


@contextmanager
def listening(new: Listener) -> Iterator[None]:
    token = _LISTENER.set(new)
    try:
        yield
    finally:
        _LISTENER.reset(token)
