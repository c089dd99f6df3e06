"""A change to the whole process, made for threads that come and go in any order."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from threading import Lock


def reference_counted[T](context: Callable[[], AbstractContextManager[T]]) -> Callable[[], AbstractContextManager[T]]:
    """Overlapping uses share one context, which the first enters and the last leaves.

    If each saved and restored the setting itself, a later one would take an earlier one's change for the original.
    """
    lock, stack = Lock(), ExitStack()
    uses: list[T] = []

    @contextmanager
    def use() -> Iterator[T]:
        with lock:
            value = uses[0] if uses else stack.enter_context(context())
            uses.append(value)
        try:
            yield value
        finally:
            with lock:
                uses.pop()
                if not uses:
                    stack.close()

    return use
