"""Holds torch to one thread, for any number of Python threads at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import local

import torch

from imbfw.core.base.sharing import reference_counted

_this_thread = local()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Each Python thread has its own count, but starts from the one that any thread set last."""
    with _original_state() as original:
        own, nested = torch.get_num_threads(), getattr(_this_thread, "held", False)
        torch.set_num_threads(1)
        _this_thread.held = True
        try:
            yield
        finally:
            _this_thread.held = nested
            torch.set_num_threads(own if nested else original)


@reference_counted
@contextmanager
def _original_state() -> Iterator[int]:
    """The thread count. The generator, which all threads share, is put back when the last has ended."""
    with torch.random.fork_rng(devices=[]):
        yield torch.get_num_threads()
