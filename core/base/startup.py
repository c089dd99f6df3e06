"""For processes that imbfw owns: Python's collector spends much of a short run on modules, which are never garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Collects nothing within, and never looks at what exists by the end."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
