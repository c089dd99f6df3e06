"""Threads that leave the results alone. A threaded BLAS rounds differently with each thread count."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401 (its BLAS must be loaded before the controller looks for it)
from threadpoolctl import ThreadpoolController

from imbfw.core import ops
from imbfw.core.base.sharing import reference_counted


@contextmanager
def repeatable() -> Iterator[None]:
    """Holds BLAS to one thread. Work is spread by `in_threads` instead, in pieces that the data alone decides."""
    with _process_wide_limit(), _limited(per_thread=True):
        yield


def in_threads[T, R](work: Callable[[T], R], pieces: Sequence[T]) -> list[R]:
    threads = min(ops.thread_count(), len(pieces))
    if threads < 2:
        return [work(piece) for piece in pieces]
    pool = ThreadPoolExecutor(threads, initializer=lambda: _blas(per_thread=True).limit(limits=1))
    try:
        return list(pool.map(work, pieces))
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _limited(*, per_thread: bool) -> Iterator[None]:
    """May end in another thread than it began in."""
    limit = _blas(per_thread=per_thread).limit(limits=1)
    _release_control()
    try:
        yield
    finally:
        limit.restore_original_limits()
        _release_control()


_process_wide_limit = reference_counted(lambda: _limited(per_thread=False))


def _release_control() -> None:
    """Once a thread has set OpenBLAS's count, threadpoolctl ignores all others until that thread leaves a `with`."""
    with _blas(per_thread=False).limit(limits=None):
        pass


@cache
def _blas(*, per_thread: bool) -> ThreadpoolController:
    """The libraries that keep a count for each Python thread, or those with one for the process."""
    loaded = ThreadpoolController().select(user_api="blas")
    paths = [
        library["filepath"]
        for library in loaded.info()
        if per_thread == (library["internal_api"] == "mkl" or library.get("threading_layer") == "openmp")
    ]
    return loaded.select(filepath=paths)
