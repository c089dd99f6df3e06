"""Threads that leave the results alone. A threaded BLAS rounds differently with each thread count."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401 (its BLAS must be loaded before the controller looks for it)
from threadpoolctl import ThreadpoolController

from imbfw.core import ops

_controller = cache(ThreadpoolController)


@contextmanager
def repeatable() -> Iterator[None]:
    """Holds BLAS to one thread. Work is spread by `in_threads` instead, in pieces that the data alone decides."""
    with _controller().limit(limits=1, user_api="blas"):
        yield


def in_threads[T, R](work: Callable[[T], R], pieces: Sequence[T]) -> list[R]:
    threads = min(ops.thread_count(), len(pieces))
    if threads < 2:
        return [work(piece) for piece in pieces]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, pieces))
    finally:
        pool.shutdown(cancel_futures=True)
